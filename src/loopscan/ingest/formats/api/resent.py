"""Parses the records of a dump so that a message which every request sends again is parsed once.

Skipping over JSON takes a fraction of the time that parsing it does, and the history is nearly all of a dump.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from msgspec import Raw, Struct, defstruct
from msgspec.json import Decoder
from msgspec.structs import astuple
from xxhash import xxh3_128_digest

from loopscan.ingest.formats.api.bodies import HISTORY_KEYS
from loopscan.model.payloads import Buffer, Json, loads, obj

_WORTH_IT_BYTES = 4000
_REMEMBERED_BYTES = 16 << 20
_MOST_KEYS = 100
_OPENING = 3
"""Two records whose histories begin with so many equal messages show that the file resends them."""

_Layout = tuple[tuple[str, ...], ...]
"""The keys of a record and of each object within it, down to the one that holds the history."""
_Path = tuple[str, ...]


class ResentParser:
    """Gives what `loads` gives, except that equal messages are one object, which therefore nobody may change."""

    def __init__(self) -> None:
        self._opening: list[Any] = []
        self._messages: dict[bytes, Any] = {}
        self._bytes = 0
        self._usual: tuple[_Layout, _Path] | None = None

    def __call__(self, record: Buffer) -> Any:
        if len(record) < _WORTH_IT_BYTES:
            return loads(record)
        if self._usual:
            with suppress(ValueError, RecursionError):  # the record has other keys, or is damaged
                return self._object(_decoder(*self._usual)(record), *self._usual)
        value = loads(record)
        self._learn(obj(value))
        return value

    def _learn(self, record: Json) -> None:
        for holder, path in (obj(record.get("request")), ("request",)), (record, ()):
            for key in HISTORY_KEYS:
                if isinstance(history := holder.get(key), list) and len(history) >= _OPENING:
                    if history[:_OPENING] == self._opening and len(record) + len(holder) < _MOST_KEYS:
                        self._usual = (tuple(record), tuple(holder)), (*path, key)
                    self._opening = history[:_OPENING]
                    return

    def _object(self, fields: Struct, layout: _Layout, path: _Path) -> Json:
        value = {}
        for key, field in zip(layout[0], astuple(fields), strict=True):
            if key != path[0]:
                value[key] = loads(memoryview(field))
            else:
                value[key] = self._object(field, layout[1:], path[1:]) if path[1:] else list(map(self._message, field))
        return value

    def _message(self, raw: Raw) -> Any:
        digest = xxh3_128_digest(raw)
        if (message := self._messages.get(digest)) is None:
            if self._bytes > _REMEMBERED_BYTES:
                self._messages, self._bytes = {}, 0
            message = self._messages[digest] = loads(memoryview(raw))
            self._bytes += len(raw)
        return message


@lru_cache(maxsize=16)
def _decoder(layout: _Layout, path: _Path) -> Callable[[Buffer], Struct]:
    return Decoder(_struct(layout, path)).decode


def _struct(layout: _Layout, path: _Path) -> type[Struct]:
    """It takes only objects with exactly these keys, so none is lost."""
    names = {f"field_{number}": key for number, key in enumerate(layout[0])}
    inner = _struct(layout[1:], path[1:]) if path[1:] else list[Raw]
    fields = [(name, inner if key == path[0] else Raw) for name, key in names.items()]
    return defstruct("Fields", fields, rename=names, forbid_unknown_fields=True, gc=False)

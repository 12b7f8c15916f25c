"""What `analyze` takes, as paths and as logs in memory."""

import os
from collections.abc import Iterable, Mapping
from io import IOBase
from typing import Any

import orjson

from loopscan.errors import LoopscanError
from loopscan.ingest.containers.remote import is_url
from loopscan.ingest.files import Piped

StrPath = str | os.PathLike[str]
Source = StrPath | Iterable[StrPath] | object
"""Also messages or items, as dicts or an SDK's objects, a run's result, bytes, an open file, or a frame of events."""

_HISTORIES = "to_input_list", "all_messages"
"""The methods by which the result of an agent's run gives its conversation."""


def sources_in(given: Source) -> list[str | Piped]:
    if isinstance(given, IOBase):
        text = given.read()
        return [Piped("<stream>", text.encode(errors="replace") if isinstance(text, str) else text)]
    if isinstance(given, bytes | bytearray | memoryview):
        return [Piped("<bytes>", bytes(given))]
    if hasattr(given, "__arrow_c_stream__") or type(given).__name__ == "LazyFrame":
        return [Piped("<frame>", _frame_as_json_lines(given))]
    given = _history_of(given)
    is_one = isinstance(given, str | Mapping | os.PathLike) or hasattr(given, "model_dump")
    items: list[Any] = list(given) if isinstance(given, Iterable) and not is_one else [given]
    if not items or given is None or items == [""]:
        raise LoopscanError("No session found (the input is empty).")
    if all(isinstance(item, str | os.PathLike) for item in items):
        return [_existing(os.fspath(item)) for item in items]
    if any(isinstance(item, str | os.PathLike) and os.path.exists(item) for item in items):
        raise LoopscanError("Pass either paths or conversations, not both in one list.")
    items = [_history_of(item) for item in items]
    items = [item.to_input_item() if hasattr(item, "to_input_item") else item for item in items]
    if all(isinstance(item, list | tuple) for item in items):
        lines = (_as_json({"conversation_id": n, "messages": each}) for n, each in enumerate(items, 1))
        return [Piped("<conversations>", b"\n".join(lines))]
    return [Piped("<conversation>", _as_json(items[0] if is_one else items))]


def _history_of(given: object) -> Any:
    return next((getattr(given, method)() for method in _HISTORIES if hasattr(given, method)), given)


def _existing(path: str) -> str:
    if path == "-" or is_url(path) or os.path.exists(path):
        return path
    if "\n" in path or path.startswith(("{", "[")):  # not quoted, as it may hold secrets
        raise LoopscanError("A string is taken as a path. Pass the text of a log as bytes.")
    raise LoopscanError(f"{path}: No such file or directory")


def _frame_as_json_lines(frame: Any) -> bytes:
    import polars as pl

    from loopscan.ingest.containers.table import json_lines_of

    return json_lines_of(frame.collect() if isinstance(frame, pl.LazyFrame) else pl.DataFrame(frame))


def _as_json(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_plain, option=orjson.OPT_NON_STR_KEYS)
    except orjson.JSONEncodeError:  # half an emoji, or a number beyond 64 bits
        import json

        try:
            return json.dumps(value, default=_plain, skipkeys=True).encode()
        except (ValueError, RecursionError) as error:
            raise LoopscanError(f"The conversation cannot be read as JSON: {error}") from None


def _plain(value: Any) -> Any:
    """An SDK's object as its API would send it."""
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_none=True, warnings=False)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, bytes):
        return value.hex()
    if isinstance(value, Iterable):
        return list(value)
    return vars(value) if hasattr(value, "__dict__") else str(value)

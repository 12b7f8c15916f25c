"""Lazy access to log content.

Arguments and results stay undecoded JSON (`msgspec.Raw`, a view into the file) until something asks for them.
Most of a log's bytes are never asked for.
"""

import json
import re
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import Any

import orjson
from ahocorasick_rs import BytesAhoCorasick, MatchKind
from msgspec import Raw, Struct
from msgspec.json import Decoder
from xxhash import xxh3_64_hexdigest

Json = dict[str, Any]
Buffer = bytes | memoryview
Payload = Raw | str
Stamp = str | float | None

NOTHING = Raw()
"""A payload that the log does not record."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_SPACE_STARTS = frozenset(b" \\\xc2\xe1\xe2\xe3")
"""The bytes with which a space of any kind may start in a JSON string."""
_START = datetime(1970, 1, 1)
_LAST_SECOND = 32_503_680_000  # the year 3000


def loads(data: Buffer | str) -> Any:
    """Parse JSON, also with what orjson refuses and real logs hold: half an emoji, NaN, stray bytes."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        text = data if isinstance(data, str) else str(data, "utf-8", "replace")
        try:
            value = json.loads(text, parse_constant=lambda _: None, strict=False)
            return orjson.loads(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
        except RecursionError:
            raise ValueError("nested too deeply") from None


def value_of(payload: Payload) -> Any:
    if isinstance(payload, str):
        return payload
    try:
        return loads(memoryview(payload)) if payload else None
    except ValueError:
        return str(payload, "utf-8", "replace")


def parsed(value: Any) -> Any:
    """The value inside a string that holds a JSON object or array; anything else unchanged."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        try:
            return loads(value)
        except ValueError:
            pass
    return value


def canonical(value: Any) -> bytes:
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)
    except orjson.JSONEncodeError:  # orjson reads deeper nesting than it writes
        return orjson.dumps(repr(value))


def as_arguments(value: Any) -> Raw:
    """Arguments given as an object, JSON text or free text, in one spelling."""
    if type(value) is str:
        value = parsed(value) if value else {}
    return NOTHING if value is None else Raw(canonical(value))


def flatten(content: Any) -> str:
    """The text of a message or result: a string, content blocks, or any other JSON."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and content and all(isinstance(b, dict) and "type" in b for b in content):
        return "\n".join(map(_block_text, content))
    return "" if content is None else canonical(content).decode()


def _block_text(block: Json) -> str:
    text = block.get("text", block.get("refusal"))
    if isinstance(text, str):
        return text
    if "image" in str(block["type"]):
        # Two screenshots are equal only if their pixels are.
        return f"[image {xxh3_64_hexdigest(canonical(block))[:7]}]"
    return canonical(block).decode()


class _TextBlock(Struct, gc=False):
    type: Raw
    text: str


_plain_text = Decoder(str | tuple[_TextBlock]).decode


def text_of(payload: Payload) -> str:
    if isinstance(payload, str):
        return payload
    try:  # nearly all content is a string or one block of text
        text: str | tuple[_TextBlock] = _plain_text(payload)
    except ValueError, RecursionError:
        return flatten(value_of(payload))
    return text if isinstance(text, str) else text[0].text


def utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def head_of(payload: Payload, size: int) -> str:
    """The start of a payload as stored, without decoding the rest. Only good for ruling things out."""
    return payload[:size] if isinstance(payload, str) else str(memoryview(payload)[:size], "utf-8", "ignore")


def stored(payload: Payload, part: slice) -> bytes:
    """The same as bytes, which are searched faster."""
    return payload[part].encode() if isinstance(payload, str) else bytes(memoryview(payload)[part])


def finder(phrases: Iterable[str]) -> Callable[[Any], list[Any]]:
    """Finds any of these in bytes or an undecoded payload. Of the kinds of match, this one searches with SIMD."""
    return BytesAhoCorasick([phrase.encode() for phrase in phrases], MatchKind.LeftmostFirst).find_matches_as_indexes


def is_blank(payload: Payload) -> bool:
    may_be = isinstance(payload, str) or len(payload) <= len("null") or memoryview(payload)[1] in _SPACE_STARTS
    return may_be and not text_of(payload).strip()


def storable(path: str) -> str:
    """A file name need not be valid text, and JSON must be."""
    return path if path.isascii() else _SURROGATE.sub("\ufffd", path)


def epoch(stamp: Stamp) -> float | None:
    """Seconds since 1970 from ISO text (UTC unless it says otherwise), seconds or milliseconds."""
    if isinstance(stamp, str):
        try:
            moment = datetime.fromisoformat(stamp)
        except ValueError:
            return None
        stamp = moment.timestamp() if moment.tzinfo else (moment - _START).total_seconds()
    elif stamp and stamp > _LAST_SECOND:
        stamp /= 1000
    return stamp if stamp and 0 < stamp < _LAST_SECOND else None


def iso(seconds: float | None) -> str | None:
    return None if seconds is None else f"{(_START + timedelta(0, int(seconds))).isoformat()}Z"


# A field of an odd type reads as absent, so that it does not cost the record around it.


def obj(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def objects(value: Any) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def string(value: Any) -> str:
    return value if isinstance(value, str) else ""


def count(value: Any) -> int:
    if type(value) is str and len(value) < 13 and value.isdecimal():  # protobuf's JSON writes integers as text
        return int(value)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**40 else 0


def amount(value: Any) -> float:
    return float(value) if isinstance(value, int | float) and 0 < value < 1e9 else 0.0


def stamp_of(value: Any) -> Stamp:
    return value if type(value) in (str, int, float) else None


def dig(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value

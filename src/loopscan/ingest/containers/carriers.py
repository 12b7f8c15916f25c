"""Takes a program's output back out of what carried it: Docker, Kubernetes, the journal, or a structured logger."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import orjson

from loopscan.ingest.containers.marks import holds_a_turn
from loopscan.ingest.document import RECORDS_TO_SNIFF, Records, first_object
from loopscan.model.payloads import Buffer, Json, dig, loads, obj

Line = tuple[int, Buffer]
_Carried = tuple[int, object, Buffer, bool]
"""A line's number, the program that wrote it, its text, and whether the program's next line continues it."""

_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,20}[mK]")
_TIME = rb"\d{4}-\d\d-\d\dT[\d:.]{8,18}(?:Z|[+-][\d:]{4,5})"
_PREFIX = re.compile(
    rb"(?:(?!(?i:trace|debug|info|warn|warning|error|critical|fatal) )(?P<compose>[A-Za-z][\w.-]{0,200}) {1,200}\| ?"
    rb"|\[(?P<kubectl>pod/[^\]\s]{1,400})\] "
    rb"|(?:[A-Z][a-z]{2} [ \d]\d [\d:.]{8,15}|%b) (?P<journal>\S{1,200} \S{1,200}\[\d+\]): )?"
    rb"(?:%b (?:(?P<channel>stdout|stderr) (?P<partial>[FP]) )?)?" % (_TIME, _TIME)
)
_OPENING = re.compile(r'\[?\s?\{\s?"')
_PREFIX_CHARACTERS, _FIELDS_TRIED = 500, 24
_TEXT_KEYS = "log", "MESSAGE"
_WRITER_KEYS = "stream", "_PID", "CONTAINER_ID", "container_id", "container_name", "pid"
_DOCKER_LINE_BYTES = 16 << 10


def without_prefixes(lines: Records) -> tuple[list[list[Line]], bool]:
    """The lines of each program, and whether any had a prefix."""
    carried: list[_Carried] = []
    had_prefix = False
    for at, line in lines:
        text = _COLOUR.sub(b"", line)
        if (prefix := _PREFIX.match(text)) and prefix.end():
            writer = prefix["compose"] or prefix["kubectl"] or prefix["journal"], prefix["channel"]
            carried.append((at, writer, text[prefix.end() :], prefix["partial"] == b"P"))
            had_prefix = True
        else:
            carried.append((at, (None, None), text, False))
    return _by_writer(carried), had_prefix


def without_wrappers(records: list[Line], is_known: Callable[[Json], bool]) -> list[list[Line]] | None:
    """The lines of each program, if these records carry them in a field. `is_known` tells a log's own record."""
    path = carrying_path(islice(_wrappers(records), RECORDS_TO_SNIFF), is_known)
    if path is None:
        return None
    carried: list[_Carried] = []
    for at, record in records:
        wrapper = _object(record)
        if not isinstance(inner := dig(wrapper, *path), str | dict):
            carried.append((at, carried[-1][1] if carried else None, record, False))
            continue
        del dig(wrapper, *path[:-1])[path[-1]]
        if holds_a_turn(orjson.dumps(wrapper)):  # so it is more than a wrapper
            return None
        text = inner.encode() if isinstance(inner, str) else orjson.dumps(inner)
        writer = tuple(str(wrapper.get(key)) for key in _WRITER_KEYS)
        carried.append((at, writer, text, _is_partial(wrapper, text)))
    return _by_writer(carried)


def _is_partial(wrapper: Json, text: bytes) -> bool:
    if "stream" in wrapper:
        return len(text) >= _DOCKER_LINE_BYTES and not text.endswith(b"\n")
    return wrapper.get("_LINE_BREAK") == "line-max" or wrapper.get("CONTAINER_PARTIAL_MESSAGE") == "true"


def _by_writer(carried: list[_Carried]) -> list[list[Line]]:
    lines: dict[object, list[tuple[int, list[Buffer]]]] = {}
    continued: set[object] = set()
    for at, writer, text, is_partial in carried:
        own = lines.setdefault(writer, [])
        if writer not in continued:
            own.append((at, []))
        own[-1][1].append(bytes(text).rstrip(b"\r\n") if is_partial else text)
        (continued.add if is_partial else continued.discard)(writer)
    return [[(at, b"".join(parts)) for at, parts in own] for own in lines.values()]


def _object(record: Buffer) -> Json:
    try:
        return obj(loads(record))
    except ValueError:
        return {}


def _wrappers(records: list[Line]) -> Iterator[Json]:
    return filter(None, (_object(record) for _, record in records))


def carrying_path(wrappers: Iterable[Json], is_known: Callable[[Json], bool]) -> tuple[str, ...] | None:
    for wrapper in wrappers:
        for key in _TEXT_KEYS:
            if isinstance(wrapper.get(key), str):
                return (key,)
        for path, value in islice(_fields(wrapper), _FIELDS_TRIED):
            if isinstance(value, str):
                opening = _OPENING.search(value, 0, _PREFIX_CHARACTERS)
                value = first_object(value[opening.start() :].encode()) if opening else {}
            if value and isinstance(value, dict) and is_known(value):
                return path
    return None


def _fields(wrapper: Json) -> Iterator[tuple[tuple[str, ...], Any]]:
    yield from (((key,), value) for key, value in wrapper.items())
    yield from (((key, inner), each) for key, value in wrapper.items() for inner, each in obj(value).items())

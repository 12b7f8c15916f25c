"""Text files as records: JSON lines, pretty-printed values, one array, server-sent events or a plain log."""

import io
import json
import mmap
import re
from collections.abc import Iterator
from functools import lru_cache

import msgspec
import orjson
from stringzilla import count  # ten times as fast as `bytes.count`

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import Data
from loopscan.ingest.document import Block, Document, Records
from loopscan.ingest.limits import RECORD_BYTES
from loopscan.model.events import Origin
from loopscan.model.payloads import Buffer, loads
from loopscan.model.problems import Problem

_BANNER_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 18  # small enough to stay in the processor's cache
# An array must open with an object or a line break, which "[INFO] ..." and "[2026-...]" do not.
_OPENING = re.compile(rb'^[ \t]{0,64}(?:(\{\s{0,64}["}]|\[\s{0,64}[{\[\]])|data: ?\{|(?:http_)?interactions:)', re.M)
_VALUE_START = re.compile(rb"\n(?=[{\[])")
_VALUE_END = re.compile(rb"\n[}\]]")
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_WHOLE = msgspec.json.Decoder(msgspec.Raw)


_encoding = lru_cache(maxsize=64)(json.detect_encoding)


def as_utf8(data: Data) -> Data:
    encoding = _encoding(data[:4])
    return data if encoding == "utf-8" else str(data, encoding, "replace").encode()


def with_line_feeds(data: Data) -> Data:
    """JSON holds no bare carriage return, so in a file with no line feed they are the line ends."""
    return data[:].replace(b"\r", b"\n") if data.find(b"\n") < 0 <= data.find(b"\r") else data


def read_plain(source: str, data: Data, problems: list[Problem]) -> Document:
    """Any text, each line as the record `{"plain_text": line}`."""
    return Document(Origin(source), lambda: _plain_lines(data), len(data), problems)


def read_structured(source: str, data: Data, problems: list[Problem]) -> Document | None:
    origin, size = Origin(source), len(data)
    opening = _OPENING.search(data, 0, _BANNER_BYTES)
    if opening is None:
        return None
    if opening[0].endswith(b"interactions:"):
        from loopscan.ingest.containers.cassette import interactions

        return _of_items(source, interactions(data[opening.start() :]), size, problems)
    if opening[1] is None:
        return Document(origin, lambda: server_sent_events(data), size, problems)

    start = opening.start(1)
    line = data[:start].count(b"\n") + 1 if start else 1
    if opening[1].startswith(b"["):
        elements = _array_elements(data, start)
        if elements is not None:
            return _of_items(source, elements, size, problems)
    if start:
        _note_cut_record(source, data[:start], problems)
    if _is_one_record_a_line(data, start):
        document = Document(origin, lambda: enumerate(_lines(data, start), line), size, problems)
        document.blocks = lambda: _blocks(data, start, line)
        return document
    values = _indented_values(data, start, line)
    return Document(origin, lambda: values, size, problems)


def server_sent_events(data: Data) -> Iterator[tuple[int, Buffer]]:
    for at, line in enumerate(_lines(data, 0), 1):
        if line[:5] == b"data:" and b"[DONE]" not in bytes(line[:13]):
            yield at, line[5:]
        elif line[:2] == b'{"':  # a response that was not streamed, saved among streams
            yield at, line


def _of_items(source: str, items: list[Buffer], size: int, problems: list[Problem]) -> Document:
    return Document(Origin(source, "item"), lambda: enumerate(items, 1), size, problems)


def _lines(data: Data, start: int) -> Iterator[Buffer]:
    if isinstance(data, mmap.mmap):
        return _mapped_lines(data, start)
    lines = io.BytesIO(data)
    lines.seek(start)
    return lines


def _blocks(data: Data, start: int, line: int) -> Iterator[Block]:
    view, size = memoryview(data), len(data)
    while start < size:
        enough = start + _BLOCK_BYTES
        end = data.find(b"\n", enough) + 1 or size
        if end - start > RECORD_BYTES:  # a line past the limit comes alone, to be refused unread
            end = data.rfind(b"\n", start, enough) + 1 or end
        lines = count(view, b"\n", start, end - 1) + 1
        yield line, lines, view[start:end]
        start, line = end, line + lines


def _mapped_lines(data: mmap.mmap, start: int) -> Iterator[Buffer]:
    view, size = memoryview(data), len(data)
    while start < size:
        end = data.find(b"\n", start) + 1 or size
        yield view[start:end]
        start = end


def _plain_lines(data: Data) -> Records:
    for at, line in enumerate(_lines(data, 0), 1):
        yield at, orjson.dumps({"plain_text": str(line, "utf-8", "replace").rstrip()})


def _note_cut_record(source: str, banner: bytes, problems: list[Problem]) -> None:
    """What stands above the first record is a banner, unless it is the rest of a record."""
    first = banner.strip().partition(b"\n")[0].rstrip()
    if b'":' in first and first.endswith(b"}") and not first[:24].lstrip().startswith((b"$", b"#", b">")):
        problems.append(Problem(source, 1, "the file starts in the middle of a record; the rest was read", False))


def _is_one_record_a_line(data: Data, start: int) -> bool:
    end = data.find(b"\n", start)
    if end < 0:
        return True
    last = data[max(start, end - 64) : end].rstrip()[-1:]
    # A damaged first line is followed by another record; the first line of an indented value is not.
    return last == b"}" or (last not in b"{[," and data[end + 1 : end + 3] == b'{"')


def _without_footer(data: Data, start: int, end: int) -> memoryview:
    """An indented value closes in column 0. What follows that is a shell prompt or the like."""
    closing = _VALUE_END.search(data, start, end)
    return memoryview(data)[start : closing.end() if closing else end]


def _array_elements(data: Data, start: int) -> list[Buffer] | None:
    """The elements of the array that is the whole file; None if it is only the first of several values."""
    whole = memoryview(data)[start:]
    try:
        return [memoryview(element) for element in _ELEMENTS.decode(whole)]
    except (ValueError, RecursionError):
        if _VALUE_START.search(data, start):
            return None
    try:
        return [orjson.dumps(element) for element in loads(_without_footer(data, start, len(data)))]
    except (ValueError, TypeError) as error:
        raise Unreadable(f"not a whole JSON array ({error})") from None


def _indented_values(data: Data, start: int, line: int) -> list[tuple[int, Buffer]]:
    try:
        return [(line, memoryview(_WHOLE.decode(memoryview(data)[start:])))]
    except (ValueError, RecursionError):
        pass
    values: list[tuple[int, Buffer]] = []
    for end in [*(match.end() for match in _VALUE_START.finditer(data, start)), len(data)]:
        values.append((line, _without_footer(data, start, end)))
        line += data[start:end].count(b"\n")
        start = end
    return values

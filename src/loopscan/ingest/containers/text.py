"""Text files as records: JSON lines, one value, one array, server-sent events, a cassette or a plain log."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial

import msgspec
import orjson
from stringzilla import count  # `bytes.count` would add a tenth to an audit

from loopscan.ingest import limits
from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.marks import is_part_of_a_log
from loopscan.ingest.containers.window import Data, Window, part_of, stream_of
from loopscan.ingest.document import Block, Document, Records
from loopscan.model.events import Origin
from loopscan.model.payloads import Buffer
from loopscan.model.problems import Problem

_BANNER_BYTES = 1 << 20
_BLOCK_BYTES = 1 << 18  # small enough to stay in the processor's cache
# An array must open with an object or a line break, which "[INFO] ..." and "[2026-...]" do not.
_OPENING = re.compile(rb'^[ \t]{0,64}(?:(\{\s{0,64}["}]|\[\s{0,64}[{\[\]])|data: ?\{|(?:http_)?interactions:)', re.M)
_ELEMENTS = msgspec.json.Decoder(list[msgspec.Raw])
_HAR = re.compile(rb'\{\s{0,64}"log"\s{0,9}:\s{0,9}\{')
_WHOLE = msgspec.json.Decoder(msgspec.Raw)

_encoding = lru_cache(maxsize=64)(json.detect_encoding)


class _HarLog(msgspec.Struct):
    entries: list[msgspec.Raw]


class _Har(msgspec.Struct):
    log: _HarLog


def as_utf8(data: Data) -> Data:
    encoding = _encoding(data[:4])
    return data if encoding == "utf-8" or data[:4] == bytes(4) else str(data[:], encoding, "replace").encode()


def with_line_feeds(data: Data) -> Data:
    """JSON holds no bare carriage return, so in a file with no line feed they are the line ends."""
    head = _head(data)
    return data[:].replace(b"\r", b"\n") if b"\n" not in head and b"\r" in head else data


def read_plain(blob: Blob, problems: list[Problem], word: bytes = b"") -> Document:
    """Any text, each line that holds `word` as the record `{"plain_text": line}`."""

    def records() -> Records:
        for at, line in enumerate(stream_of(blob.data), blob.first_line):
            if word in line:
                yield at, orjson.dumps({"plain_text": str(line, "utf-8", "replace").rstrip()})

    return Document(Origin(blob.source), records, len(blob.data), problems)


def read_lines(blob: Blob, problems: list[Problem]) -> Document:
    """Each line as a record."""
    data, line = blob.data, blob.first_line
    document = Document(Origin(blob.source), partial(_lines, data, line), len(data), problems)
    document.blocks, document.lines = partial(_blocks, data, line), blob
    return document


def read_structured(blob: Blob, problems: list[Problem]) -> Document | None:
    """None unless the text has one of the plain forms, which are read fast."""
    source, data, head = blob.source, blob.data, _head(blob.data)
    opening = _OPENING.search(head, 0, _BANNER_BYTES)
    if opening is None:
        return None
    if opening[0].endswith(b"interactions:"):
        from loopscan.ingest.containers.cassette import interactions

        return of_items(source, interactions(data[opening.start() :]), len(data), problems)
    if opening[1] is None:
        return Document(Origin(source), partial(server_sent_events, data), len(data), problems)
    start = opening.start(1)
    if start and (b"{" in (banner := head[:start]) or b"}" in banner or b"\0" in banner or is_part_of_a_log(banner)):
        return None
    line = blob.first_line + head.count(b"\n", 0, start)
    if _HAR.match(head, start) and (entries := _har_entries(memoryview(data[:])[start:])):
        return of_items(source, entries, len(data), problems)
    is_array = opening[1].startswith(b"[")
    if not is_array and _is_one_record_a_line(head, start):
        return read_lines(Blob(source, part_of(data, start, len(data)), first_line=line) if start else blob, problems)
    whole = memoryview(data[:])[start:]
    try:
        if is_array:
            return of_items(source, [memoryview(each) for each in _ELEMENTS.decode(whole)], len(data), problems)
        value: list[tuple[int, Buffer]] = [(line, memoryview(_WHOLE.decode(whole)))]
    except ValueError, RecursionError:
        return None
    return Document(Origin(source), value.copy, len(data), problems)


def _har_entries(whole: memoryview) -> list[Buffer]:
    """Each is a record, so that findings can name it and the file is never parsed whole."""
    try:
        return [memoryview(entry) for entry in msgspec.json.decode(whole, type=_Har).log.entries]
    except ValueError, RecursionError:
        return []


def server_sent_events(data: Data) -> Iterator[tuple[int, Buffer]]:
    for at, line in enumerate(stream_of(data), 1):
        if line[:5] == b"data:" and b"[DONE]" not in line[:13]:
            yield at, line[5:]
        elif line[:2] == b'{"':  # a response that was not streamed, saved among streams
            yield at, line


def of_items(source: str, items: list[Buffer], size: int, problems: list[Problem]) -> Document:
    return Document(Origin(source, "item"), lambda: enumerate(items, 1), size, problems)


def _head(data: Data) -> bytes:
    return data if isinstance(data, bytes) else data[:_BANNER_BYTES]


def _lines(data: Data, line: int) -> Records:
    if isinstance(data, bytes):
        return enumerate(io.BytesIO(data), line)
    return (each for first, _, block in _blocks(data, line) for each in enumerate(io.BytesIO(block), first))


def _blocks(data: Data, line: int) -> Iterator[Block]:
    for block in _whole_lines(data) if isinstance(data, Window) else _views(data):
        lines = count(block, b"\n", 0, len(block) - 1) + 1
        yield line, lines, block
        line += lines


def _views(data: bytes) -> Iterator[Buffer]:
    view, start = memoryview(data), 0
    while start < len(data):
        end = data.find(b"\n", start + _BLOCK_BYTES) + 1 or len(data)
        yield view[start:end]
        start = end


def _whole_lines(data: Window) -> Iterable[Buffer]:
    stream, start = stream_of(data), 0
    while start < len(data):
        block = data[start : start + _BLOCK_BYTES]
        if end := block.rfind(b"\n") + 1:
            start += end
            yield memoryview(block)[:end]
            continue
        stream.seek(start)
        rest = line = stream.readline(limits.RECORD_BYTES + 1)
        while rest and not rest.endswith(b"\n"):  # past the limit, so it will be refused
            rest = stream.readline(_BLOCK_BYTES)
        start = stream.tell()
        yield line


def _is_one_record_a_line(head: bytes, start: int) -> bool:
    end = head.find(b"\n", start)
    if end < 0:
        return True
    last = head[max(start, end - 64) : end].rstrip()[-1:]
    # A damaged first line is followed by another record; the first line of an indented value is not.
    return last == b"}" or (last not in b"{[," and head[end + 1 : end + 3] == b'{"')

"""Tells which format a document is in, and where one log ends and the next begins."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from stringzilla import count, find, rfind

from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.text import read_lines
from loopscan.ingest.containers.window import Data, part_of
from loopscan.ingest.document import Document, first_object
from loopscan.ingest.format import Format
from loopscan.ingest.registry import formats
from loopscan.model.payloads import Buffer, Json, obj

Log = tuple[Format, Document]

_PARSED_ONCE_BYTES = 32 << 20
"""In a larger document, the parsed records would fill too much memory while they wait for their reader."""
_SAMPLES, _LOOK_BYTES = 16, 20
_LAST_LINES, _TAIL_BYTES = 4, 4 << 20


def format_of(record: Json) -> Format | None:
    for format in formats():
        if format.recognises(record):
            return format
    return None


def recognise(document: Document, records: Iterable[Json]) -> Format | None:
    for record in records:
        if format := format_of(record):
            document.proof = record
            return format
    return None


def is_specific(record: Json) -> bool:
    return (format := format_of(record)) is not None and not format.is_general


def may_be_mixed(document: Document, format: Format) -> bool:
    """Whether a sample of its lines shows another format. A reader may also find that out, and report them."""
    if document.lines is None:
        return False
    if format.reports_foreign:  # unless they are so like its own that it reads them
        for line in _last_lines(document.lines.data):
            if format.recognises(value := first_object(line)):
                break
            if is_specific(value):
                return True
        return False
    samples: dict[bytes, Buffer] = {}
    last: Buffer = b""
    for _, record in document.records():
        if len(record) > 2:
            last = record
            if len(samples) < _SAMPLES:
                samples.setdefault(bytes(record[:_LOOK_BYTES]).translate(None, b"0123456789"), record)
    first, *others = samples.values() or [last]
    others += [] if last is first else [last]
    return any(format_of(first_object(record)) not in (format, None) for record in others)


def _last_lines(data: Data) -> Iterator[bytes]:
    tail = data if isinstance(data, bytes) else data[-_TAIL_BYTES:]
    end = len(tail)
    for _ in range(_LAST_LINES):
        if not (start := tail.rfind(b"\n", 0, max(end - 1, 0)) + 1):
            break
        yield tail[start:end]
        end = start


def logs_in(document: Document, format: Format) -> list[Document]:
    """The document, cut wherever another log of its format begins."""
    if format.begins is None:
        return [document]
    if document.lines is not None and format.begins_mark:
        logs = _cut_at_marks(document, document.lines, format)
    else:
        logs = _cut_at_records(document, format)
    logs = [log for log in logs if any(bytes(record[:80]).strip() for _, record in log.records())]
    if len(logs) < 2:
        return [document]
    for log in logs:
        log.proof = next(filter(format.recognises, log.head()), document.proof)
    return logs


def log_starts(document: Document, format: Format, least_apart: int = 1) -> Iterator[tuple[int, int]]:
    """In JSON lines: the offset and line number at which each later log begins. Those too near are not looked for."""
    assert document.blocks and format.begins
    offset, earliest, mark = 0, least_apart, format.begins_mark or b"{"
    for line, _, block in document.blocks():
        place = max(earliest - offset, 0)
        while place < len(block) and (found := find(block, mark, place)) >= 0:
            start = rfind(block, b"\n", 0, found) + 1
            place = find(block, b"\n", found) + 1 or len(block)
            if offset + start >= earliest and format.begins(first_object(block[start:place])):
                yield offset + start, line + count(block, b"\n", 0, start)
                earliest = offset + start + least_apart
                place = max(place, earliest - offset)
        offset += len(block)


def _cut_at_marks(document: Document, blob: Blob, format: Format) -> list[Document]:
    data = blob.data
    if isinstance(data, bytes) and find(data, format.begins_mark, data.find(b"\n") + 1) < 0:
        return []
    starts = [(0, blob.first_line), *log_starts(document, format), (len(data), 0)]
    parts = (Blob(blob.source, part_of(data, start, end), first_line=at) for (start, at), (end, _) in pairwise(starts))
    return [read_lines(part, document.problems) for part in parts]


def _cut_at_records(document: Document, format: Format) -> list[Document]:
    assert format.begins
    logs: list[tuple[list[tuple[int, Buffer]], Json]] = []
    for number, (at, record) in enumerate(document.records()):
        value = obj(document.first[1]) if document.first and not number else _object(record)
        if not logs or (value and format.begins(value)):
            logs.append(([], value if document.size <= _PARSED_ONCE_BYTES else {}))
        logs[-1][0].append((at, record))
    parts = [document.part(records) for records, _ in logs]
    for part, (records, value) in zip(parts, logs, strict=True):
        part.first = (records[0][0], value) if value else None
    return parts


def _object(record: Buffer) -> Json:
    return first_object(record) if bytes(record[:80]).lstrip().startswith(b"{") else {}

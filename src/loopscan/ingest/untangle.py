"""The slow way to read text, which looks at every record: for files that were wrapped, prefixed or joined.

It is taken when a file has none of the plain forms, and when a reader could not understand all of it.
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain

import orjson
from msgspec import Struct

from loopscan.ingest import limits
from loopscan.ingest.containers.carriers import Line, without_prefixes, without_wrappers
from loopscan.ingest.containers.marks import holds_a_turn, is_part_of_a_log
from loopscan.ingest.containers.scattered import Scattered
from loopscan.ingest.containers.text import of_items
from loopscan.ingest.document import Document, first_object
from loopscan.ingest.format import Format
from loopscan.ingest.joined import Log, format_of, is_specific
from loopscan.model.payloads import Buffer, Json, loads

_MOST = 0.7
_JSON = re.compile(rb'\{\s*"|\[\s*[{\[]|\0')


class _Log(Struct):
    format: Format
    proof: Json
    records: list[Line]


def untangle(document: Document) -> list[Log]:
    """The logs in a document. Another program's output that may hold one and is not understood is reported."""
    return _logs_of(list(document.records()), document, may_unwrap=True, is_carried=False)


def read_differently(format: Format, group: list[Document]) -> list[Log]:
    """For documents that their reader did not fully understand. Nothing if this would give it the same records."""
    logs: list[Log] = []
    differs = False
    for document in group:
        is_text = document.origin.unit != "seq" and document.size <= limits.UNTANGLED_BYTES
        found = untangle(document) if is_text and document.refused else []
        if found and (found[1:] or found[0][0] is not format or not _is_same(found[0][1], document)):
            logs += found
            differs = True
        else:
            logs.append((format, document))
        document.refused = []
    return logs if differs else []


def _is_same(one: Document, other: Document) -> bool:
    first, second = ([text for _, line in each.records() if (text := bytes(line).strip())] for each in (one, other))
    return first == second


def _logs_of(lines: list[Line], document: Document, may_unwrap: bool, is_carried: bool) -> list[Log]:
    outputs, had_prefix = without_prefixes(lines)
    logs: list[Log] = []
    unknown: list[Line] = []
    for output in outputs:
        scattered = Scattered(output)
        records = list(scattered)
        if is_carried or had_prefix or scattered.has_prefixes:  # so the program's other output is in here too
            records = [(at, line) for at, line in records if _JSON.match(line) or is_part_of_a_log(line)]
        found = _sort(records, document)
        if may_unwrap and all(log.format.is_general for log in found):
            is_known = is_specific if found else lambda record: format_of(record) is not None
            inner = _unwrapped(without_wrappers(records, is_known) or [], document)
            if inner:
                logs += inner
                continue
        logs += [(log.format, _as_document(log, document, len(found) == 1)) for log in found]
        unknown += [] if found else records
    if logs:
        _report_unknown(unknown, document)
    return logs


def _unwrapped(outputs: list[list[Line]], document: Document) -> list[Log]:
    each = [(output, _logs_of(output, document, False, is_carried=True)) for output in outputs]
    logs = [log for _, found in each for log in found]
    if any(format.is_general and not _is_mostly(format, log) for format, log in logs):
        return []  # an unknown format, in which one field happens to look like a message
    if logs:
        _report_unknown([line for output, found in each if not found for line in output], document)
    return logs


def _is_mostly(format: Format, document: Document) -> bool:
    known = [format.recognises(record) for record in document.head(None)]
    return 2 * sum(known) > len(known)


def _report_unknown(lines: list[Line], document: Document) -> None:
    if at := next((at for at, line in lines if is_part_of_a_log(line)), None):
        document.problem(at, "other output in this file looks like an agent log, but is in no known format")


def _sort(records: list[Line], document: Document) -> list[_Log]:
    logs: list[_Log] = []
    leading: list[Line] = []
    for line in records:
        value = first_object(line[1])
        format, current = format_of(value) if value else None, logs[-1].format if logs else None
        if current and current.recognises(value) and not current.is_general:
            format = current
        if format is None:
            (logs[-1].records if logs else leading).append(line)
        elif format is current and not (format.begins and format.begins(value)):
            logs[-1].records.append(line)
        else:
            logs.append(_Log(format, value, [line]))
    if logs:
        logs[0].records[:0] = _without_banner(leading, document)
    return _rejoined(logs, set(document.refused))


def _rejoined(stretches: list[_Log], refused: set[int]) -> list[_Log]:
    """Many harnesses write some records that look like an API's. Those are their reader's to account for."""
    logs: list[_Log] = []
    for stretch, following in zip(stretches, [*stretches[1:], None], strict=False):
        own = 0
        if logs and stretch.format.is_general and not logs[-1].format.is_general:
            resumes = following is not None and _continues(logs[-1], following)
            own = len(stretch.records) if resumes else _own_records(logs[-1], stretch, refused)
        elif logs and _continues(logs[-1], stretch):
            own = len(stretch.records)
        if own:
            logs[-1].records += stretch.records[:own]
        if rest := stretch.records[own:]:
            logs.append(_Log(stretch.format, first_object(rest[0][1]) if own else stretch.proof, rest))
    return logs


def _own_records(log: _Log, stretch: _Log, refused: set[int]) -> int:
    """How many of the records that follow a log are still its own: they have its usual keys, such as a type."""
    lines, start = log.records, 0
    if not any(holds_a_turn(line, log.format.signs) for _, line in lines):  # it is only a header so far
        turns = (number for number, (_, line) in enumerate(stretch.records, 1) if holds_a_turn(line))
        start, refused = next(turns, len(stretch.records)), set()
    earlier = [record for _, line in lines + stretch.records[:start] if (record := first_object(line))]
    usual = {key for key, times in Counter(chain(*earlier)).items() if times >= _MOST * len(earlier)}
    for number, (at, line) in enumerate(stretch.records[start:], start):
        record = first_object(line)
        if stretch.format.recognises(record) and (at in refused or usual.isdisjoint(record)):
            return number
    return len(stretch.records)


def _continues(log: _Log, stretch: _Log) -> bool:
    return stretch.format is log.format and not (log.format.begins and log.format.begins(stretch.proof))


def _without_banner(leading: list[Line], document: Document) -> Iterator[Line]:
    """What stands above the first known record is a banner, unless it is a record or the rest of one."""
    for at, line in leading:
        text = bytes(line).strip()
        if first_object(text):
            yield at, line
        elif at == 1 and b'":' in text and text.endswith(b"}") and not text.startswith((b"$", b"#", b">", b'{"')):
            document.problem(1, "the file starts in the middle of a record; the rest was read", fatal=False)
        elif text.startswith(b'{"') or is_part_of_a_log(text):
            yield at, line


def _as_document(log: _Log, whole: Document, is_alone: bool) -> Document:
    document = whole.part(log.records)
    (_, first), *rest = log.records
    is_array = is_alone and whole.origin.unit == "line" and first[:1] == b"[" and first_object(first)
    if is_array and not any(first_object(line) for _, line in rest):
        for at, line in rest:
            document.report(at, line, ValueError("text after the last value"))
        items: list[Buffer] = [orjson.dumps(item) for item in loads(first)]
        document = of_items(whole.origin.source, items, whole.size, whole.problems)
    elif rest and len({at for at, _ in log.records}) == 1:  # where a line number would tell nothing
        document = of_items(whole.origin.source, [record for _, record in log.records], whole.size, whole.problems)
    document.proof = log.proof
    return document

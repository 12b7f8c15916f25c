"""From one plain file's bytes to its logs, or to the reason why it has none."""

import re
from itertools import chain

from loopscan.errors import NotALog, Unreadable
from loopscan.ingest import limits
from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.marks import holds_a_turn, is_part_of_a_log
from loopscan.ingest.containers.table import as_json_lines, is_table
from loopscan.ingest.containers.text import as_utf8, read_lines, read_plain, read_structured, with_line_feeds
from loopscan.ingest.document import Document
from loopscan.ingest.files import Expected
from loopscan.ingest.joined import Log, is_specific, logs_in, may_be_mixed, recognise
from loopscan.ingest.registry import formats
from loopscan.model.payloads import Json, loads
from loopscan.model.problems import Problem

_HEAD_BYTES = 1 << 16
_BINARY_WITHIN = 512
WHERE_FORMATS_ARE_LISTED = "`loopscan formats` lists what is read"


def logs_in_text(blob: Blob, expected: Expected, problems: list[Problem]) -> list[Log]:
    """Raises if the file should be a log or looks like one, and is not read."""
    data = blob.data
    if expected == "a log" and is_table(data[:4096]):
        data = as_json_lines(data[:])
    if expected != "no log" and bytes(8) in data[:_BINARY_WITHIN] and b"CREATE TABLE" in data[:_HEAD_BYTES]:
        raise NotALog("unreadable SQLite database (its header is damaged)")
    data = with_line_feeds(as_utf8(data))
    if data is blob.data:
        return _in_utf8(blob, expected, problems)
    logs = _in_utf8(Blob(blob.source, data, first_line=blob.first_line), expected, problems)
    if not logs and expected != "no log" and holds_a_turn(blob.data):
        raise NotALog("its first bytes are damaged, so that it looks like UTF-16 or UTF-32")
    return logs


def _in_utf8(blob: Blob, expected: Expected, problems: list[Problem]) -> list[Log]:
    try:
        document = read_structured(blob, problems)
    except Unreadable:
        if expected == "a log" or is_part_of_a_log(blob.data[:_HEAD_BYTES]):
            raise
        return []
    if document and (format := recognise(document, document.head())):
        if may_be_mixed(document, format) or (format.is_general and _is_wrapper(document)):
            logs = _untangled(document)
            if logs[1:] or (logs and (logs[0][0] is not format or format.is_general)):
                return logs
        return [(format, log) for log in logs_in(document, format)]
    return _in_any_form(blob, document, expected, problems)


def _in_any_form(blob: Blob, document: Document | None, expected: Expected, problems: list[Problem]) -> list[Log]:
    head, must_be_log = blob.data[:_HEAD_BYTES], expected == "a log"
    has_turns = holds_a_turn(blob.data, tuple(sign for format in formats() for sign in format.signs))
    # A crash, or truncation under a writer, leaves zeros in a log.
    if b"\0" in head[:_BINARY_WITHIN] and not (has_turns and _is_text(head[:_BINARY_WITHIN].replace(b"\0", b""))):
        if must_be_log:
            raise NotALog(f"this is binary data. {WHERE_FORMATS_ARE_LISTED}")
        return []
    may_be_log = must_be_log or has_turns or is_part_of_a_log(head)
    has_banner = document is None and re.search(rb'\{\s*"', head)
    is_small = len(blob.data) <= limits.DIVIDED_BYTES
    is_worth_it = has_turns or (is_small and (may_be_log or has_banner or (document and _is_wrapper(document))))
    if is_worth_it and (logs := _untangled(document or read_lines(blob, problems))):
        return logs
    record = next((document or read_lines(blob, [])).head(), None)
    if document is None or record is None:
        plain = read_plain(blob, problems)
        if format := recognise(plain, chain(plain.head(), read_plain(blob, problems, b"tool").head(None))):
            return [(format, plain)]
    if expected == "no log":
        return []
    if may_be_log and record is None and re.match(rb"\s*(?:\[\s*)?\{", head):
        _check_json(blob)
    if must_be_log or has_turns:
        looks = ", which seems to hold an agent's turns in an unknown format" if has_turns else ""
        raise NotALog(f"this is {_appearance(head, record)}{looks}. {WHERE_FORMATS_ARE_LISTED}")
    return []


def _is_text(data: bytes) -> bool:
    return 20 * len(re.findall(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]", data)) <= len(data)


def _untangled(document: Document) -> list[Log]:
    from loopscan.ingest.untangle import untangle

    return untangle(document)


def _is_wrapper(document: Document) -> bool:
    """Whether each line carries a record of a log."""
    if document.lines is None:
        return False
    from loopscan.ingest.containers.carriers import carrying_path

    first = next(document.head(1), {})
    return carrying_path([first] if first is document.proof else [first, document.proof], is_specific) is not None


def _check_json(blob: Blob) -> None:
    try:
        loads(blob.data[:])
    except ValueError as error:  # it does not quote the text, which may hold a secret
        raise NotALog(f"its JSON is cut off or damaged ({error})") from None


def _appearance(head: bytes, record: Json | None) -> str:
    if record is None:
        return "text with no JSON records" if head.strip() else "an empty file"
    keys = [key for key in record if re.fullmatch(r"[A-Za-z_$]{1,24}", key)]
    return f"JSON with the keys {', '.join(keys[:4])}" if keys else "JSON of another kind"

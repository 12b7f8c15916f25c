"""What differs between two results without being news. Exit codes, statuses and content are never listed here."""

import re
from collections.abc import Callable
from functools import cache

# Text that a guard or harness appends to a result, by its first character.
_NOTES = {
    "[": re.compile(r"\[(?:System note: Tool-loop|Tool loop (?:warning|hard stop)|hermes note|BUDGET|LOOP DETECTED)"),
    "<": re.compile(r"<system-reminder>"),
}
# Values that are noise by their shape.
_SHAPES = (
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?",
    r"\d{4}-\d\d-\d\d[T_]\d\d[_-]\d\d[_-]\d\d(?:[_.-]\d{1,9})?",  # in a file name
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b",
    r"\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b",
    r"\d{1,9}\.\d{1,9} s\b",
    r"\d{2,7}(?= {1,3}(?:Segmentation fault|Killed|Aborted)|->\d{1,3}\.)",  # a shell's pid, a client's port
    r"[0-9a-fA-F]{8}(?:(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24}|[0-9a-f]{8})\b",
    r"0x[0-9a-f]{8,16}\b|req_\w{6,60}|tmp[a-z0-9_]{8}\b",
)
_SHAPED = r"(?=[0-9a-fA-Frt])(?:(?<![0-9a-zA-Z])|(?<=\\n))(?:" + "|".join(_SHAPES) + ")"
# Values that are noise by their label: numbers, and ids of any shape.
_NUMBER_LABELS = (
    r"[a-z]Ms|_ms|_seconds|[dD]uration|[eE]lapsed|latency|took|uptime"
    r"|pid|PID|[pP]rocess|[aA]ttempt|[rR]etry|[iI]teration|execution_count|session ID|token count|\(node|/pytest"
)
_TEMPORARY = r"/(?:tmp\.|pip-[a-z-]{1,20}-)(\w{8,10})\b"
_SYSLOG_PID = r"[a-z]\[(\d{3,7})\]: "
_ID_LABELS = r"\(session|\(id|Chunk ID|(?i:(?:request|trace|span|correlation|run|message|approval|call|log)[ _-]?id)"
_LABELLED = rf"(?:{_NUMBER_LABELS})\W{{1,7}}([\d.]{{1,20}})|(?:{_ID_LABELS})\W{{1,7}}([\w.:-]{{1,64}})"
_LABELLED += f"|{_TEMPORARY}|{_SYSLOG_PID}"
_SELF_REPORT = r"\d[\d.,]{0,12}k?m?|• [^\n]{0,60}"
_VALUE = re.compile(r"[\w.:-]*", re.ASCII)
_LONGEST_VALUE, _LONGEST_LABEL, _LONGEST_NOTE = 64, 24, 800
_LONGEST_SEQUEL = len("/03/01 10:00:00.123456789 ")
"""What a shape may go on with after its first word."""
_STRETCH = 64

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def without_notes(text: str) -> str:
    earliest = max(1, len(text) - _LONGEST_NOTE)
    for opening, pattern in _NOTES.items():
        if (start := text.find(opening, earliest)) > 0 and (note := pattern.search(text, start)):
            text = text[: note.start()]
    return text.rstrip()


def bare_output(text: str) -> str:
    """Also without the header that a harness puts above a command's output."""
    text = without_notes(text)
    return text.partition("\nOutput:\n")[2] if text.startswith("Chunk ID: ") else text


def same_but_for_noise(one: str, other: str, self_report: bool = False) -> bool:
    """Walks from difference to difference, so that the patterns run only there and the first real one ends it."""
    one, other = without_notes(one), without_notes(other)
    if one == other:
        return True
    if self_report:
        return _compiled(_SELF_REPORT).sub("#", one) == _compiled(_SELF_REPORT).sub("#", other)
    if abs(len(one) - len(other)) > 40 + len(one) // 20:
        return False
    i = j = 0
    while True:
        shared = _common_length(one, i, other, j)
        if i + shared == len(one) and j + shared == len(other):
            return True
        i = _end_of_noise(one, i + shared, shared)
        j = _end_of_noise(other, j + shared, shared) if i else 0
        if not j:
            return False


def is_bare_value(text: str) -> bool:
    """Nothing but a time or an id, which is then the answer and no noise."""
    return (
        len(text) < _LONGEST_VALUE
        and _compiled(_SHAPED).fullmatch(text.strip().strip('"').removesuffix("Z")) is not None
    )


def _common_length(one: str, i: int, other: str, j: int) -> int:
    """Compares ever longer stretches, then shorter ones, and reads the place off the last one's exclusive or."""
    length, step, most = 0, _STRETCH, min(len(one) - i, len(other) - j)
    while length < most:
        end = min(length + step, most)
        left, right = one[i + length : i + end], other[j + length : j + end]
        if left == right:
            length, step = end, 2 * step
        elif step > _STRETCH:
            most, step = end, step // 4
        else:
            difference = int.from_bytes(left.encode("utf-32-be")) ^ int.from_bytes(right.encode("utf-32-be"))
            return end - (difference.bit_length() + 31) // 32
    return most


def _end_of_noise(text: str, at: int, shared: int) -> int:
    """Where the volatile value at this place ends, or 0 if there is none. It began within the shared stretch."""
    earliest = at - min(shared, _LONGEST_VALUE)
    start = at - _VALUE.match(text[earliest:at][::-1]).end()  # type: ignore[union-attr]
    end = _VALUE.match(text, at, at + _LONGEST_VALUE).end()  # type: ignore[union-attr]
    for found in _compiled(_SHAPED).finditer(text, max(earliest, start - len("2026-03-01 ")), end + _LONGEST_SEQUEL):
        if found.end() >= at:
            if found.start() <= at:
                return found.end()
            break
    for found in _compiled(_LABELLED).finditer(text, max(earliest, start - _LONGEST_LABEL), end + len("]: ")):
        if found.start(found.lastindex or 0) <= at <= found.end():
            return found.end()
    return 0

"""What differs between two results without being news. Exit codes, statuses and content are never listed here."""

import re
from functools import cache

# Text that a guard or harness appends to a result.
_NOTES = (
    "[System note: Tool-loop",
    "[Tool loop warning",
    "[Tool loop hard stop",
    "[hermes note",
    "[BUDGET",
    "[LOOP DETECTED",
    "<system-reminder>",
)
_KEY_END = r"\\{0,3}\"?\s?[:=]\s?\\{0,3}\"?"
_VOLATILE = (
    # Clocks and durations
    r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d(?::\d\d(?:[.,]\d{1,9})?)?",
    r"\b\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"\b1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b",
    r"\b\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b",
    rf"(?:[a-z]Ms|_ms|[dD]uration|[eE]lapsed|latency|took|uptime|_seconds){_KEY_END}[\d.]{{1,20}}",
    # Processes and counters
    r"\b(?:p?pid|PID|[pP]rocess|[aA]ttempt|[rR]etry|[iI]teration|execution_count)\W{1,4}\d{1,9}",
    r"(?<=\(session )[\w-]{1,40}|session ID \d{1,9}",
    # Ids
    r"\b[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\b",
    r"\b(?:0x[0-9a-f]{8,16}|[0-9a-f]{16}|[0-9a-fA-F]{32})\b",
    r"(?:Chunk ID: |\(id )[0-9a-f]{4,12}|/tmp/tmp\w{6,10}|\breq_\w{6,60}",
    rf"(?i:(?:request|trace|span|correlation|run|message|approval|call|log)[ _-]?id){_KEY_END}[\w.:-]{{1,64}}",
)
_SELF_REPORT = r"\d[\d.,]{0,12}k?m?|• [^\n]{0,60}"
_LONGEST_VALUE = 64

_compiled = cache(re.compile)


def without_notes(text: str) -> str:
    tail = max(0, len(text) - 1500)
    if text.find("[", tail) >= 0 or text.find("<", tail) >= 0:
        text = text[: min((at for note in _NOTES if (at := text.find(note, tail)) > 0), default=len(text))]
    return text.rstrip()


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


def _common_length(one: str, i: int, other: str, j: int) -> int:
    length, step, most = 0, 64, min(len(one) - i, len(other) - j)
    while step:
        if length + step <= most and other.startswith(one[i + length : i + length + step], j + length):
            length += step
            step *= 2 if length + 64 == 2 * step else 1  # grows only while nothing has differed yet
        else:
            step //= 2
    return length


def _end_of_noise(text: str, at: int, shared: int) -> int:
    """Where the volatile value at this place ends, or 0 if there is none. It began within the shared stretch."""
    for found in _noise().finditer(text, at - min(shared, _LONGEST_VALUE), at + _LONGEST_VALUE):
        if found.end() >= at:
            return found.end() if found.start() <= at else 0
    return 0


@cache
def _noise() -> re.Pattern[str]:
    return re.compile("|".join(_VOLATILE))

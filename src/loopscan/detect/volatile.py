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
_LONGEST_LINE = 20_000

_compiled = cache(re.compile)


def without_notes(text: str) -> str:
    tail = max(0, len(text) - 1500)
    if text.find("[", tail) >= 0 or text.find("<", tail) >= 0:
        text = text[: min((at for note in _NOTES if (at := text.find(note, tail)) > 0), default=len(text))]
    return text.rstrip()


def masked(text: str) -> str:
    return _compiled("|".join(_VOLATILE)).sub("#", text[:_LONGEST_LINE]) + text[_LONGEST_LINE:]


def same_but_for_noise(one: str, other: str, self_report: bool = False) -> bool:
    """Masks only the lines that differ, and stops at the first real difference."""
    one, other = without_notes(one), without_notes(other)
    if one == other:
        return True
    if self_report:
        return _compiled(_SELF_REPORT).sub("#", one) == _compiled(_SELF_REPORT).sub("#", other)
    if abs(len(one) - len(other)) > 40 + len(one) // 20:
        return False
    lines, other_lines = one.replace("\\n", "\n").split("\n"), other.replace("\\n", "\n").split("\n")
    return len(lines) == len(other_lines) and all(
        a == b or masked(a) == masked(b) for a, b in zip(lines, other_lines, strict=True)
    )

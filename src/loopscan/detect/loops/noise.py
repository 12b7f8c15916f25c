"""Fingerprints of text, without what differs between two results and is no news."""

import re
from zlib import crc32

from xxhash import xxh3_64_intdigest

# Text that a guard or harness appends to a result.
_NOTE = re.compile(r"\[(?:System note|Tool loop|hermes note|BUDGET|LOOP DETECTED|loopscan)|<system-reminder>")
_LONGEST_NOTE = 800
_SHAPES = (
    r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d[\d:_.,-]{0,13}",
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b",
    r"\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b",
    r"\d{1,9}\.\d{1,9} s\b",
    r"[0-9a-fA-F]{8}(?:(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24}|[0-9a-f]{8})\b",
    r"0x[0-9a-f]{8,16}\b|(?:req|call|msg|toolu)_\w{6,60}|tmp[a-z0-9_.]\w{7,10}\b",
)
_SHAPED = r"(?:(?<![0-9a-zA-Z])|(?<=\\n))(?:" + "|".join(_SHAPES) + ")"
_LABELLED = (
    r"(?:[a-z]Ms|_ms|_seconds|[dD]uration|[eE]lapsed|latency|took|uptime|pid|PID|[aA]ttempt|[tT]ry|[iI]teration"
    r"|execution_count|token count)\W{1,7}\d[\d.]{0,20}"
    r"|(?:\(session|\(id|Chunk ID|(?i:(?:request|trace|span|correlation|run|message|approval|call|log)[ _-]?id))"
    r"\W{1,7}[\w.:-]{1,64}"
)
_NOISE = re.compile(f"{_SHAPED}|{_LABELLED}")
_NUMBERED_WORD = re.compile(r"[^\W\d]*+\d\w*+|\b(?:[a-z0-9]*+-){4}[0-9a-f]{12}")
_LOWER_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_LINE_END = re.compile(r"\n|\\n|, ?(?=\")")
_ENDS = 1500
"""So much of each end of a text is looked at closely."""
_MOST_WORDS = 128


def without_notes(text: str) -> str:
    note = _NOTE.search(text, max(1, len(text) - _LONGEST_NOTE))
    return (text[: note.start()] if note else text).strip()


def steady(text: str, numbers_are_noise: bool) -> str:
    """The two ends of a text, with ids, clocks and durations masked."""
    masked = _NOISE.sub("#", text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}")
    return _NUMBERED_WORD.sub("#", masked) if numbers_are_noise else masked


def fingerprint(masked: str, whole: str) -> int:
    """Equal for texts with the same lines, in any order and however often."""
    lines = sorted({line.strip() for line in _LINE_END.split(masked)})
    middle = _NOISE.sub("#", whole)[_ENDS:-_ENDS] if len(whole) > 2 * _ENDS else ""
    return digest("\n".join(lines) + middle)


def digest(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def words_in(text: str) -> frozenset[int]:
    """Hashed, so that a step holds no log text. The smallest hashes of a long text are a fair sample of it."""
    hashes = frozenset(map(crc32, text.encode(errors="replace").translate(_LOWER_WORDS).split()))
    return hashes if len(hashes) <= _MOST_WORDS else frozenset(sorted(hashes)[:_MOST_WORDS])


def similarity(one: frozenset[int], other: frozenset[int]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if one or other else 1.0

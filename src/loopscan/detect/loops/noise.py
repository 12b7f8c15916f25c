"""Fingerprints of text, without what differs between two results and is no news."""

import re
from string import digits, hexdigits
from zlib import crc32

from xxhash import xxh3_64_intdigest

from loopscan.model.payloads import utf8
from loopscan.model.phrases import Mask, Phrases

# Text that a guard or harness appends to a result.
_NOTE = re.compile(
    r"\[(?:System note|Tool loop|hermes note|BUDGET|LOOP DETECTED|loopscan)|<(?:system-reminder|environment_details)>"
    r"|# (?:task_progress RECOMMENDED|TODO LIST UPDATE REQUIRED)|Tool \[[^\n]{1,80}\] has been called \d"
)
_COUNTDOWN = Phrases(
    r"(?:step|turn|iteration|call|token|budget)s? (?:left|remaining|used)",
    r"remaining (?:step|turn|iteration|token|budget)",
)
_LONGEST_NOTE, _LONGEST_COUNTDOWN = 2000, 100
_NAMED_IDS = (
    r"(?:req|call|msg|toolu)_\w{6,60}|/tmp[a-z0-9_.]\w{7,10}\b|\((?:session|id)\W{1,7}[\w.:-]{1,64}"
    r"|(?i:(?:request|trace|run|message).?id|(?:chunk|span|correlation|approval|call|log).id)\W{1,7}[\w.:-]{1,64}"
)
_SHAPES = (
    r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d[\d:_.,-]{0,13}",
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b",
    r"\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b",
    r"\d{1,9}\.\d{1,9} s\b",
    r"[0-9a-fA-F]{8}(?:(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24}|[0-9a-f]{8})\b",
    r"0x[0-9a-f]{8,16}\b",
    r"\d\d:\d\d<[^\]]{1,40}",  # a progress bar's clock and rate
)
_COUNTERS = (
    r"(?:Ms|_ms|_seconds|uration|lapsed|latency|took|uptime|pid|PID|pgid|PGID"
    r"|ttempt|(?:\b|[rR]e)[tT]ry|teration|_count|token count|Out)\W{1,7}\d[\d.]{0,20}"
)
_MIXED = re.compile(rb"_?(?=[a-zA-Z]{0,15}\d)(?=.*[A-Z])(?=.*[a-z])")
_NAMED_ID = Mask(_NAMED_IDS)
_NOISE = Mask(rf"{_NAMED_IDS}|(?:\b|_)(?:{'|'.join(_SHAPES)})|{_COUNTERS}")
_RANDOM_NAME = Mask(r"(?:\b|_)[a-zA-Z0-9]{16,32}\b", only_if=_MIXED.match)
_LOWER_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_DIGITS_AS_ZERO, _ZERO = _LOWER_WORDS.translate(bytes.maketrans(digits.encode(), b"0" * 10)), ord("0")
IN_NUMBERS = f"{hexdigits}.".encode()
_ENDS = 500
"""So much of each end of a text is looked at closely."""
_MOST_WORDS = 128


def without_notes(text: str) -> str:
    note = _NOTE.search(text, max(1, len(text) - _LONGEST_NOTE))
    text = (text[: note.start()] if note else text).strip()
    end = text.rfind("\n")
    return text[:end].rstrip() if end > 0 and _COUNTDOWN.within(text[end + 1 : end + 1 + _LONGEST_COUNTDOWN]) else text


def ends_of(text: str) -> bytes:
    ends = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
    return utf8(ends).replace(b"\\n", b"\n")  # many results are JSON with the text inside


def steady(ends: bytes) -> bytes:
    """With ids, clocks and durations masked."""
    return _RANDOM_NAME.applied(_NOISE.applied(ends))


def without_numbers(ends: bytes) -> bytes:
    """The words that hold no digit. An error is the same whatever numbers it gives."""
    words = _NAMED_ID.applied(ends).translate(_DIGITS_AS_ZERO).split()
    return b" ".join([word for word in words if _ZERO not in word])


def fingerprint(whole: str, ends: bytes, masked: bytes) -> int:
    """Equal for texts whose masked ends have the same lines, in any order and however often, around the same middle."""
    lines = sorted(set(map(bytes.strip, masked.replace(b',"', b'\n"').replace(b', "', b'\n"').split(b"\n"))))
    middle = utf8(whole[_ENDS:-_ENDS])
    if middle and masked != ends:  # where the ends hold clocks or ids, so will the rest
        middle = middle.translate(None, IN_NUMBERS)
    return xxh3_64_intdigest(middle, xxh3_64_intdigest(b"\n".join(lines)))


def digest(text: str) -> int:
    return xxh3_64_intdigest(utf8(text))


def words_in(text: bytes) -> frozenset[int]:
    """Hashed, so that a step holds no log text. The smallest hashes of a long text are a fair sample of it."""
    hashes = frozenset(map(crc32, text.translate(_LOWER_WORDS).split()))
    return hashes if len(hashes) <= _MOST_WORDS else frozenset(sorted(hashes)[:_MOST_WORDS])


def similarity(one: frozenset[int], other: frozenset[int]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if one or other else 1.0

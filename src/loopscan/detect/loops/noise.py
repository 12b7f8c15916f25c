"""Fingerprints of text, without what differs between two results and is no news."""

import re
from collections.abc import Callable
from functools import cache, cached_property
from string import digits, hexdigits
from typing import NamedTuple
from zlib import crc32

from xxhash import xxh3_64_intdigest

from loopscan.model.payloads import utf8
from loopscan.model.phrases import Phrases, Sieve, sieve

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


class _Noise(NamedTuple):
    pattern: str
    where: str = ""
    """A condition on the place at which it starts."""


_WORD_START = r"(?<![0-9a-zA-Z])"
_NAMED_IDS = (
    _Noise(r"(?:req|call|msg|toolu)_\w{6,60}|/tmp[a-z0-9_.]\w{7,10}\b|\((?:session|id)\W{1,7}[\w.:-]{1,64}"),
    _Noise(
        r"(?i:(?:request|trace|run|message).?id|(?:chunk|span|correlation|approval|call|log).id)\W{1,7}[\w.:-]{1,64}"
    ),
)
_HEX_ID = _Noise(
    r"[0-9a-fA-F]{8}(?:(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24}|[0-9a-f]{8})\b|0x[0-9a-f]{8,16}\b",
    _WORD_START,
)
_RANDOM_NAME = _Noise(
    r"[a-zA-Z0-9]{16,32}\b", rf"{_WORD_START}(?=[a-zA-Z]{{0,15}}+\d)(?=[a-z0-9]*+[A-Z])(?=[A-Z0-9]*+[a-z])"
)
_TIME = _Noise(
    r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d[\d:_.,-]{0,13}"
    r"|\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?"
    r"|1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b"
    r"|\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b"
    r"|\d{1,9}\.\d{1,9} s\b"
    r"|\d\d:\d\d<[^\]]{1,40}",  # a progress bar's clock and rate
    rf"(?=\d){_WORD_START}",
)
_COUNTER = _Noise(
    r"(?:Ms|_ms|_seconds|uration|lapsed|latency|took|uptime|pid|PID|pgid|PGID"
    r"|ttempt|try|Try|teration|_count|token count|Out)\W{1,7}\d[\d.]{0,20}"
)
_LOWER_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_DIGITS_AS_ZERO, _ZERO = _LOWER_WORDS.translate(bytes.maketrans(digits.encode(), b"0" * 10)), ord("0")
IN_NUMBERS = f"{hexdigits}.".encode()
_ENDS = 500
"""So much of each end of a text is looked at closely."""
_MOST_WORDS = 128


class _Masks:
    """Most texts hold few kinds of noise or none, and one pass tells which."""

    def __init__(self, *noises: _Noise) -> None:
        self._noises = noises

    @cached_property
    def _kinds_in(self) -> Sieve:
        return sieve(*(noise.pattern for noise in self._noises))

    def applied(self, text: bytes) -> bytes:
        for kind in sorted(self._kinds_in(text) or ()):
            text = _replacer(self._noises[kind])(b"#", text)
        return text


@cache
def _replacer(noise: _Noise) -> Callable[[bytes, bytes], bytes]:
    return re.compile(f"{noise.where}(?:{noise.pattern})".encode()).sub


_ONLY_NAMED_IDS, _ALL_NOISE = _Masks(*_NAMED_IDS), _Masks(*_NAMED_IDS, _HEX_ID, _RANDOM_NAME, _TIME, _COUNTER)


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
    return _ALL_NOISE.applied(ends)


def without_numbers(ends: bytes) -> bytes:
    """The words that hold no digit. An error is the same whatever numbers it gives."""
    words = _ONLY_NAMED_IDS.applied(ends).translate(_DIGITS_AS_ZERO).split()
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

"""Fingerprints of text, without what differs between two results and is no news."""

import re
from string import digits, hexdigits
from zlib import crc32

from xxhash import xxh3_64_intdigest

# Text that a guard or harness appends to a result.
_NOTE = re.compile(
    r"\[(?:System note|Tool loop|hermes note|BUDGET|LOOP DETECTED|loopscan)|<(?:system-reminder|environment_details)>"
    r"|# (?:task_progress RECOMMENDED|TODO LIST UPDATE REQUIRED)|Tool \[[^\n]{1,80}\] has been called \d"
)
_COUNTDOWN = re.compile(
    r"(?:step|turn|iteration|call|token|budget)s? (?:left|remaining|used)"
    r"|remaining (?:step|turn|iteration|token|budget)",
    re.I,
)
_LONGEST_NOTE, _LONGEST_COUNTDOWN = 2000, 100
_SHAPES = (
    r"\d{4}[-/]\d\d[-/]\d\d[T _]\d\d[:_-]\d\d[\d:_.,-]{0,13}",
    r"\d\d?:\d\d:\d\d(?:[.,]\d{1,9})?",
    r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?\b",
    r"\d{1,9}(?:\.\d{1,9})?(?: ?(?:ms|µs|secs?|seconds?)|s|m\d\d?s| ?(?:m|min|minutes?) ago)\b",
    r"\d{1,9}\.\d{1,9} s\b",
    r"[0-9a-fA-F]{8}(?:(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|[0-9a-fA-F]{24}|[0-9a-f]{8})\b",
    r"0x[0-9a-f]{8,16}\b",
    r"(?=[a-z0-9]*+[A-Z])(?=[A-Z0-9]*+[a-z])[a-zA-Z0-9]{16,32}\b",  # a random name
    r"\d\d:\d\d<[^\]]{1,40}",  # a progress bar's clock and rate
)
_SHAPED = re.compile(rf"(?<![0-9a-zA-Z])(?=[a-zA-Z]{{0,15}}+\d|[a-fA-F]{{8}}-)(?:{'|'.join(_SHAPES)})")
# Each starts with a plain letter, which lets the search skip ahead.
_COUNTED = re.compile(
    r"(?:Ms|_ms|_seconds|uration|lapsed|latency|took|uptime|pid|PID|pgid|PGID"
    r"|ttempt|try|Try|teration|_count|token count|Out)"
    r"\W{1,7}\d[\d.]{0,20}"
)
_NAMED = re.compile(
    r"_(?:(?<=req_)|(?<=call_)|(?<=msg_)|(?<=toolu_))\w{6,60}|/tmp[a-z0-9_.]\w{7,10}\b|\((?:session|id)\W{1,7}[\w.:-]{1,64}"
)
_ID_LABEL = re.compile(
    r"(?:[iI][dD])(?i:(?<=request.id)|(?<=requestid)|(?<=chunk.id)|(?<=trace.id)|(?<=traceid)|(?<=span.id)|(?<=run.id)"
    r"|(?<=runid)|(?<=correlation.id)|(?<=message.id)|(?<=messageid)|(?<=approval.id)|(?<=call.id)|(?<=log.id))"
    r"\W{1,7}[\w.:-]{1,64}"
)
_LOWER_WORDS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_DIGITS_AS_ZERO = _LOWER_WORDS.translate(bytes.maketrans(digits.encode(), b"0" * 10))
IN_NUMBERS = f"{hexdigits}.".encode()
_ENDS = 500
"""So much of each end of a text is looked at closely."""
_MOST_WORDS = 128


def without_notes(text: str) -> str:
    note = _NOTE.search(text, max(1, len(text) - _LONGEST_NOTE))
    text = (text[: note.start()] if note else text).strip()
    before, _, last_line = text.rpartition("\n")
    return before.rstrip() if before and _COUNTDOWN.search(last_line, 0, _LONGEST_COUNTDOWN) else text


def steady(text: str) -> str:
    """The two ends of a text, with ids, clocks and durations masked."""
    return _COUNTED.sub("#", _SHAPED.sub("#", _without_named_ids(_ends_of(text))))


def without_numbers(text: str) -> str:
    """The words at the two ends of a text that hold no digit. An error is the same whatever numbers it gives."""
    words = _split(_without_named_ids(_ends_of(text)), _DIGITS_AS_ZERO)
    return b" ".join([word for word in words if b"0" not in word]).decode(errors="replace")


def fingerprint(masked: str, whole: str) -> int:
    """Equal for texts with the same lines, in any order and however often."""
    lines = sorted(set(map(str.strip, masked.replace(',"', '\n"').replace(', "', '\n"').split("\n"))))
    middle = whole[_ENDS:-_ENDS].encode(errors="replace")
    if middle and masked != _ends_of(whole):  # where the ends hold clocks or ids, so will the rest
        middle = middle.translate(None, IN_NUMBERS)
    return xxh3_64_intdigest(middle, digest("\n".join(lines)))


def digest(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def words_in(text: str) -> frozenset[int]:
    """Hashed, so that a step holds no log text. The smallest hashes of a long text are a fair sample of it."""
    hashes = frozenset(map(crc32, _split(text, _LOWER_WORDS)))
    return hashes if len(hashes) <= _MOST_WORDS else frozenset(sorted(hashes)[:_MOST_WORDS])


def similarity(one: frozenset[int], other: frozenset[int]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if one or other else 1.0


def _ends_of(text: str) -> str:
    ends = text if len(text) <= 2 * _ENDS else f"{text[:_ENDS]}\n{text[-_ENDS:]}"
    return ends.replace("\\n", "\n")  # many results are JSON with the text inside


def _without_named_ids(text: str) -> str:
    return _ID_LABEL.sub("#", _NAMED.sub("#", text))


def _split(text: str, table: bytes) -> list[bytes]:
    return text.encode(errors="replace").translate(table).split()

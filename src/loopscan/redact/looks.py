"""How much a value looks like a secret, whatever it is called."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import cache, lru_cache

from loopscan.redact.vocabulary import COMMON_WORDS, NO_VALUES

compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)
"""Patterns are compiled on first use, as most runs need few of them."""

PLACEHOLDER = r"\[(key|token|cookie|password|secret|email|user)-(\d{1,9})\]"
UUID = r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
JUDGED = 200
"""So many characters of a value decide its look."""

_STANDS_FOR_ANOTHER = (
    rf"{PLACEHOLDER}|\$(?:[{{(].*|[A-Z_][A-Z_\d]*|[a-z_:]+[A-Za-z_]*|\d)|%\w+%|%\(?\w*\)?s|[#%]?\{{.*\}}|\{{\{{.*|<.*>"
    r"|\d{1,4}(?:ms|s)|\[[A-Za-z _]*\]?"
    r"|(?i:(?:.*[_-])?your[_ -].*|.*[_-]here|[\w-]{0,12}(?:x{4,}|\*{3,}|\.{3}|…)|__\w+__)"
)
_PLACE = r"(?:~|\.{0,2})/[\w.@/-]*|[A-Za-z]:\\.*|\w+://.*|[\w./-]+\.(?:py|[jt]sx?|json|ya?ml|txt|md|pem|go|rs|java|sh)"
_WORDS = r"[^\W\d]+(?:[ ./'-]+[^\W\d]+)*[.!?:]?|[\d.,:TZ+-]+|(?i:oauth\d|\w*sha\d+|base64|x509)"
_PIECE = r"[A-Z]?[a-z]{3,}|[A-Z]{4,}(?![a-z])"
_UNSPEAKABLE = r"(?i)[^aeiouy]{5}|^[^aeiouy]+$"
_SHORTEST_MIXED, _SHORTEST_RANDOM = 6, 16
_MOST_IN_WORDS = 0.6
"""Of a name's letters and digits, more than this share stands in words. Of a key's, about a quarter does."""


class Look(IntEnum):
    NONE = 0
    """Empty, a variable, a path, or words about the secret."""
    WORD = 1
    MIXED = 2
    """Letters with digits or signs, as people choose passwords."""
    RANDOM = 3


@lru_cache(maxsize=4096)
def look_of(value: str) -> Look:
    if len(value) < 3 or value.lower() in NO_VALUES or compiled(_STANDS_FOR_ANOTHER).fullmatch(value):
        return Look.NONE
    if " " in value:
        words = compiled(r"[^\W\d_]+").findall(value.lower())
        return Look.NONE if 2 * sum(word in COMMON_WORDS for word in words) > len(words) else Look.WORD
    is_place = compiled(_PLACE).fullmatch(value)
    if is_random(value) and not (is_place and "." in value):
        return Look.RANDOM
    if is_place or not any(map(str.isalnum, value)) or (value.isdigit() and len(value) < 4):
        return Look.NONE
    return Look.WORD if len(value) < _SHORTEST_MIXED or compiled(_WORDS).fullmatch(value) else Look.MIXED


def is_random(value: str) -> bool:
    """Long, and not made of words. A UUID does not count: most are ids."""
    runs = compiled(r"[A-Za-z0-9]+").findall(value)
    size = sum(map(len, runs))
    if size < _SHORTEST_RANDOM or compiled(UUID).search(value):
        return False
    if not any(len(run) >= 10 and not run.isdigit() for run in runs):
        return False
    if compiled(r"(?:\d[A-Za-z]{1,9}\d*){4}").search(value):
        return True
    in_words = sum(len(p) for p in compiled(_PIECE).findall(value) if not compiled(_UNSPEAKABLE).search(p))
    return in_words + sum(len(run) for run in runs if run.isdigit()) < _MOST_IN_WORDS * size


def words_in(name: str) -> list[str]:
    """The parts of a name in any style, in lower case."""
    return [word.lower() for word in compiled(r"[A-Z]+(?![^\W\d_A-Z])|[A-Z]?[^\W\d_A-Z]+").findall(name)]

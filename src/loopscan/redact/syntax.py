"""Where a value begins and ends in UTF-8 text whose language is not known."""

import re
from functools import cache
from typing import NamedTuple

from loopscan.redact.looks import JUDGED

Span = tuple[int, int, str]
"""A secret's start, end and kind."""

QUOTE = r"\\{0,7}[\"'`]"
"""Escaped as often as JSON is nested in strings."""

# A quote that closes an earlier string, as in input("Password: "), opens no value.
_OPENING = rf"(?:\[ ?)?(?:[bruf@LN]|\$)?({QUOTE})(?![\s\"'`]|[),;+\]}}](?:\W|$))"
_IN_QUOTES = {
    b'"': r'(?:[^"\\\n]++|\\.)',
    b"'": r"[^'\n]",
    b"`": r"[^`\n]",
}
_IN_ESCAPED_QUOTES = r"(?:[^\"'\\\n]|\\(?![\\\"']))"
# Chinese, Japanese and Korean text ends a value, and so does a separator that the next field follows.
_BARE = r"(?:[^\s\"'`\\<>|\xe2-\xef&;,%]++|[&;,](?![\w.-]{1,40}[=:]|&)|%(?!26))"
_TRAILING = b".,;:)]}"


@cache
def searcher(pattern: str) -> re.Pattern[bytes]:
    return re.compile(pattern.encode())


class Value(NamedTuple):
    start: int
    end: int
    text: str
    """Only its start, if it is long: a value is read to its end once it is known to be a secret."""
    character: str

    @property
    def is_quoted(self) -> bool:
        return self.character != _BARE

    def span(self, text: bytes) -> tuple[int, int]:
        is_whole = self.end - self.start < JUDGED // 2
        return self.start, self.end if is_whole else _end(text, self.start, self.character, len(text))


def value_at(text: bytes, start: int) -> Value | None:
    character = _BARE
    if opening := searcher(_OPENING).match(text, start):
        start, character = opening.end(), _IN_QUOTES.get(opening[1], _IN_ESCAPED_QUOTES)
    end = _end(text, start, character, start + JUDGED)
    return Value(start, end, text[start:end].decode(errors="ignore"), character) if end > start else None


def _end(text: bytes, start: int, character: str, limit: int) -> int:
    found = searcher(f"{character}++").match(text, start, limit)
    if not found:
        return start
    keeps_all = character != _BARE or found[0].startswith((b"[", b"{", b"${", b"$("))
    return found.end() if keeps_all else start + len(found[0].rstrip(_TRAILING))


def run_start(text: bytes, end: int, characters: bytes, most: int) -> int:
    """Where the run of these characters begins that ends here."""
    start = end - most if end > most else 0
    return start + len(text[start:end].rstrip(characters))

"""Searches that run over much of a log's text, and so use RE2 where they can."""

import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import cast

import re2

from loopscan.model.payloads import utf8

Sieve = Callable[[bytes], list[int] | None]

HEAD = 600
_LOOKAROUND = re.compile(r"\(\?<?[=!]")


def sieve(*patterns: str) -> Sieve:
    """Lists which of these a UTF-8 text holds, or gives None. RE2 does that many times faster than `re`."""
    together = re2.Set.SearchSet()
    for pattern in patterns:
        together.Add(pattern)
    together.Compile()
    return cast(Sieve, together.Match)


class Mask:
    """Puts `#` in the place of each match of an RE2 pattern in UTF-8 text. Most texts have none."""

    def __init__(self, pattern: str, only_if: Callable[[bytes], object] = bool) -> None:
        self._pattern, self._only_if = pattern, only_if

    def applied(self, text: bytes) -> bytes:
        holds, replace = self._compiled
        return replace(lambda found: b"#" if self._only_if(found[0]) else found[0], text) if holds(text) else text

    @cached_property
    def _compiled(self) -> tuple[Sieve, Callable[[Callable[[re.Match[bytes]], bytes], bytes], bytes]]:
        return sieve(self._pattern), re2.compile(self._pattern.encode()).sub


class Phrases:
    """Alternative patterns in any case, compiled on first use: most runs need few of the tables."""

    def __init__(self, *patterns: str, prefix: str = "") -> None:
        self._patterns, self._prefix = patterns, prefix

    def plus(self, patterns: tuple[str, ...]) -> Phrases:
        return Phrases(*self._patterns, *patterns, prefix=self._prefix) if patterns else self

    def opens(self, text: str) -> re.Match[str] | None:
        return self._whole.match(text, 0, HEAD)

    def find(self, text: str) -> re.Match[str] | None:
        return self._whole.search(text, 0, HEAD)

    def within(self, text: str) -> bool:
        plain, looking_around = self._by_engine
        if plain(utf8(text[:HEAD].rstrip("\n"))):
            return True
        return looking_around is not None and looking_around.search(text, 0, HEAD) is not None

    @cached_property
    def _whole(self) -> re.Pattern[str]:
        return re.compile(self._source(self._patterns or ["(?!)"]))

    @cached_property
    def _by_engine(self) -> tuple[Sieve, re.Pattern[str] | None]:
        """RE2 has no lookaround, so the few patterns that need it are left to `re`."""
        looking_around = list(filter(_LOOKAROUND.search, self._patterns))
        plain = [pattern for pattern in self._patterns if pattern not in looking_around]
        found = sieve(self._source(plain)) if plain else sieve()
        return found, re.compile(self._source(looking_around)) if looking_around else None

    def _source(self, patterns: Iterable[str]) -> str:
        return f"(?i){self._prefix}(?:{'|'.join(patterns)})"

"""A set of phrases that is looked for in the head of a text."""

import re
from functools import cached_property

HEAD = 600


class Phrases:
    """Alternative patterns in any case, compiled on first use: most runs need few of the tables."""

    def __init__(self, *patterns: str, prefix: str = "") -> None:
        self._patterns, self._prefix = patterns, prefix

    def plus(self, patterns: tuple[str, ...]) -> "Phrases":
        return Phrases(*self._patterns, *patterns, prefix=self._prefix) if patterns else self

    def opens(self, text: str) -> re.Match[str] | None:
        return self._any_case.match(text, 0, HEAD)

    def find(self, text: str) -> re.Match[str] | None:
        return self._any_case.search(text, 0, HEAD)

    def within(self, text: str) -> bool:
        return self._lower_case.search(text[:HEAD].lower()) is not None

    @property
    def _source(self) -> str:
        return f"{self._prefix}(?:{'|'.join(self._patterns) or '(?!)'})"

    @cached_property
    def _any_case(self) -> re.Pattern[str]:
        return re.compile(self._source, re.IGNORECASE)

    @cached_property
    def _lower_case(self) -> re.Pattern[str]:
        """Searching lowered text is several times faster than ignoring case."""
        return re.compile(re.sub(r"(?<!\\)[A-Z]", lambda letter: letter[0].lower(), self._source))

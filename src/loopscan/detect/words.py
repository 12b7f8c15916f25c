"""How much of a message has been said before."""

import re
from itertools import pairwise

_WORD = r"[^\W\u3040-\u9fff]+|[\u3040-\u9fff]"  # Chinese and Japanese put no spaces between words
_SHORT = 40
_READ = 4000


class Said:
    """The words of earlier messages."""

    def __init__(self) -> None:
        self._seen: set[str | tuple[str, str]] = set()

    @property
    def is_empty(self) -> bool:
        return not self._seen

    def add(self, text: str) -> None:
        words = _words(text)
        self._seen.update(words, pairwise(words))

    def share_of(self, text: str) -> float:
        """From 0 for all new to 1 for nothing new. Long messages share most single words, so their pairs count."""
        words = _words(text)
        parts = set(words) if len(words) <= _SHORT else set(pairwise(words))
        return len(parts & self._seen) / len(parts) if parts else 1.0


def is_short(text: str) -> bool:
    return len(_words(text)) <= _SHORT


def _words(text: str) -> list[str]:
    return re.findall(_WORD, text[:_READ].lower())

"""The one place through which quoted log text passes: secrets are masked and control characters made inert."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from xxhash import xxh3_64_intdigest

from loopscan.model.settings import Redaction
from loopscan.redact.secret_patterns import SECRET_FIELD, replace_secrets

_PLACEHOLDER = r"\[(key|token|cookie|password|secret|email|user)-(\d{1,9})\]"
_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))|\r(?=\n)"
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_UUID = re.compile(r"[0-9a-f-]{1,60}")
_MARGIN = 300

_compiled: Callable[[str], re.Pattern[str]] = cache(re.compile)


def inert(text: str) -> str:
    """Text that cannot drive a terminal, reorder itself or break an XML document."""
    if text.isprintable() or not _CONTROL.search(text):
        return text
    return _CONTROL.sub("\ufffd", _compiled(_ESCAPE_SEQUENCE).sub("", text))


@lru_cache(maxsize=4096)
def _is_harmless(name: str) -> bool:
    """The same few model and tool names come up in every session."""
    return (
        not name
        or bool(_UUID.fullmatch(name))
        or (len(name) < 300 and name.isprintable() and Redactor().text(name) == name)
    )


class Redactor:
    """Placeholders are numbered in order of appearance. A hash in their place would let a reader test guesses."""

    def __init__(self, level: Redaction = "secrets") -> None:
        self.level = level
        self.numbers: dict[int, int] = {}
        """From each secret's digest to its placeholder's number."""
        self._kinds: dict[int, str] = {}
        self._words: dict[str, str] = {}

    @property
    def masked(self) -> Counter[str]:
        """Distinct secrets by kind."""
        return Counter(self._kinds.values())

    def name(self, text: str) -> str:
        """An identifier or a sentence of ours that holds one. Strict redaction keeps these."""
        return text if _is_harmless(text) else self._mask(inert(text[:2000])).replace("\n", " ")

    def text(self, text: str) -> str:
        masked = self._mask(inert(text))
        return self._without_words(masked) if self.level == "strict" else masked

    def quote(self, text: str, limit: int) -> str:
        """The start of a text. It is cut after masking, so that a secret is never cut out of recognition."""
        window = text[: limit + 2 * _MARGIN]
        masked = self.text(window)
        keep = limit if len(window) == len(text) else min(limit, max(len(masked) - _MARGIN, len(masked) // 2))
        return masked if len(masked) <= keep and len(window) == len(text) else masked[:keep].rstrip() + "…"

    def quote_ends(self, text: str, limit: int) -> str:
        """The start and the end of a text, about `limit` characters in all: an error's cause often comes last."""
        masked, half = self.text(text), limit // 2
        return masked if len(masked) <= limit else f"{masked[:half].rstrip()} … {masked[-half:].lstrip()}"

    def value(self, value: Any, limit: int | None = None, depth: int = 0) -> Any:
        """JSON with its strings masked and its structure kept."""
        if isinstance(value, str):
            return self.text(value) if limit is None else self.quote(value, limit)
        if depth > 50:
            return "…"
        if isinstance(value, list):
            return [self.value(item, limit, depth + 1) for item in value]
        if isinstance(value, dict):
            return {self.name(key): self._field(key, item, limit, depth) for key, item in value.items()}
        return value

    def adopt(self, text: str, digests: list[int]) -> str:
        """Renumber the placeholders that another redactor wrote, given its digests in order."""

        def renumbered(match: re.Match[str]) -> str:
            number = int(match[2])
            return self._placeholder(match[1], digests[number - 1]) if 0 < number <= len(digests) else match[0]

        return _compiled(_PLACEHOLDER).sub(renumbered, text)

    def absorb(self, other: "Redactor") -> dict[str, str]:
        """Take over another redactor's secrets. Returns those of its placeholders that change."""
        pairs = (
            (other._placeholder(kind, digest), self._placeholder(kind, digest)) for digest, kind in other._kinds.items()
        )
        return {theirs: ours for theirs, ours in pairs if theirs != ours}

    def _field(self, key: str, value: Any, limit: int | None, depth: int) -> Any:
        is_scalar = isinstance(value, str | int) and not isinstance(value, bool) and value != ""
        if is_scalar and self.level != "none" and SECRET_FIELD.search(key[-40:]):
            return self._stand_in("secret", inert(str(value)))
        return self.value(value, limit, depth + 1)

    def _placeholder(self, kind: str, digest: int) -> str:
        if digest not in self.numbers:
            self.numbers[digest] = len(self.numbers) + 1
            self._kinds[digest] = kind
        return f"[{self._kinds[digest]}-{self.numbers[digest]}]"

    def _mask(self, text: str) -> str:
        return text if self.level == "none" else replace_secrets(text, self._stand_in)

    def _stand_in(self, kind: str, secret: str) -> str:
        return self._placeholder(kind, xxh3_64_intdigest(secret.encode()))

    def _without_words(self, text: str) -> str:
        def stand_in(match: re.Match[str]) -> str:
            word = match[0]
            if word[0] == "[" or (word.isdigit() and len(word) < 7):
                return word
            return self._words.setdefault(word, f"w{len(self._words) + 1}")

        return _compiled(rf"{_PLACEHOLDER}|\w+").sub(stand_in, text)

"""The one place through which quoted log text passes: secrets are masked and control characters made inert."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from xxhash import xxh3_64_intdigest

from loopscan.model.settings import Redaction
from loopscan.redact.labels import names_an_id
from loopscan.redact.looks import PLACEHOLDER, compiled
from loopscan.redact.memory import Memory
from loopscan.redact.search import secrets_in
from loopscan.redact.strict import StandIns
from loopscan.redact.structure import Walk

_ESCAPE_SEQUENCE = r"\x1b(?:\[[0-?]{0,40}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\))|\r(?=\n)"
_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_PLAIN = bytes(range(32, 127)) + b"\n\t"
_CONTEXT = 20_000
"""So much is searched beyond a quote's cut, so that no secret is cut out of recognition."""

_Piece = tuple[str, str]
"""A stretch of text, and its kind if it is a secret."""


def inert(text: str) -> str:
    """Text that cannot drive a terminal, reorder itself or break an XML document."""
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN)  # far faster than searching it all
    if not unusual or not compiled(_CONTROL).search(unusual.decode(errors="surrogatepass")):
        return text
    return compiled(_CONTROL).sub("\ufffd", compiled(_ESCAPE_SEQUENCE).sub("", text))


@lru_cache(maxsize=4096)
def _is_harmless(name: str) -> bool:
    """The same few model and tool names come up in every session."""
    return len(name) < 300 and name.isprintable() and not secrets_in(name.encode(), by_look=False)


class Redactor:
    """Placeholders are numbered in order of appearance. A hash in their place would let a reader test guesses."""

    def __init__(self, level: Redaction = "secrets", known: Mapping[int, str] | None = None) -> None:
        """To write beside text that another redactor masked, pass its `kinds` as `known`: the numbering goes on."""
        self.level = level
        self.kinds = dict(known or {})
        """From each secret's digest to its kind, in order of appearance."""
        self.numbers = {digest: number for number, digest in enumerate(self.kinds, 1)}
        """From each secret's digest to its placeholder's number."""
        self._met: set[int] = set()
        self._memory = Memory()
        self._stand_ins = StandIns() if level == "strict" else None

    @property
    def masked(self) -> Counter[str]:
        """The distinct secrets that this redactor masked, by kind."""
        return Counter(kind for digest, kind in self.kinds.items() if digest in self._met)

    def begin_session(self, prompts: Iterable[str] = ()) -> None:
        """Secrets are remembered within one session, so that no result depends on how the work was divided."""
        self._memory = Memory()
        for prompt in prompts:
            self._pieces(prompt[:_CONTEXT])

    def name(self, text: str) -> str:
        """An identifier or a sentence of ours that holds one. Strict redaction keeps these."""
        if _is_harmless(text):
            return text
        pieces = self._pieces(text[:2000], by_look=False)
        return "".join(self._secret(piece, kind) if kind else piece for piece, kind in pieces).replace("\n", " ")

    def text(self, text: str) -> str:
        return self._joined(self._pieces(text))

    def quote(self, text: str, limit: int) -> str:
        """The start of a text. It is cut after masking."""
        return self._start(self._pieces(text[: limit + _CONTEXT]), limit, len(text) > limit + _CONTEXT)

    def quote_ends(self, text: str, limit: int) -> str:
        """The start and the end of a text, about `limit` characters in all: an error's cause often comes last."""
        reach = limit + _CONTEXT
        pieces = self._pieces(text if len(text) <= 2 * reach else f"{text[:reach]}\n{text[-reach:]}")
        if sum(map(_size, pieces)) <= limit:
            return self._joined(pieces)
        start, end = _fitting(pieces, limit // 2), _fitting(reversed(pieces), limit // 2, from_end=True)
        return f"{self._joined(start).rstrip()} … {self._joined(end[::-1]).lstrip()}"

    def value(self, value: Any, limit: int | None = None) -> Any:
        """JSON with its strings masked and its structure kept."""

        def text(string: str, field: str, before: str) -> str:
            window = string if limit is None else string[: limit + _CONTEXT]
            pieces = self._pieces(window, not names_an_id(field), before)
            return self._joined(pieces) if limit is None else self._start(pieces, limit, len(window) < len(string))

        def secret(string: str) -> str:
            self._memory.add((string := inert(string)).encode(), "secret")
            return self._secret(string, "secret")

        return Walk(secret, text, self.name, finds_secrets=self.level != "none").over(value)

    def adopt(self, text: str, digests: Sequence[int]) -> str:
        """Renumber the placeholders that another redactor wrote, given its digests in order."""

        def renumbered(match: re.Match[str]) -> str:
            number = int(match[2])
            return self._placeholder(match[1], digests[number - 1]) if 0 < number <= len(digests) else match[0]

        return compiled(PLACEHOLDER).sub(renumbered, text)

    def absorb(self, other: Redactor) -> dict[str, str]:
        """Take over another redactor's secrets. Returns those of its placeholders that change."""
        pairs = (
            (other._placeholder(kind, digest), self._placeholder(kind, digest)) for digest, kind in other.kinds.items()
        )
        return {theirs: ours for theirs, ours in pairs if theirs != ours}

    def _pieces(self, text: str, by_look: bool = True, before: str = "") -> list[_Piece]:
        """`before` is searched with the text, and left out of the pieces."""
        text = inert(text)
        if self.level == "none":
            return [(text, "")]
        lead = inert(before).encode() if before else b""
        data, pieces, done = lead + text.encode(), list[_Piece](), len(lead)
        spans = secrets_in(data, by_look)
        for start, end, kind in self._memory.completed(data, spans) if by_look else spans:
            if end > done:
                start = max(start, done)
                pieces += (data[done:start].decode(), ""), (data[start:end].decode(), kind)
                done = end
        return [*pieces, (data[done:].decode(), "")] if pieces else [(text, "")]

    def _joined(self, pieces: list[_Piece]) -> str:
        text = "".join([self._secret(piece, kind) if kind else piece for piece, kind in pieces])
        return text if self._stand_ins is None else self._stand_ins.replace(text)

    def _start(self, pieces: list[_Piece], limit: int, goes_on: bool) -> str:
        kept = _fitting(pieces, limit)
        return self._joined(kept).rstrip() + "…" if goes_on or kept != pieces else self._joined(kept)

    def _secret(self, secret: str, kind: str) -> str:
        return self._placeholder(kind, xxh3_64_intdigest(secret.encode()))

    def _placeholder(self, kind: str, digest: int) -> str:
        if digest not in self.numbers:
            self.numbers[digest], self.kinds[digest] = len(self.numbers) + 1, kind
        self._met.add(digest)
        return f"[{self.kinds[digest]}-{self.numbers[digest]}]"


def _size(piece: _Piece) -> int:
    text, kind = piece
    return len(f"[{kind}-1]" if kind else text)


def _fitting(pieces: Iterable[_Piece], room: int, from_end: bool = False) -> list[_Piece]:
    """As many pieces as fit, and part of the next. A placeholder is never cut."""
    kept: list[_Piece] = []
    for piece in pieces:
        text, kind = piece
        if _size(piece) > room:
            return kept if kind else [*kept, (text[len(text) - room :] if from_end else text[:room], "")]
        kept.append(piece)
        room -= _size(piece)
    return kept

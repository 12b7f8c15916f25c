"""A secret that was found once is found again where it stands with no label, as when an agent types it in."""

from ahocorasick_rs import BytesAhoCorasick, MatchKind

from loopscan.redact.looks import JUDGED, Look, look_of
from loopscan.redact.search import merged
from loopscan.redact.syntax import Span

_SHORTEST, _MOST = 8, 200
_KINDS = frozenset({"password", "secret", "token", "key"})


class Memory:
    def __init__(self) -> None:
        self._kinds: dict[bytes, str] = {}
        self._finder: BytesAhoCorasick | None = None

    def add(self, secret: bytes, kind: str) -> None:
        """A mere word is not kept, as it would be masked wherever it has its usual meaning."""
        is_wanted = kind in _KINDS and _SHORTEST <= len(secret) <= JUDGED and len(self._kinds) < _MOST
        if is_wanted and secret not in self._kinds and look_of(secret.decode()) >= Look.MIXED:
            self._kinds[secret], self._finder = kind, None

    def completed(self, text: bytes, spans: list[Span]) -> list[Span]:
        """The secrets that were found in a text, and every other place in it where a known one stands."""
        for start, end, kind in spans:
            self.add(text[start:end], kind)
        if not self._kinds:
            return spans
        self._finder = self._finder or BytesAhoCorasick(self._kinds, MatchKind.LeftmostLongest)
        again = [(a, b, self._kinds[text[a:b]]) for _, a, b in self._finder.find_matches_as_indexes(text)]
        return merged(spans + again) if again else spans

"""Strict redaction: every word but the common ones gets a stand-in, and equal words get the same one."""

from xxhash import xxh3_128_hexdigest, xxh3_128_intdigest

from loopscan.redact.looks import PLACEHOLDER, UUID, compiled, words_in
from loopscan.redact.vocabulary import COMMON_WORDS

_WORD = rf"({PLACEHOLDER.replace('(', '(?:')}|\\[nrt]|{UUID}|[^\W_]+)"
_KEPT = r"\[.*|\\.|\d{1,6}(?:[nµm]?s|[mhdZ]|min|[kKMG]i?B?|T\d\d)?"
"""Placeholders, escapes, short numbers, durations, sizes and the parts of a time."""
_ID = rf"{UUID}|(?=.*\d)[A-Za-z0-9]{{7,}}"


class StandIns(dict[str, str]):
    """From each word that was met to what takes its place."""

    _count = 0

    def replace(self, text: str) -> str:
        parts = compiled(_WORD).split(text)
        parts[1::2] = map(self.__getitem__, parts[1::2])
        return "".join(parts)

    def __missing__(self, word: str) -> str:
        self[word] = word if compiled(_KEPT).fullmatch(word) or _is_common(word) else self._new(word)
        return self[word]

    def _new(self, word: str) -> str:
        """An id gets one of the same shape, so that the detectors still take it for one. It holds nothing of the id."""
        self._count += 1
        if not compiled(_ID).fullmatch(word):
            return f"w{self._count}" if word.isalpha() else f"n{self._count}"
        # A long number is most often a time in seconds, and those begin with 17.
        seed = str(self._count).encode()
        filler = f"17{xxh3_128_intdigest(seed)}" if word.isdigit() else f"{self._count % 10}a{xxh3_128_hexdigest(seed)}"
        prefix = "0x" if word.startswith("0x") else ""
        return prefix + "".join(
            old if old == "-" else filler[n % len(filler)] for n, old in enumerate(word[len(prefix) :])
        )


def _is_common(word: str) -> bool:
    """Also a name that is made of common words, such as FileNotFoundError."""
    if word.lower() in COMMON_WORDS:
        return True
    parts = words_in(word) if word.isalpha() else []
    return bool(parts) and all(len(part) > 1 and part in COMMON_WORDS for part in parts)

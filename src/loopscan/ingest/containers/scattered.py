"""Finds the JSON values in text that is not one value a line: indented, appended, or behind a logger's prefix."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from loopscan.ingest.document import Records
from loopscan.model.payloads import Buffer

# An array must open with an object or an array, which "[INFO] ..." and "[2026-...]" do not.
_OPENING = re.compile(r'\{\s{0,200}"|\[\s{0,200}(?:\[\s{0,200})?\{')
_PART_OF_JSON = re.compile(r'":|"\s*[}\]]|^\s*[}\]]')
_END_OF_BROKEN = re.compile(r"\n[}\]]|(?=\n[^\s}\]])")
_FIRST_TRY = 1 << 12
_scan = json.JSONDecoder(strict=False).raw_decode


class Scattered:
    """Gives each value, and each line or broken value between them, with the number of the line where it starts."""

    def __init__(self, lines: Records) -> None:
        numbered = [(at, str(line, "latin-1").rstrip("\r\n") + "\n") for at, line in lines]  # one character a byte
        self._text = "".join(line for _, line in numbered)
        self._numbers = [at for at, _ in numbered]
        self._ends = list(accumulate(len(line) for _, line in numbered))
        self.has_prefixes = False

    def __iter__(self) -> Iterator[tuple[int, Buffer]]:
        for start, end in self._spans():
            yield self._numbers[bisect_right(self._ends, start)], self._text[start:end].encode("latin-1")

    def _spans(self) -> Iterator[tuple[int, int]]:
        text, done = self._text, 0
        while opening := _OPENING.search(text, done):
            start = opening.start()
            line_start = text.rfind("\n", done, start) + 1 or done
            yield from self._between(done, line_start)
            prefix = text[line_start:start]
            end = None if _PART_OF_JSON.search(prefix) else self._end_of_value(start)
            if end is None:
                broken = _END_OF_BROKEN.search(text, start)
                start, end = line_start, broken.end() if broken else len(text)
            elif "\0" in prefix:  # where a crash lost records
                yield line_start, start
            elif prefix.strip(" \t,"):
                self.has_prefixes = True
            yield start, end
            done = end
        yield from self._between(done, len(text))

    def _between(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        while start < end:
            line_end = self._text.find("\n", start, end) + 1 or end
            if self._text[start:line_end].strip(" \t\r\n,"):
                yield start, line_end
            start = line_end

    def _end_of_value(self, start: int) -> int | None:
        """The parser gets ever longer slices, because its errors take as long as the text before them."""
        size = _FIRST_TRY
        while True:
            part = self._text[start : start + size]
            try:
                return start + _scan(part)[1]
            except json.JSONDecodeError as error:
                is_cut = "\n" not in part[error.pos :].rstrip()
                if not is_cut or len(part) < size:
                    return None
            except ValueError, RecursionError:
                return None
            size *= 4

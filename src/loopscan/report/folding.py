"""Finds the stretches of a sequence that repeat, and the words in which two repeats differ."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Literal

from rapidfuzz.distance import Indel

Piece = tuple[Literal["same", "gone", "new"], str]

_LONGEST_LAP = 6
_CONTEXT = 48
_WORDS = re.compile(r"\[[\w-]{1,40}\]|\w+|\s+|.")
"""A secret's placeholder is one word."""


def stretches(keys: Sequence[Hashable]) -> Iterator[range]:
    """Divides `keys` into single items and stretches in which a lap of a few items comes at least twice."""
    start = 0
    while start < len(keys):
        end = start + 1
        for lap in range(1, _LONGEST_LAP + 1):
            reach = start + lap
            while reach < len(keys) and keys[reach] == keys[reach - lap]:
                reach += 1
            if reach >= start + 2 * lap:
                end = max(end, reach)
        yield range(start, end)
        start = end


def difference(before: str, after: str) -> list[Piece]:
    """Word by word. Long stretches that did not change keep only their ends. Empty if nothing changed."""
    if before == after:
        return []
    old, new = _WORDS.findall(before), _WORDS.findall(after)
    pieces: list[Piece] = []
    gone = added = ""
    for change in Indel.opcodes(old, new):
        was, now = "".join(old[change.src_start : change.src_end]), "".join(new[change.dest_start : change.dest_end])
        is_at_an_end = change.src_start == 0 or change.src_end == len(old)
        if change.tag == "equal" and (is_at_an_end or len(now.strip()) > 3):  # a shared comma splits no change
            pieces += [("gone", gone), ("new", added), ("same", _shortened(now))]
            gone = added = ""
        else:
            gone, added = gone + was, added + now
    pieces += [("gone", gone), ("new", added)]
    return [piece for piece in pieces if piece[1]]


def _shortened(text: str) -> str:
    return text if len(text) < 3 * _CONTEXT else f"{text[:_CONTEXT]} … {text[-_CONTEXT:]}"

"""One passage repeated back to back within a message."""

from collections.abc import Iterator
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from loopscan.detect.incident import Case, Incident, times
from loopscan.model.payloads import Payload, parsed, text_of

_SHORTEST, _SHARE = 300, 32
"""The repeats fill at least this many characters, and one part in this many of the message."""
_SAMPLE = 24
_RECURRENCES = 4
"""A sample may recur within the passage itself, so this many of its recurrences are tried as the passage's end."""
_LONGEST_TABLE = 20_000


class _Stretch(NamedTuple):
    start: int
    end: int
    period: int


def detect(case: Case) -> Iterator[Incident]:
    needed = case.settings.thresholds.text_repeats
    for turn in case.session.turns:
        if len(turn.said) < _SHORTEST and turn.stop != "length":
            continue
        count, where = _repeats_in(turn.said, needed), "one message"
        if not count and turn.stop == "length":
            count, where = _repeats_in(turn.thinking, needed), "the reasoning of one message"
        if count:
            yield Incident(
                detector="text",
                category="loop",
                kind="text",
                run=case.session.run_of(turn),
                events=[turn],
                count=count,
                summary=f"{where} repeats the same text {times(count)}",
                wasted=[turn],
            )


def _repeats_in(message: Payload, needed: int) -> int:
    text = text_of(message)
    stretches = [stretch for stretch in _stretches(text, needed) if not _is_content(text, stretch)]
    return _count(max(stretches, key=lambda stretch: stretch.end - stretch.start)) if stretches else 0


def _stretches(text: str, needed: int) -> Iterator[_Stretch]:
    """The samples are so close that one lies in the first half of every stretch that is long enough."""
    shortest = max(_SHORTEST, len(text) // _SHARE)
    reach = len(text) // needed + _SAMPLE
    covered = 0
    for start in range(0, len(text) - shortest // 2, shortest // 2):
        if start < covered:
            continue
        sample, again = text[start : start + _SAMPLE], start
        for _ in range(_RECURRENCES):
            if (again := text.find(sample, again + 1, start + reach)) < 0:
                break
            stretch = _around(text, start, again - start)
            if stretch.end - stretch.start >= shortest and _count(stretch) >= needed:
                covered = stretch.end
                yield stretch
                break


def _around(text: str, at: int, period: int) -> _Stretch:
    """How far the passage at this place goes on repeating, in both directions."""
    passage, start, end = text[at : at + period], at, at + period
    if not text.startswith(passage, end):
        return _Stretch(start, end, period)
    while text.endswith(passage, 0, start):
        start -= period
    while text.startswith(passage, end):
        end += period
    start -= _alike(passage[::-1], text[max(0, start - period) : start][::-1])
    end += _alike(passage, text[end : end + period])
    return _Stretch(start, end, period)


def _alike(one: str, other: str) -> int:
    """The length of their common beginning."""
    return sum(takewhile(bool, map(eq, one, other, strict=False)))


def _count(stretch: _Stretch) -> int:
    separator = min(2, stretch.period // 3)  # the last repeat lacks the space or blank line after it
    return (stretch.end - stretch.start + separator) // stretch.period


def _is_content(text: str, stretch: _Stretch) -> bool:
    """Rules, equal rows in a table or in JSON, and equal lines in a code block that is closed."""
    passage = text[stretch.start : stretch.start + stretch.period]
    if not any(map(str.isalpha, passage)) or ('"' in passage and not isinstance(parsed(text), str)):
        return True
    if text.count("```", 0, stretch.start) % 2 and "```" in text[stretch.start :]:
        return True
    is_closed = stretch.end < len(text) or text.rstrip().endswith("|")
    return "|" in passage and is_closed and stretch.end - stretch.start < _LONGEST_TABLE

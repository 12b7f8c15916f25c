"""The model saying the same thing over and over, within one message or in one message after another."""

from collections.abc import Iterator
from itertools import groupby

from loopscan import wording
from loopscan.detect.incident import Case, Incident, times
from loopscan.events import Turn
from loopscan.payloads import text_of

_PROBE = 24
_SHORTEST = 300


def detect(case: Case) -> Iterator[Incident]:
    thresholds = case.settings.thresholds
    for index, run in enumerate(case.session.runs):
        replies: list[Turn] = []
        for turn in run.turns:
            text = turn.text
            if len(text) > _SHORTEST or turn.stop == "length":
                count = _chant(text, thresholds.text_repeats)
                if not count and turn.stop == "length":
                    count = _chant(text_of(turn.thinking), thresholds.text_repeats)
                if count:
                    yield _incident(index, [turn], count, f"one message repeats the same text {times(count)}")
            if text and not turn.calls:
                replies.append(turn)
        if len(replies) >= thresholds.repeat:
            yield from _repeated_replies(index, replies, case)


def _repeated_replies(index: int, replies: list[Turn], case: Case) -> Iterator[Incident]:
    # A call in between is work done, so it starts the count again.
    calls_before, so_far = {}, 0
    for turn in case.session.runs[index].turns:
        calls_before[turn.step] = so_far = so_far + turn.calls
    for (text, _), group in groupby(replies, lambda turn: (turn.text.strip(), calls_before[turn.step])):
        turns = [turn for turn in group if turn.step not in case.claimed and turn.stop != "error"]
        if len(turns) >= case.settings.thresholds.repeat and text and text not in wording.QUIET_ANSWERS:
            yield _incident(index, turns, len(turns), f"the model sent the same message {times(len(turns))} in a row")


def _incident(run: int, turns: list[Turn], count: int, summary: str) -> Incident:
    wasted = turns[1:] or turns
    return Incident(
        detector="text",
        category="loop",
        kind="text",
        run=run,
        events=turns,
        count=count,
        summary=summary,
        wasted=wasted,
    )


def _chant(text: str, at_least: int) -> int:
    """How often a passage repeats back to back, if that fills much of the text. Tables differ from row to row."""
    for start in len(text) - 2 * _PROBE, len(text) // 2:
        probe = text[start : start + _PROBE]
        if start < 0 or text.count(probe) < at_least:
            continue
        before = text.rfind(probe, 0, start + _PROBE - 1)
        period = start - before
        passage = text[before:start]
        if before < 0 or not any(character.isalpha() for character in passage) or _is_markup(text, start, passage):
            continue
        first, last = before, start
        while first >= period and text.startswith(passage, first - period):
            first -= period
        while text.startswith(passage, last):
            last += period
        if (count := (last - first) // period) >= at_least and last - first >= max(_SHORTEST, len(text) // 4):
            return count
    return 0


def _is_markup(text: str, start: int, passage: str) -> bool:
    """Equal rows in a table, or equal lines in a code block that is closed, are content."""
    in_code = text.count("```", 0, start) % 2 and "```" in text[start:]
    return bool(in_code) or (passage.count("|") > 1 and text.rstrip()[-1:] == "|" and len(text) < 20_000)

"""The model saying the same thing over and over, within one message or in one message after another."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from stringzilla import count as occurrences

from loopscan.detect.incident import Case, Incident, times
from loopscan.detect.triggers import is_automatic
from loopscan.model.events import Turn
from loopscan.model.payloads import Payload, parsed, text_of

_PROBE = 24
_SHORTEST, _SHARE = 300, 4
"""A chant has at least this many characters, and one part in this many of its text."""
_PIECE = 16
_MOST_PIECES = _SHARE * len(r"\ud83d\ude00")
"""A chant of plain letters amid the widest escapes has one part in this many of the bytes."""
_LEAST_ECHOES = _SHORTEST // (2 * _PIECE)
"""A chant whose passage is shorter than a piece holds that piece this often."""
_SHORTEST_REPLY = 40


def detect(case: Case) -> Iterator[Incident]:
    thresholds = case.settings.thresholds
    session = case.session
    for turn in session.turns:
        if len(turn.said) >= _SHORTEST or turn.stop == "length":
            count = _chant(turn.said, thresholds.text_repeats)
            if not count and turn.stop == "length":
                count = _chant(turn.thinking, thresholds.text_repeats)
            if count:
                summary = f"one message repeats the same text {times(count)}"
                yield _incident(session.run_of(turn), [turn], count, summary)
    for earlier, later in pairwise(case.replies):
        if (
            earlier.said == later.said
            and len(text := later.text) > 1
            and not case.session.harness.says("quiet-answer").opens(text)
        ):
            yield from _repeated_replies(case)
            break


def _repeated_replies(case: Case) -> Iterator[Incident]:
    session, needed = case.session, case.settings.thresholds.repeat
    # A call in between is work done, so it starts the count again.
    for text, group in groupby(session.turns, lambda turn: "" if turn.calls or turn.error else turn.text.strip()):
        if not text or case.session.harness.says("quiet-answer").opens(text):
            continue
        turns = [turn for turn in group if turn.step not in case.claimed]
        if len(turns) < needed:
            continue
        runs = list(case.by_run(turns))
        # A schedule or a short question may rightly get the same answer each time.
        is_stuck = (
            len(turns) > needed
            and len(text) >= _SHORTEST_REPLY
            and not any(is_automatic(session.runs[i], session.harness) for i in runs)
        )
        if len(runs) == 1 or is_stuck:
            incident = _incident(
                runs[0], turns, len(turns), f"the model sent the same message {times(len(turns))} in a row"
            )
            incident.last_run = runs[-1]
            if turns[-1] is session.turns[-1] and not session.runs[runs[-1]].markers:
                incident.outcome = "unfinished"
            yield incident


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


def _may_chant(raw: bytes, at_least: int) -> bool:
    """Rules out most text undecoded. The pieces tried are so close that one lies inside any chant, in any script."""
    size = len(raw)
    end = reach = _SHORTEST if size < _SHORTEST * _MOST_PIECES else size // _MOST_PIECES
    enough = (at_least if at_least < _LEAST_ECHOES else _LEAST_ECHOES) - 2  # a chant's two ends may be cut
    while end <= size:
        if occurrences(raw, raw[end - _PIECE : end]) >= enough:
            return True
        end += reach - _PIECE
    return False


def _chant(said: Payload, at_least: int) -> int:
    """How often a passage repeats back to back, if that fills much of the text. Tables differ from row to row."""
    if not (isinstance(said, str) or _may_chant(bytes(said), at_least)):
        return 0
    text = text_of(said)
    size = len(text)
    longest = size // at_least
    for start in (size - 2 * _PROBE, size // 2) if size > 2 * _SHORTEST else (size - 2 * _PROBE,):
        end = start + _PROBE
        before = text.rfind(text[start:end], start - longest if start > longest else 0, end - 1)
        if before >= 0 and start >= 0 and (count := _repeats(text, before, start)) >= at_least:
            return count
    return 0


def _repeats(text: str, before: int, start: int) -> int:
    passage, period = text[before:start], start - before
    first, last = before, start
    while first >= period and text.startswith(passage, first - period):
        first -= period
    while text.startswith(passage, last):
        last += period
    if last - first < max(_SHORTEST, len(text) // _SHARE):
        return 0
    if not any(character.isalpha() for character in passage) or _is_markup(text, start, passage):
        return 0
    # The passage was picked up in mid-sentence, so its two loose ends may make one more.
    ends = text[last : last + period] + text[max(0, first - period) : first]
    return (last - first) // period + (ends == passage)


def _is_markup(text: str, start: int, passage: str) -> bool:
    """Equal rows in a table or in JSON, or equal lines in a code block that is closed, are content."""
    if '"' in passage and not isinstance(parsed(text), str):
        return True
    in_code = text.count("```", 0, start) % 2 and "```" in text[start:]
    return bool(in_code) or (passage.count("|") > 1 and text.rstrip()[-1:] == "|" and len(text) < 20_000)

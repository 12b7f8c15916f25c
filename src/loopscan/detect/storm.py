"""Runs that trigger one another: far faster than any schedule, or by passing one message around."""

from collections.abc import Iterator
from itertools import groupby

from loopscan.detect.ending import is_message
from loopscan.detect.incident import Case, Incident
from loopscan.detect.words import Said
from loopscan.model.events import Run, Turn
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch, flatten, obj, text_of

_NOTHING_NEW, _ECHO = 0.8, 0.5
"""The shares of known words in a message that comes in, and in the one that goes out."""


def detect(case: Case) -> Iterator[Incident]:
    if len(case.session.runs) >= case.settings.thresholds.storm_runs:
        circles = list(_circles(case))
        yield from circles
        yield from _bursts(case, {run for circle in circles for run in circle.runs})


def _circles(case: Case) -> Iterator[Incident]:
    """One session shows a circle: it is sent the same thing again and again, and does nothing but pass it on."""
    runs, needed = case.session.runs, case.settings.thresholds.storm_runs
    for trigger, group in groupby(range(len(runs)), case.triggers.__getitem__):
        indexes = list(group)
        if trigger != "agent" or len(indexes) < needed:
            continue
        received, passing = Said(), {}
        for index in indexes:
            passing[index] = _passes_on(runs[index], received, case.session.harness)
        for is_circle, stretch in groupby(indexes, passing.__getitem__):
            if len(circle := list(stretch)) >= needed and is_circle and (turns := _turns(circle, case)):
                summary = f"much the same message came from another agent and was passed on {len(circle):,} times"
                yield _incident(circle, turns, summary, case, "agents-circling")


def _passes_on(run: Run, received: Said, harness: Harness) -> bool:
    prompt = text_of(run.prompt)
    is_old = received.is_empty or received.share_of(prompt) >= _NOTHING_NEW
    received.add(prompt)
    if not (is_old and run.turns and all(is_message(call, harness) for call in run.calls)):
        return False
    arguments = [flatten(value) for call in run.calls for value in obj(call.decoded_arguments()).values()]
    sent = max(arguments, key=len, default=run.turns[-1].text).strip()
    return bool(sent) and not harness.says("quiet-answer").opens(sent) and received.share_of(sent) >= _ECHO


def _bursts(case: Case, taken: set[int]) -> Iterator[Incident]:
    runs, thresholds = case.session.runs, case.settings.thresholds
    moments = [epoch(run.time) or 0.0 for run in runs]

    def is_wake(index: int) -> bool:
        return case.triggers[index] in ("schedule", "agent") and index not in taken

    def follows_at_once(index: int) -> bool:
        before, now = moments[index - 1], moments[index]
        return bool(before) and 0 <= now - before < thresholds.storm_seconds and is_wake(index)

    for is_burst, group in groupby(range(1, len(runs)), follows_at_once):
        indexes = list(group)
        if not is_burst:
            continue
        if is_wake(indexes[0] - 1):
            indexes.insert(0, indexes[0] - 1)
        if len(indexes) >= thresholds.storm_runs and len(turns := _turns(indexes, case)) >= thresholds.storm_runs:
            pace = (moments[indexes[-1]] - moments[indexes[0]]) / (len(indexes) - 1)
            summary = f"{len(indexes):,} automatic runs followed one another, about every {pace:.0f} s"
            yield _incident(indexes, turns, summary, case)


def _turns(indexes: list[int], case: Case) -> list[Turn]:
    """Requests that fail at once and are retried are an outage, not a storm."""
    turns = (turn for index in indexes for turn in case.session.runs[index].turns)
    return [turn for turn in turns if turn.stop != "error" and turn.step not in case.claimed]


def _incident(indexes: list[int], turns: list[Turn], summary: str, case: Case, *causes: str) -> Incident:
    runs, following = case.session.runs, indexes[-1] + 1
    is_last = following == len(runs)
    return Incident(
        detector="storm",
        category="loop",
        kind="storm",
        run=indexes[0],
        last_run=indexes[-1],
        events=turns,
        count=len(indexes),
        summary=summary,
        wasted=[turn for turn in turns if turn.step > runs[indexes[1]].step],
        outcome="unfinished" if is_last else "interrupted" if case.triggers[following] == "person" else "recovered",
        causes=list(causes),
    )

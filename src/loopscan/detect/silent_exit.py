"""A run ended, and nobody got an answer or an error."""

from collections.abc import Iterator
from itertools import groupby
from typing import Literal

from loopscan.detect.ending import ended_in_silence
from loopscan.detect.incident import Case, Incident
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Event, Run
from loopscan.model.payloads import epoch, is_blank

_Way = Literal["empty", "thinking", "hook-stop", "ends-on-result"]
_SUMMARIES: dict[_Way, str] = {
    "empty": "ended with an empty reply",
    "thinking": "ended after thinking, with no reply",
    "hook-stop": "ended when a hook stopped it before any reply",
    "ends-on-result": "ended on a tool result, with no reply",
}
_LONGEST_NARRATION = 200
_ABANDONED_SECONDS = 300
"""A prompt that follows a result sooner than this may have been queued, or may have cut in."""


def detect(case: Case) -> Iterator[Incident]:
    runs = case.session.runs
    silent = [(index, way) for index in range(len(runs)) if (way := _way(index, case)) and _was_owed(index, case)]
    for (way, _), group in groupby(enumerate(silent), lambda each: (each[1][1], each[1][0] - each[0])):
        streak = [index for _, (index, _) in group]
        events = [_last_event(runs[index], way) for index in streak]
        yield Incident(
            detector="silent-exit",
            category="silent-exit",
            kind="silent-exit",
            run=streak[0],
            last_run=streak[-1],
            events=events,
            count=len(streak),
            summary=f"{'the run' if len(streak) == 1 else f'{len(streak):,} runs in a row'} {_SUMMARIES[way]}",
            wasted=None if way in ("empty", "thinking") else [],
            outcome="silent",
            causes=[] if way in ("empty", "thinking") else [way],
        )


def _way(index: int, case: Case) -> _Way | None:
    run = case.session.runs[index]
    if not run.turns:
        return None
    last = run.turns[-1]
    if not last.calls:
        return ("thinking" if last.thinking else "empty") if ended_in_silence(run) else None
    if not run.calls:
        return None
    if case.ending(index).hook_stopped_at > last.step:
        return "hook-stop"
    return "ends-on-result" if _was_abandoned(index, case) else None


def _was_abandoned(index: int, case: Case) -> bool:
    """Only a later prompt shows it: a log that ends on a result may be live, or a request waiting to be sent."""
    runs = case.session.runs
    run, call = runs[index], runs[index].calls[-1]
    if index + 1 == len(runs) or verdict_on(call, case.session.harness) not in ("ok", "failed"):
        return False
    # Some harnesses log a whole run as one message, with the answer beside the calls.
    if any(marker.step > call.step for marker in run.markers) or len(run.turns[-1].text) >= _LONGEST_NARRATION:
        return False
    returned, prompted = epoch(call.result_time), epoch(runs[index + 1].time)
    return bool(returned and prompted and prompted - returned >= _ABANDONED_SECONDS)


def _was_owed(index: int, case: Case) -> bool:
    """A person asked and was never answered. Silence straight after another incident is that incident's outcome."""
    task, runs = case.tasks[index], case.session.runs
    if index != task[-1] or case.triggers[task[0]] != "person":
        return False
    run = runs[index]
    if run.turns[-1].step in case.claimed or (run.calls and run.calls[-1].step in case.claimed):
        return False
    if case.ending(index).cut_at or any(marker.budget for marker in run.markers):
        return False
    if any(case.ending(each).answered_at or case.ending(each).delivered_at for each in task):
        return False
    return not any(not turn.calls and turn.stop == "end" and not is_blank(turn.said) for turn in run.turns)


def _last_event(run: Run, way: _Way) -> Event:
    return run.turns[-1] if way in ("empty", "thinking") else run.calls[-1]

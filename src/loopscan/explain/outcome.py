"""What became of the agent after an incident."""

from bisect import bisect_right

from loopscan.detect.effects import effect_of
from loopscan.detect.ending import ended_in_silence
from loopscan.detect.errors import PROVIDER_KINDS
from loopscan.detect.incident import Case, Incident
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Run, Turn
from loopscan.model.findings import Outcome
from loopscan.model.harness import Harness
from loopscan.model.payloads import flatten

_RECENT = 50
_LAST_LAP = 4
_MOVED_ON = 3


def outcome_of(incident: Incident, stops: list[Incident], case: Case) -> Outcome:
    """`stops` are the budget stops that came with or after the incident."""
    session, after = case.session, incident.events[-1].step
    index = _deciding_run(incident, case)
    run, ending, harness = session.runs[index], case.ending(index), session.harness
    last = run.turns[-1] if run.turns else None
    is_answered = bool(ending.answered_at and last and not harness.says("step-cap-notice").opens(last.text))
    if not is_answered and any(stop.events[-1].step >= (last or run).step for stop in stops):
        return "budget"
    if ending.answered_at > after or (ended_in_silence(run) and ending.delivered_at > after):
        return "recovered" if _got_past(incident, run, harness) and not _gives_up(run, harness) else "answered"
    last_call = run.calls[-1] if run.calls and run.calls[-1].step >= after else None
    if max(ending.guard_stopped_at, ending.hook_stopped_at if incident.category == "loop" else 0) > after:
        return "blocked"
    if last_call and verdict_on(last_call, harness) == "blocked":
        return "blocked"
    if ended_in_silence(run) or ending.hook_stopped_at > after:
        return "silent"
    if incident.kind == "text" and incident.count > len(incident.events) and ending.answered_at == after:
        return "answered"
    if index == len(session.runs) - 1 and ending.cut_at < after:
        return "unfinished"
    # An abort long after the agent had moved on is not how the incident ended.
    if len(_worked_after(after, run, harness)) >= _MOVED_ON and _got_past(incident, run, harness):
        return "recovered"
    return "failed" if _died_of_provider(ending.cut_at, run, case) else "interrupted"


def _deciding_run(incident: Incident, case: Case) -> int:
    """Where the harness carried the task on, its last run shows how it ended."""
    index = incident.runs[-1]
    return index if case.ending(index).answered_at > incident.events[-1].step else case.tasks[index][-1]


def _got_past(incident: Incident, run: Run, harness: Harness) -> bool:
    """Calls that worked leave nothing to get past. After failures, a look around is no sign of success."""
    last = incident.events[-1]
    worked = _worked_after(last.step + (last.calls if isinstance(last, Turn) else 0), run, harness)
    if incident.category == "budget":
        return "cut-call-ran" not in incident.causes or bool(worked)
    calls = [event for event in incident.events[-_LAST_LAP:] if isinstance(event, Call)]
    failed = [
        call for call in calls if call.status == "running" or verdict_on(call, harness) not in ("ok", "unchanged")
    ]
    if calls and not failed:
        return True
    if incident.category != "loop" or all(_is_look(call, harness) for call in failed):
        return bool(worked)
    return not all(_is_look(call, harness) for call in worked)


def _worked_after(step: int, run: Run, harness: Harness) -> list[Call]:
    later = (call for call in run.calls[-_RECENT:] if call.step > step and not harness.is_final(call.name))
    return [call for call in later if verdict_on(call, harness) == "ok"]


def _is_look(call: Call, harness: Harness) -> bool:
    return effect_of(call.name, call.decoded_arguments(), harness) in ("read", "poll", "wait")


def _gives_up(run: Run, harness: Harness) -> bool:
    last: Turn = run.turns[-1]
    return harness.says("gives-up").within(flatten(run.calls[-1].decoded_arguments()) if last.calls else last.text)


def _died_of_provider(cut_at: int, run: Run, case: Case) -> bool:
    place = bisect_right(case.errors, cut_at, key=lambda error: error[1].step)
    if not (place and run.turns):
        return False
    kind, error = case.errors[place - 1]
    return kind in PROVIDER_KINDS and error.step >= run.turns[-1].step

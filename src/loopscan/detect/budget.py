"""Runs that met a limit on steps, calls, tokens, context, time or money. Each episode counts once."""

import re
from collections.abc import Iterator

from loopscan.detect.ending import has_answer
from loopscan.detect.episodes import episodes
from loopscan.detect.errors import BUDGET_KINDS, error_text
from loopscan.detect.incident import Case, Incident, times
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Event, Turn
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import text_of
from loopscan.model.wording import REQUESTED_TOKENS, Topic

_SUMMARIES: dict[BudgetKind, str] = {
    "steps": "the run hit its step limit",
    "tool-calls": "the run hit its limit on tool calls",
    "output-tokens": "the model was cut off at its output limit",
    "context": "the context window overflowed",
    "time": "the run hit its time limit",
    "quota": "the quota or spending limit was used up",
}
_RESULTS: dict[BudgetKind, Topic] = {
    "steps": "steps-result",
    "tool-calls": "tool-calls-result",
    "context": "context-result",
}
_LONGEST_NOTICE = 400
"""A longer result or reply at most quotes what a harness says at a limit."""
_CRITICAL_OVERFLOWS = 3
_DELIBERATE_CAP = 100
"""An output cap up to this size that cuts only text was meant to."""


def detect(case: Case) -> Iterator[Incident]:
    session = case.session

    def run_went_well_between(earlier: Event, later: Event) -> bool:
        runs = session.runs[session.run_of(earlier) + 1 : session.run_of(later)]
        return any(has_answer(run, session.harness) for run in runs)

    stops: dict[BudgetKind, list[Event]] = {}
    for kind, event in _stops(case):
        stops.setdefault(kind, []).append(event)
    for kind, events in stops.items():
        for episode in episodes(events, run_went_well_between):
            yield _incident(kind, episode, case)


def _stops(case: Case) -> Iterator[tuple[BudgetKind, Event]]:
    session, harness = case.session, case.session.harness
    for error, event in case.errors:
        if error in BUDGET_KINDS and not (isinstance(event, Turn) and event.stop == "length"):
            yield error, event
    for turn in session.turns:
        if turn.stop == "length":
            yield "output-tokens", turn
    for call in case.possible_refusals:
        if len(call.result) < _LONGEST_NOTICE:
            text = text_of(call.result)
            yield from ((kind, call) for kind, topic in _RESULTS.items() if harness.says(topic).opens(text))
    at_step_cap = harness.says("step-cap-notice").opens
    for marker in session.markers:
        if marker.kind != "error" and (marker.budget or (marker.kind == "nudge" and at_step_cap(text_of(marker.text)))):
            yield marker.budget or "steps", marker
    for run in session.runs:
        if run.calls and len((last := run.turns[-1]).said) < _LONGEST_NOTICE and at_step_cap(last.text):
            yield "steps", last


def _incident(kind: BudgetKind, events: list[Event], case: Case) -> Incident:
    count, summary = len(events), _SUMMARIES[kind]
    if count > 1:
        summary += f" and {count:,} requests failed on it" if kind == "quota" else f" {times(count)}"
    incident = Incident(
        detector="budget",
        category="budget",
        kind=kind,
        run=case.session.run_of(events[0]),
        last_run=case.session.run_of(events[-1]),
        events=events,
        count=count,
        summary=summary,
    )
    if kind == "context":
        incident.severity = "critical" if count >= _CRITICAL_OVERFLOWS else None
        incident.causes = ["output-reservation"] if _is_mostly_reserved(events[0]) else []
    elif kind == "output-tokens" and all(map(_is_deliberate, events)):
        incident.severity = "info"
    elif kind == "output-tokens" and (call := _cut_call_that_ran(incident, case)):
        incident.typical, incident.causes = call, ["cut-call-ran"]
    return incident


def _is_mostly_reserved(overflow: Event) -> bool:
    """Whether the error says that the room set aside for the reply was larger than the prompt."""
    text = "" if isinstance(overflow, Call) else error_text(overflow)[:1000]
    sizes = next(filter(None, (re.search(pattern, text) for pattern in REQUESTED_TOKENS)), None)
    return sizes is not None and int(sizes["output"]) > int(sizes["input"])


def _is_deliberate(event: Event) -> bool:
    return (
        isinstance(event, Turn)
        and not event.calls
        and event.offer is not None
        and 0 < event.offer.max_output <= _DELIBERATE_CAP
    )


def _cut_call_that_ran(incident: Incident, case: Case) -> Call | None:
    """The limit cuts the last call of a message."""
    cut = [case.calls_of(turn) for turn in incident.events if isinstance(turn, Turn)]
    return next((calls[-1] for calls in cut if calls and verdict_on(calls[-1], case.session.harness) == "ok"), None)

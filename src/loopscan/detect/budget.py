"""Runs that met a limit on steps, calls, tokens, context, time or money. Each episode counts once."""

from collections.abc import Iterator

from loopscan.detect.ending import has_answer
from loopscan.detect.incident import Case, Incident, times
from loopscan.model.events import Event, Turn
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import text_of
from loopscan.model.wording import Topic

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
_CRITICAL_OVERFLOWS = 3
_DELIBERATE_CAP = 100
"""An output cap up to this size that cuts only text was meant to."""


def detect(case: Case) -> Iterator[Incident]:
    session = case.session
    for kind, events in _stops(case).items():
        episode: list[tuple[int, Event]] = []
        for event in sorted(events, key=lambda event: event.step):
            run = session.run_of(event)
            # A run that goes well ends an episode.
            if episode and any(
                has_answer(session.runs[index], session.harness) for index in range(episode[-1][0] + 1, run)
            ):
                yield _incident(kind, episode)
                episode = []
            # A harness often records one stop twice, in a marker and in the message beside it.
            if not (episode and event.step == episode[-1][1].step + 1 and type(event) is not type(episode[-1][1])):
                episode.append((run, event))
        yield _incident(kind, episode)


def _stops(case: Case) -> dict[BudgetKind, list[Event]]:
    session, harness = case.session, case.session.harness
    found: list[tuple[BudgetKind | None, Event]] = []
    for turn in case.cut:
        is_capped = turn.stop == "length"
        found.append(("output-tokens" if is_capped else harness.budget_in(turn.error), turn))
    for call in case.notices:
        if len(call.result) < 400:
            text = text_of(call.result)
            found += [(kind, call) for kind, topic in _RESULTS.items() if harness.says(topic).opens(text)]
    for marker in session.markers:
        if marker.kind == "error":
            found.append((harness.budget_in(text_of(marker.text)), marker))
        elif marker.budget or (marker.kind == "nudge" and harness.says("step-cap-notice").opens(text_of(marker.text))):
            found.append((marker.budget or "steps", marker))
    for run in session.runs:
        if (
            run.calls
            and 30 < len((last := run.turns[-1]).said) < 125
            and harness.says("step-cap-notice").opens(last.text)
        ):
            found.append(("steps", last))
    stops: dict[BudgetKind, list[Event]] = {}
    for kind, event in found:
        if kind:
            stops.setdefault(kind, []).append(event)
    return stops


def _is_deliberate(event: Event) -> bool:
    return (
        isinstance(event, Turn)
        and not event.calls
        and event.offer is not None
        and 0 < event.offer.max_output <= _DELIBERATE_CAP
    )


def _incident(kind: BudgetKind, episode: list[tuple[int, Event]]) -> Incident:
    events, count = [event for _, event in episode], len(episode)
    summary = _SUMMARIES[kind]
    if count > 1:
        summary += f" and {count:,} requests failed on it" if kind == "quota" else f" {times(count)}"
    incident = Incident(
        detector="budget",
        category="budget",
        kind=kind,
        run=episode[0][0],
        last_run=episode[-1][0],
        events=events,
        count=count,
        summary=summary,
    )
    if kind == "context" and count >= _CRITICAL_OVERFLOWS:
        incident.severity = "critical"
    elif kind == "output-tokens" and all(map(_is_deliberate, events)):
        incident.severity = "info"
    return incident

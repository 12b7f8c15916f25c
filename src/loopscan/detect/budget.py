"""Runs that met a limit on steps, calls, tokens, context, time or money. Each episode counts once."""

from collections.abc import Iterator

from loopscan import wording
from loopscan.detect.ending import has_answer
from loopscan.detect.incident import Case, Incident, times
from loopscan.events import BudgetKind, Event, Run, Turn
from loopscan.payloads import head_of, text_of

_SUMMARIES: dict[BudgetKind, str] = {
    "steps": "the run hit its step limit",
    "tool-calls": "the run hit its limit on tool calls",
    "output-tokens": "the model was cut off at its output limit",
    "context": "the context window overflowed",
    "time": "the run hit its time limit",
    "quota": "the quota or spending limit was used up",
}
_CRITICAL_OVERFLOWS = 3
_DELIBERATE_CAP = 100
"""An output cap up to this size that cuts only text was meant to."""


def detect(case: Case) -> Iterator[Incident]:
    episodes: dict[BudgetKind, list[tuple[int, Event]]] = {}
    for index, run in enumerate(case.session.runs):
        stops = _stops(run)
        for kind, event in stops:
            episodes.setdefault(kind, []).append((index, event))
        if episodes and has_answer(run):  # a run that goes well ends an episode
            for kind in sorted(episodes.keys() - {kind for kind, _ in stops}):
                yield _incident(kind, episodes.pop(kind), case)
    for kind, episode in episodes.items():
        yield _incident(kind, episode, case)


def _stops(run: Run) -> list[tuple[BudgetKind, Event]]:
    stops: list[tuple[BudgetKind, Event]] = []
    for turn in run.turns:
        if turn.stop == "length":
            stops.append(("output-tokens", turn))
        elif turn.error and (kind := wording.budget_in(turn.error[: wording.HEAD])):
            stops.append((kind, turn))
    for call in run.calls:
        if call.status != "ok" and not call.exit_code and len(call.result) < 400:
            head = head_of(call.result, 400)
            if any(hint in head for hint in wording.BUDGET_RESULT_HINTS):
                text = text_of(call.result)
                stops += [(kind, call) for kind, phrases in wording.BUDGET_RESULTS.items() if phrases.opens(text)]
    for marker in run.markers:
        kind = marker.budget
        if marker.kind == "error":
            kind = wording.budget_in(text_of(marker.text)[: wording.HEAD])
        elif marker.kind == "nudge" and wording.STEP_CAP_NOTICE.opens(text_of(marker.text)):
            kind = "steps"
        # A harness often records one stop twice, in a marker and in the message beside it.
        if kind and not any(kind == other and abs(event.step - marker.step) == 1 for other, event in stops[-50:]):
            stops.append((kind, marker))
    if run.calls and 30 < len((last := run.turns[-1]).text) < 120 and wording.STEP_CAP_NOTICE.opens(last.text):
        stops.append(("steps", last))
    if len(stops) > 1:
        stops.sort(key=lambda stop: stop[1].step)
    return stops


def _is_deliberate(event: Event) -> bool:
    return (
        isinstance(event, Turn)
        and not event.calls
        and event.offer is not None
        and 0 < event.offer.max_output <= _DELIBERATE_CAP
    )


def _incident(kind: BudgetKind, episode: list[tuple[int, Event]], case: Case) -> Incident:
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

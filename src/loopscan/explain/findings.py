"""Turns incidents into findings: severity, causes, waste, outcome, evidence, and which belong together."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable

from xxhash import xxh3_64_hexdigest

from loopscan.detect.activity import signature_of
from loopscan.detect.ending import outcome_of
from loopscan.detect.incident import Case, Incident
from loopscan.detect.registry import incidents_in, is_shown
from loopscan.detect.verdict import verdict_on
from loopscan.explain.causes import causes_of
from loopscan.explain.costs import add_up
from loopscan.explain.evidence import Quoter, evidence_for
from loopscan.explain.remedies import remedies_for
from loopscan.model.costs import Waste
from loopscan.model.events import Call, Event, Run, Session, Turn
from loopscan.model.findings import Finding, GuardReplay, Phase
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch, iso, storable
from loopscan.model.settings import Settings
from loopscan.redact.redactor import Redactor

_CRITICAL_CALLS = 10
_MOST_PHASES = 12
_MOST_RELATED = 20


ReplayGuards = Callable[[Session, list[Incident], Settings], list[list[GuardReplay]]]
"""For each incident, what each guard would have done."""


def examine(
    session: Session, settings: Settings, redactor: Redactor, replay: ReplayGuards | None = None
) -> list[tuple[Finding, Incident]]:
    """Without `replay`, no guard is recommended."""
    case = Case(session, settings)
    incidents = incidents_in(case)
    if not incidents:
        return []
    pairs = explained(incidents, case, redactor)
    if replay:
        for (finding, _), guards in zip(pairs, replay(session, [each for _, each in pairs], settings), strict=True):
            finding.guards = guards
    return pairs


def explained(
    incidents: list[Incident], case: Case, redactor: Redactor, stories: bool = True
) -> list[tuple[Finding, Incident]]:
    """Without `stories`, a finding has only what a roll-up adds up: no causes, outcome, phases or evidence."""
    session, settings = case.session, case.settings
    quoter = Quoter(redactor, session.source)
    pairs = [
        (_finding(incident, case, quoter, redactor), incident) for incident in incidents if is_shown(incident, settings)
    ]
    if stories:
        stops = _stops_by_run(incidents)
        finding_of = {id(incident): finding for finding, incident in pairs}
        for finding, incident in pairs:
            met = _stops_met(incident, stops)
            _tell_story(finding, incident, session, met, quoter)
            if incident.category != "budget":
                _relate(finding, [finding_of[id(stop)] for stop in met if id(stop) in finding_of])
    return pairs


def _stops_by_run(incidents: list[Incident]) -> dict[int, list[Incident]]:
    stops: dict[int, list[Incident]] = {}
    for incident in incidents:
        if incident.category == "budget":
            for run in range(incident.run, _last_run(incident) + 1):
                stops.setdefault(run, []).append(incident)
    return stops


def _relate(finding: Finding, stops: list[Finding]) -> None:
    for stop in stops:
        finding.related.append(stop.id)
        if len(stop.related) < _MOST_RELATED:
            stop.related.append(finding.id)


def _last_run(incident: Incident) -> int:
    return incident.run if incident.last_run is None else incident.last_run


def _calls_in(incident: Incident) -> list[Call]:
    """A result that reports a budget stop is not to blame for it."""
    return [] if incident.category == "budget" else incident.calls()


def _turn_step(event: Event) -> int:
    return event.turn.step if isinstance(event, Call) else event.step


def _stops_met(incident: Incident, stops: dict[int, list[Incident]]) -> list[Incident]:
    """The budget stops of the same run that came with or after the incident."""
    began = _turn_step(incident.events[0])
    return [stop for stop in stops.get(_last_run(incident), ()) if stop.events[-1].step >= began]


def _finding(incident: Incident, case: Case, quoter: Quoter, redactor: Redactor) -> Finding:
    session, first, last = case.session, incident.events[0], incident.events[-1]
    calls = _calls_in(incident)
    run = session.runs[incident.run]
    turn = first.turn if isinstance(first, Call) else first if isinstance(first, Turn) else None
    model = (turn.model if turn else "") or next((turn.model for turn in run.turns if turn.model), "")
    has_lines = first.origin.unit == "line"
    end = max(last.at, last.result_at) if isinstance(last, Call) else last.at
    what = f"{incident.detector} {incident.kind} {incident.tool}"
    # Not the line, which saving the file another way moves, and not the count, which grows in a live file.
    identity = f"{session.id} {what} {first.time or first.step} {first.step - run.step}"
    repeated = signature_of(calls[0]) if incident.kind == "repeat" else b""
    return Finding(
        id=xxh3_64_hexdigest(identity.encode(errors="replace")),
        session=redactor.name(session.id),
        source=storable(first.origin.source),
        detector=incident.detector,
        category=incident.category,
        kind=incident.kind,
        severity=incident.severity
        or ("critical" if _calls_involved(incident, calls) >= _CRITICAL_CALLS else "warning"),
        summary=redactor.name(incident.summary),
        tool=None if incident.tool is None else redactor.name(incident.tool),
        model=redactor.name(model) or None,
        count=incident.count,
        first_line=first.at if has_lines else None,
        last_line=(end if last.origin is first.origin else first.at) if has_lines else None,
        first_call=_number_of(calls[0], session) if calls else None,
        last_call=_number_of(calls[-1], session) if calls else None,
        confidence=incident.confidence,
        reasons=[redactor.name(reason) for reason in incident.reasons],
        locator=quoter.where(first.origin, first.at) + ("" if has_lines and end > first.at else f", step {first.step}"),
        started=iso(epoch(first.time)),
        side_effect=incident.duplicates > 0,
        duplicates=incident.duplicates,
        suggestion=incident.suggestion and redactor.name(incident.suggestion),
        nearest=[redactor.name(name) for name in incident.nearest],
        wasted=_waste(incident, case.settings, redactor),
        run=incident.run + 1,
        group=xxh3_64_hexdigest(what.encode() + repeated)[:8],
    )


def _number_of(call: Call, session: Session) -> int:
    return bisect_left(session.calls, call.step, key=lambda each: each.step) + 1


def _tell_story(finding: Finding, incident: Incident, session: Session, stops: list[Incident], quoter: Quoter) -> None:
    calls, runs = _calls_in(incident), session.runs[incident.run : _last_run(incident) + 1]
    last = runs[-1]
    finding.phases = _phases(calls, runs, quoter, session.harness)
    was_blocked = any(phase.name == "blocked" and phase.calls > 1 for phase in finding.phases)
    finding.causes = causes_of(incident, calls, runs, was_blocked, session.harness)
    finding.remedies = remedies_for(finding, session.harness)
    met_budget = any(not last.turns or stop.events[-1].step >= _turn_step(last.turns[-1]) for stop in stops)
    is_last_run = last is session.runs[-1]
    finding.outcome = incident.outcome or outcome_of(
        last, incident.events[-1].step, is_last_run, met_budget, session.harness
    )
    finding.evidence = evidence_for(incident, calls, session, quoter)


def _calls_involved(incident: Incident, calls: list[Call]) -> int:
    if incident.kind == "storm":
        return sum(event.calls for event in incident.events if isinstance(event, Turn))
    return incident.count if incident.category == "leaked-call" else len(calls)


def wasted_turns(incident: Incident) -> tuple[list[Turn], int]:
    """The model turns spent after the first occurrence, and the calls."""
    events = incident.events[1:] if incident.wasted is None else incident.wasted
    calls = [event for event in events if isinstance(event, Call)]
    turns = [event for event in events if isinstance(event, Turn)]
    if not calls:
        return turns, sum(turn.calls for turn in turns) if incident.kind == "storm" else 0
    # A turn that also did other work is charged only if it was mostly waste.
    share = Counter([call.turn.step for call in calls])
    return turns + [t for t in {c.turn.step: c.turn for c in calls}.values() if 2 * share[t.step] >= t.calls], len(
        calls
    )


def _waste(incident: Incident, settings: Settings, redactor: Redactor) -> Waste:
    turns, calls = wasted_turns(incident)
    waste = Waste(calls)
    add_up(waste, turns, settings, redactor)
    began, ended = epoch(incident.events[0].time), epoch(incident.events[-1].time)
    # Between two runs the agent may have been idle for days.
    if began and ended and (_last_run(incident) == incident.run or incident.kind == "storm"):
        waste.seconds = round(max(0.0, ended - began), 3)
    return waste


def _phases(calls: list[Call], runs: list[Run], quoter: Quoter, harness: Harness) -> list[Phase]:
    compactions = [marker.step for run in runs for marker in run.markers if marker.kind == "compaction"]
    if not compactions and all(call.status == "ok" or call.exit_code for call in calls):
        return []
    phases: list[Phase] = []
    previous: Call | None = None
    is_blocked = False
    for call in calls:
        if previous is None or call.result != previous.result:
            is_blocked = call.status != "ok" and verdict_on(call, harness) == "blocked"
        earlier = previous.step if previous and compactions else call.step
        is_compacted = bisect_left(compactions, earlier) < bisect_left(compactions, call.step)
        if not phases or (
            len(phases) < _MOST_PHASES and (is_compacted or is_blocked != (phases[-1].name == "blocked"))
        ):
            name = "blocked" if is_blocked else "after-compaction" if is_compacted else "repeating"
            phases.append(Phase(name, 0, quoter.where(call.origin, call.at)))  # type: ignore[arg-type]
        phases[-1].calls += 1
        previous = call
    return phases if len(phases) > 1 else []

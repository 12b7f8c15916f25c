"""Turns incidents into findings: severity, causes, waste, outcome, evidence, and which belong together."""

from collections.abc import Callable, Iterator

from loopscan.detect.incident import Case, Incident
from loopscan.detect.registry import incidents_in, is_shown
from loopscan.explain.causes import causes_of
from loopscan.explain.costs import Meter
from loopscan.explain.evidence import Quoter, evidence_for, typical_of
from loopscan.explain.identity import group_of, ids_of
from loopscan.explain.outcome import outcome_of
from loopscan.explain.phases import phases_of
from loopscan.explain.remedies import advise
from loopscan.explain.runs import ends_of_runs, run_numbers
from loopscan.explain.waste import charged_calls, charged_turns, share_out, wasted_seconds
from loopscan.model.costs import Waste
from loopscan.model.events import Call, Event, Session, Turn
from loopscan.model.findings import Finding, GuardReplay, Severity
from loopscan.model.payloads import epoch, iso, storable, text_of
from loopscan.model.settings import Settings
from loopscan.redact.redactor import Redactor

_CRITICAL_CALLS = 10
_MOST_RELATED = 20

ReplayGuards = Callable[[Session, list[Incident], Settings], list[list[GuardReplay]]]
"""For each incident, what each guard would have done."""


def examine(
    session: Session, settings: Settings, redactor: Redactor, replay: ReplayGuards | None = None
) -> list[tuple[Finding, Incident]]:
    """Without `replay`, no guard is recommended."""
    case = Case(session, settings)
    return explained(incidents_in(case), case, redactor, replay=replay)


def outlined(incidents: list[Incident], case: Case, redactor: Redactor) -> list[Finding]:
    """What happened where and at what cost, which is all that an audit's tables show."""
    if not incidents:
        return []
    return [finding for finding in _Explainer(incidents, case, redactor).outlines() if is_shown(finding, case.settings)]


def explained(
    incidents: list[Incident], case: Case, redactor: Redactor, replay: ReplayGuards | None = None
) -> list[tuple[Finding, Incident]]:
    """Hidden incidents are explained too, so that hiding one changes nothing in the others."""
    if not incidents:
        return []
    session, settings = case.session, case.settings
    # A person who hands over a password says what it is, and the call that then uses it may not.
    asked = sorted({0, *(run for each in incidents for run in (max(each.run - 1, 0), each.run))})
    redactor.begin_session(text_of(run.prompt) for index in asked for run in session.runs[index : index + 1])
    explainer, stops = _Explainer(incidents, case, redactor), _stops_met(incidents)
    findings = [
        explainer.completed(finding, incident, [incidents[place] for place in met])
        for finding, incident, met in zip(explainer.outlines(), incidents, stops, strict=True)
    ]
    if replay:
        for finding, guards in zip(findings, replay(session, incidents, settings), strict=True):
            finding.guards = guards
    advise(findings, incidents, stops, session.harness)
    shown = [place for place, incident in enumerate(incidents) if is_shown(incident, settings)]
    for place in shown:
        if _leads_to_stops(incidents[place]):
            _relate(findings[place], [findings[stop] for stop in stops[place] if is_shown(incidents[stop], settings)])
    return [(findings[place], incidents[place]) for place in shown]


def _stops_met(incidents: list[Incident]) -> list[list[int]]:
    """For each incident, the places of the budget stops in its last run that came with or after it."""
    by_run: dict[int, list[int]] = {}
    for place, incident in enumerate(incidents):
        for run in incident.runs if incident.category == "budget" else ():
            by_run.setdefault(run, []).append(place)
    return [
        [stop for stop in by_run.get(incident.runs[-1], ()) if incidents[stop].events[-1].step >= _began(incident)]
        for incident in incidents
    ]


def _leads_to_stops(incident: Incident) -> bool:
    return incident.category not in ("budget", "provider-error") and incident.severity != "info"


def _relate(finding: Finding, stops: list[Finding]) -> None:
    for stop in stops:
        finding.related.append(stop.id)
        if len(stop.related) < _MOST_RELATED:
            stop.related.append(finding.id)


def _began(incident: Incident) -> int:
    first = incident.events[0]
    return first.turn.step if isinstance(first, Call) else first.step


class _Explainer:
    def __init__(self, incidents: list[Incident], case: Case, redactor: Redactor) -> None:
        share_out(incidents, case)
        self._incidents, self._case, self._session, self._name = incidents, case, case.session, redactor.name
        self._quoter = Quoter(redactor, case.session.source)
        self._meter = Meter(case.session, case.settings, redactor)
        self._run_numbers = run_numbers(case.session, case.triggers)
        self._ends = ends_of_runs(case.session, self._run_numbers)
        self._compactions = [marker.step for marker in case.session.markers if marker.kind == "compaction"]

    def outlines(self) -> Iterator[Finding]:
        return map(self._outline, ids_of(self._incidents, self._session), self._incidents, strict=True)

    def completed(self, finding: Finding, incident: Incident, stops: list[Incident]) -> Finding:
        session, calls = self._session, _blamed_calls(incident)
        typical = typical_of(incident, session.harness)
        finding.causes = causes_of(incident, calls, typical, self._compactions, self._case)
        finding.outcome = incident.outcome or outcome_of(incident, stops, self._case)
        finding.phases = phases_of(calls, self._compactions, self._quoter, session.harness)
        finding.evidence = evidence_for(incident, calls, typical, session, self._quoter)
        return finding

    def _outline(self, id: str, incident: Incident) -> Finding:
        session, name, quoter = self._session, self._name, self._quoter
        first, last = incident.events[0], incident.events[-1]
        calls = _blamed_calls(incident)
        has_lines = first.origin.unit == "line"
        end = max(last.at, last.result_at) if isinstance(last, Call) else last.at
        first_call = session.calls_before(calls[0]) + 1 if calls else None
        step = f", step {first_call}" if first_call and not (has_lines and end > first.at) else ""
        return Finding(
            id=id,
            session=name(session.id),
            source=storable(first.origin.source),
            detector=incident.detector,
            category=incident.category,
            kind=incident.kind,
            severity=_severity(incident, calls),
            summary=name(incident.summary),
            tool=None if incident.tool is None else name(incident.tool),
            model=self._model(first, incident.run) or None,
            count=incident.count,
            first_line=first.at if has_lines else None,
            last_line=(end if last.origin is first.origin else first.at) if has_lines else None,
            first_call=first_call,
            last_call=session.calls_before(calls[-1]) + 1 if calls else None,
            locator=quoter.where(first.origin, first.at) + step,
            started=iso(epoch(first.time)),
            side_effect=incident.duplicates > 0,
            duplicates=incident.duplicates,
            suggestion=incident.suggestion and name(incident.suggestion),
            nearest=[name(tool) for tool in incident.nearest],
            confidence=incident.confidence,
            reasons=[name(reason) for reason in incident.reasons],
            wasted=self._waste(incident),
            run=self._run_numbers[incident.run],
            group=group_of(incident, typical_of(incident, session.harness), session),
        )

    def _waste(self, incident: Incident) -> Waste:
        run = self._ends.get(self._run_numbers[incident.run])
        waste = self._meter.waste(charged_turns(incident), charged_calls(incident), run, incident.category == "loop")
        waste.seconds = wasted_seconds(incident)
        return waste

    def _model(self, event: Event, run: int) -> str:
        turns = self._session.runs[run].turns
        turn = event.turn if isinstance(event, Call) else event if isinstance(event, Turn) else next(iter(turns), None)
        return self._meter.model_of(turn) if turn else ""


def _blamed_calls(incident: Incident) -> list[Call]:
    """A result that reports a budget stop is not to blame for it."""
    return [] if incident.category == "budget" else incident.calls()


def _severity(incident: Incident, calls: list[Call]) -> Severity:
    """A turn that only talks costs as much as one that makes a call."""
    if incident.severity:
        return incident.severity
    if incident.kind == "storm":
        size = sum(event.calls for event in incident.events if isinstance(event, Turn))
    elif incident.kind in ("text", "leaked-call"):
        size = len(incident.events)
    else:
        size = 0 if incident.category == "silent-exit" else len(calls)
    return "critical" if size >= _CRITICAL_CALLS else "warning"

"""Chooses what to change. A remedy is offered only where the evidence says that it applies."""

from collections.abc import Iterator, Mapping
from typing import Any

from loopscan.detect.incident import Incident
from loopscan.detect.unknown_tool import listed_in_error
from loopscan.explain.advice import CAUSES, GENERAL
from loopscan.explain.evidence import typical_of
from loopscan.model.events import Call
from loopscan.model.findings import Finding
from loopscan.model.harness import Harness
from loopscan.model.payloads import text_of

_CAPS = "steps", "tool-calls"
_WHOLE_CAUSES = {
    *("forced-tool-choice", "output-cap", "output-reservation", "missing-target", "approval-pending", "rate-limit"),
    *("one-message", "search-round-cap", "sent-back", "promises-only", "agents-circling"),
    *("in-reasoning", "hook-stop", "ends-on-result", "invalid-arguments"),
}
"""Each accounts for its incident, so that the usual remedy for that kind of incident would miss the point."""


def advise(findings: list[Finding], incidents: list[Incident], stops: list[list[int]], harness: Harness) -> None:
    """Fills in the remedies. `stops` has, for each finding, the places of the budget stops that it met."""
    for finding, incident, met in zip(findings, incidents, stops, strict=True):
        finding.remedies = list(_own(finding, incident, harness))
        if _is_runaway(finding):
            finding.remedies += _bounds(finding, [findings[stop] for stop in met], harness)
    for finding, met in zip(findings, stops, strict=True):
        if finding.category not in ("budget", "provider-error") and finding.severity != "info":
            for stop in (findings[place] for place in met):
                if _ran_into(finding, stop):
                    stop.remedies = [GENERAL["after-loop"]]
                elif stop.kind in ("context", "quota"):
                    finding.remedies += stop.remedies
        finding.remedies = list(dict.fromkeys(finding.remedies))


def observed(finding: Finding) -> list[str]:
    return [CAUSES[cause][0] for cause in finding.causes]


def _own(finding: Finding, incident: Incident, harness: Harness) -> Iterator[str]:
    if finding.category == "provider-error" and finding.severity == "info":
        return
    typical = typical_of(incident, harness)
    error = text_of(typical.result) if isinstance(typical, Call) else ""
    if finding.side_effect:
        yield GENERAL["side-effect"]
    for cause in finding.causes:
        yield from _for_cause(cause, finding, error, harness)
    if finding.side_effect or not _WHOLE_CAUSES.isdisjoint(finding.causes):
        return
    if finding.kind == "invented" and error and not listed_in_error(typical, harness):
        yield GENERAL["list-tools"]
    if finding.kind == "context" and finding.run == 1 and not finding.evidence.filled_context:
        yield GENERAL["first-request"]
    else:
        yield _worded(finding.kind, GENERAL.get(finding.kind, GENERAL["loop"]), harness)


def _for_cause(cause: str, finding: Finding, error: str, harness: Harness) -> Iterator[str]:
    general = CAUSES[cause][1]
    if cause == "invalid-arguments":
        if "output-cap" not in finding.causes:  # then the limit cut the arguments off
            yield GENERAL["named-argument"] if harness.says("names-argument").within(error) else general
    elif cause == "output-cap":
        yield _worded("output-tokens", general, harness)
    elif cause == "rate-limit":  # a tool's limit, where the harness's advice is about the provider's
        yield general
    elif cause != "compaction" or finding.category == "loop":
        yield _worded(cause, general, harness)


def _bounds(finding: Finding, stops: list[Finding], harness: Harness) -> Iterator[str]:
    """The guards that would have stopped it, and a cap for a long loop that nothing stopped."""
    if "guard-ignored" in finding.causes or finding.outcome == "blocked":
        guards = [guard for guard in finding.guards if guard.guard != "harness"]  # that one is on already
    else:
        guards = finding.guards
    setups = [guard.setup or harness.remedies.get("guard", "") for guard in guards if guard.stops]
    # The guards that are not replayed all stop a long run of equal calls.
    is_unreplayed = bool(finding.guards) and all(guard.guard != "harness" for guard in finding.guards)
    if is_unreplayed and (finding.kind, finding.severity) == ("repeat", "critical") and finding.outcome != "blocked":
        setups.append(harness.remedies.get("guard", ""))
    yield from filter(None, setups)
    was_bounded = finding.outcome == "blocked" or any(stop.kind in _CAPS for stop in stops)
    is_in_turns = finding.first_call is not None and "one-message" not in finding.causes
    if finding.severity == "critical" and is_in_turns and not was_bounded and not finding.side_effect:
        yield _worded("cap", GENERAL["cap"], harness)


def _is_runaway(finding: Finding) -> bool:
    return finding.category in ("loop", "unknown-tool") and finding.count > 1 and finding.severity != "info"


def _ran_into(finding: Finding, stop: Finding) -> bool:
    if not _is_runaway(finding):
        return False
    if stop.kind == "output-tokens":
        return finding.kind == "text" or "one-message" in finding.causes
    return stop.kind in (*_CAPS, "time") and finding.outcome == "budget"


def _worded(topic: str, general: str, harness: Harness) -> str:
    own: Mapping[Any, str] = harness.remedies
    return own.get(topic, general)

"""The detectors, in the order in which they may claim calls: the more specific explanation comes first."""

from difflib import get_close_matches

from loopscan.detect import (
    budget,
    leaked_call,
    opaque_search,
    provider_error,
    repeated_replies,
    repeated_text,
    silent_exit,
    storm,
    unknown_tool,
)
from loopscan.detect.errors import BUDGET_KINDS, PROVIDER_KINDS
from loopscan.detect.incident import Case, Detector, Incident
from loopscan.detect.loops import incidents as tool_loops
from loopscan.errors import LoopscanError
from loopscan.model.findings import Category, Finding
from loopscan.model.settings import Settings

DETECTORS: tuple[Detector, ...] = (
    unknown_tool.detect,
    leaked_call.detect,
    opaque_search.detect,
    tool_loops.detect,
    repeated_replies.detect,
    repeated_text.detect,
    storm.detect,
    silent_exit.detect,
    budget.detect,
    provider_error.detect,
)
# Each name under which an incident is reported, with its category and kinds.
_REPORTS: dict[str, tuple[Category, tuple[str, ...]]] = {
    "repeat": ("loop", ("repeat",)),
    "cycle": ("loop", ("cycle",)),
    "no-progress": ("loop", ("no-progress",)),
    "side-effect": ("loop", ("repeat",)),
    "busy-wait": ("loop", ("busy-wait",)),
    "text": ("loop", ("text",)),
    "storm": ("loop", ("storm",)),
    "unknown-tool": ("unknown-tool", ("invented", "mangled", "unavailable")),
    "budget": ("budget", BUDGET_KINDS),
    "provider-error": ("provider-error", PROVIDER_KINDS),
    "leaked-call": ("leaked-call", ("leaked-call",)),
    "silent-exit": ("silent-exit", ("silent-exit",)),
}
NAMES = tuple(_REPORTS)


def enabled(settings: Settings) -> list[str]:
    """The detectors that may report anything. Refuses a name in `select` or `ignore` that means nothing."""
    reports = [(name, category, kind) for name, (category, kinds) in _REPORTS.items() for kind in kinds]
    known = {name for report in reports for name in _names_for(*report)}
    for name in sorted({*settings.select, *settings.ignore} - known):
        close = [each for each in sorted(known) if each.endswith(f"/{name}")] or get_close_matches(name, known, 1)
        hint = f"Did you mean '{close[0]}'?" if close else f"Choose from: loop, {', '.join(NAMES)}."
        raise LoopscanError(f"There is no detector '{name}'. {hint}")
    return list(dict.fromkeys(report[0] for report in reports if _is_chosen(_names_for(*report), settings)))


def is_shown(incident: Incident | Finding, settings: Settings) -> bool:
    return _is_chosen(_names_for(incident.detector, incident.category, incident.kind), settings)


def _names_for(detector: str, category: str, kind: str) -> set[str]:
    return {detector, category, f"{category}/{kind}"}


def _is_chosen(names: set[str], settings: Settings) -> bool:
    return not (settings.select and names.isdisjoint(settings.select)) and names.isdisjoint(settings.ignore)


def incidents_in(case: Case) -> list[Incident]:
    """Hidden detectors run too, so that hiding one does not change what the others say."""
    incidents = []
    for detector in DETECTORS:
        for incident in detector(case):
            incidents.append(incident)
            if incident.severity != "info":
                case.claimed.update([event.step for event in incident.events])
    return sorted(incidents, key=lambda incident: incident.events[0].step)

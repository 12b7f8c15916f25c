"""The detectors, in the order in which they may claim calls: the more specific explanation comes first."""

from difflib import get_close_matches

from loopscan.detect import (
    budget,
    leaked_call,
    opaque_search,
    provider_error,
    silent_exit,
    storm,
    text,
    unknown_tool,
)
from loopscan.detect.incident import Case, Detector, Incident
from loopscan.detect.loops import incidents as tool_loops
from loopscan.errors import LoopscanError
from loopscan.model.settings import Settings

# Each with the names under which it reports, which `--select` and `--ignore` take.
DETECTORS: tuple[tuple[Detector, tuple[str, ...]], ...] = (
    (unknown_tool.detect, ("unknown-tool",)),
    (leaked_call.detect, ("leaked-call",)),
    (opaque_search.detect, ("no-progress", "budget")),
    (tool_loops.detect, ("repeat", "cycle", "no-progress", "side-effect", "busy-wait")),
    (text.detect, ("text",)),
    (storm.detect, ("storm",)),
    (silent_exit.detect, ("silent-exit",)),
    (budget.detect, ("budget",)),
    (provider_error.detect, ("provider-error",)),
)
NAMES = tuple(dict.fromkeys(name for _, names in DETECTORS for name in names))
_NOT_LOOPS = ("unknown-tool", "leaked-call", "silent-exit", "budget", "provider-error")


def enabled(settings: Settings) -> list[str]:
    def expanded(names: tuple[str, ...]) -> set[str]:
        for name in set(names) - {"loop", *NAMES}:
            close = get_close_matches(name, NAMES, 1)
            hint = f"Did you mean '{close[0]}'?" if close else f"Choose from: loop, {', '.join(NAMES)}."
            raise LoopscanError(f"There is no detector '{name}'. {hint}")
        return {*names, *(name for name in NAMES if "loop" in names and name not in _NOT_LOOPS)}

    chosen = expanded(settings.select or NAMES) - expanded(settings.ignore)
    return [name for name in NAMES if name in chosen]


def incidents_in(case: Case) -> list[Incident]:
    """All detectors always run, so that hiding one does not change what the others say."""
    incidents = []
    for detector, _ in DETECTORS:
        for incident in detector(case):
            incidents.append(incident)
            if incident.severity != "info":
                case.claimed.update([event.step for event in incident.events])
    return sorted(incidents, key=lambda incident: incident.events[0].step)

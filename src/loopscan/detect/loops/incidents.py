"""The tool loops of a session."""

from loopscan.detect import busy_wait, no_progress, repeat, side_effect
from loopscan.detect.incident import Case, Incident
from loopscan.detect.joining import joined
from loopscan.detect.loops.case import LoopCase


def detect(case: Case) -> list[Incident]:
    own, incidents = LoopCase(case), []
    for detector in side_effect.detect, no_progress.detect, repeat.detect, busy_wait.detect:
        for incident in detector(own):
            incidents.append(incident)
            case.claimed.update([event.step for event in incident.events])
    return joined(sorted(incidents, key=lambda incident: incident.events[0].step), own)

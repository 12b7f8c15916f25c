"""The tool loops of a whole session."""

from loopscan.detect.incident import Case, Incident
from loopscan.detect.loops.episodes import EpisodeTracker, events_in
from loopscan.detect.loops.naming import incident_of
from loopscan.model.events import Call


def detect(case: Case) -> list[Incident]:
    session = case.session
    if len(session.calls) < 2:
        return []
    tracker = EpisodeTracker(session.harness, case.settings)
    for event in events_in(case):
        if not (isinstance(event, Call) and event.step in case.claimed):
            tracker.feed(event)
    return [incident_of(episode, tracker, session) for episode in tracker.episodes()]

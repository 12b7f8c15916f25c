"""Which turns and calls each incident is charged for."""

from collections import Counter

from loopscan.detect.incident import Case, Incident
from loopscan.model.events import Call, Event, Turn
from loopscan.model.payloads import epoch


def share_out(incidents: list[Incident], case: Case) -> None:
    """Charges each turn and call to one incident at most: the one that explains it best."""
    paid: set[int] = set()
    for incident in sorted(incidents, key=lambda each: (each.category == "budget", each.kind == "storm")):
        turns, calls = _wasted(incident, case)
        wasted: list[Turn | Call] = [*turns, *calls]
        incident.charged = [event for event in wasted if event.step not in paid]
        paid.update(event.step for event in incident.charged)


def charged_turns(incident: Incident) -> list[Turn]:
    return [event for event in incident.charged if isinstance(event, Turn)]


def charged_calls(incident: Incident) -> list[Call]:
    return [event for event in incident.charged if isinstance(event, Call)]


def wasted_seconds(incident: Incident) -> float | None:
    began, ended = epoch(incident.events[0].time), epoch(incident.events[-1].time)
    # Between two prompts of a person or a schedule, the agent may have been idle for days.
    is_unbroken = len(incident.runs) == 1 or incident.kind == "storm" or "sent-back" in incident.causes
    if began and ended and is_unbroken and incident.severity != "info":
        return round(max(0.0, ended - began), 3)
    return None


def _wasted(incident: Incident, case: Case) -> tuple[list[Turn], list[Call]]:
    """What was spent after the first occurrence."""
    if incident.severity == "info":
        return [], []
    events: list[Event] = list(incident.events[1:] if incident.wasted is None else incident.wasted)
    turns = {event.step: event for event in events if isinstance(event, Turn)}
    if incident.kind == "storm":
        return list(turns.values()), [call for turn in turns.values() for call in case.calls_of(turn)]
    calls = [event for event in events if isinstance(event, Call)]
    # A turn that also did other work is charged only if it was mostly waste.
    share = Counter(call.turn.step for call in calls)
    turns |= {call.turn.step: call.turn for call in calls if 2 * share[call.turn.step] >= call.turn.calls}
    return list(turns.values()), calls

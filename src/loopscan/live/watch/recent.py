"""The end of a long session, which can be examined in the same short time however long the session has grown."""

from bisect import bisect_left
from operator import attrgetter
from typing import TypeVar

from msgspec.structs import replace

from loopscan.model.events import Event, Run, Session

E = TypeVar("E", bound=Event | Run)


def since(session: Session, step: int) -> Session:
    """The same session without the events before this step. A run that began earlier keeps its prompt."""

    def later(events: list[E]) -> list[E]:
        return events[bisect_left(events, step, key=attrgetter("step")) :]

    runs = session.runs[max(0, len(session.runs) - len(later(session.runs)) - 1) :]
    runs[0] = replace(runs[0], turns=later(runs[0].turns), calls=later(runs[0].calls), markers=later(runs[0].markers))
    turns, calls, markers = later(session.turns), later(session.calls), later(session.markers)
    return replace(session, runs=runs, turns=turns, calls=calls, markers=markers)

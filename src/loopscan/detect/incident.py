"""What detectors are given and what they return."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from loopscan.detect.activity import Activity, repeated_calls
from loopscan.events import Call, Event, Session
from loopscan.findings import Category, Outcome
from loopscan.settings import Settings

E = TypeVar("E", bound=Event)


class Incident(Struct, kw_only=True):
    detector: str
    category: Category
    kind: str
    run: int
    """The index of the run in which it began."""
    last_run: int | None = None
    events: Sequence[Event]
    count: int
    summary: str
    """Our own words, numbers and tool names only: strict redaction leaves it whole."""
    tool: str | None = None
    wasted: Sequence[Event] | None = None
    """By default, all events but the first."""
    severity: Literal["info", "critical"] | None = None
    outcome: Outcome | None = None
    duplicates: int = 0
    """Side effects beyond the first."""
    suggestion: str | None = None
    nearest: list[str] = []
    causes: list[str] = []

    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]


class Case:
    """One session under examination."""

    __slots__ = ("_activities", "claimed", "repeating", "session", "settings")

    def __init__(self, session: Session, settings: Settings) -> None:
        self.session = session
        self.settings = settings
        self.claimed: set[int] = set()
        """The steps of events that an earlier detector reported. No two findings claim the same call."""
        self.repeating = [
            (index, Activity(run, groups, settings))
            for index, run in enumerate(session.runs)
            if len(run.calls) > 1 and (groups := repeated_calls(run.calls))
        ]
        """The runs in which some call was made twice, by index."""
        self._activities = dict(self.repeating)

    def activity(self, run: int) -> Activity:
        if run not in self._activities:
            self._activities[run] = Activity(self.session.runs[run], [], self.settings)
        return self._activities[run]

    def by_run(self, events: Iterable[E]) -> dict[int, list[E]]:
        grouped: dict[int, list[E]] = {}
        for event in events:
            grouped.setdefault(self.session.run_of(event), []).append(event)
        return grouped


Detector = Callable[[Case], Iterable[Incident]]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"

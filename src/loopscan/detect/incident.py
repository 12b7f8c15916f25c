"""What detectors are given and what they return."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal

from msgspec import Struct

from loopscan.detect.activity import Activity, worth_comparing
from loopscan.events import Call, Event, Session
from loopscan.findings import Category, Outcome
from loopscan.settings import Settings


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

    __slots__ = ("_activities", "claimed", "session", "settings")

    def __init__(self, session: Session, settings: Settings) -> None:
        self.session = session
        self.settings = settings
        self.claimed: set[int] = set()
        """The steps of events that an earlier detector reported. No two findings claim the same call."""
        self._activities: list[tuple[int, Activity]] | None = None

    def activities(self) -> list[tuple[int, Activity]]:
        """The runs in which something may repeat, by index. Most runs are ruled out here without decoding anything."""
        if self._activities is None:
            self._activities = [
                (index, Activity(run, suspects, self.settings))
                for index, run in enumerate(self.session.runs)
                if len(run.calls) > 1 and (suspects := worth_comparing(run.calls)) is not None
            ]
        return self._activities


Detector = Callable[[Case], Iterable[Incident]]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"

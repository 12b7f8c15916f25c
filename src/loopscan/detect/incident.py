"""What detectors are given and what they return."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from loopscan.detect.activity import Activity, repeated_calls
from loopscan.events import Call, Event, Session
from loopscan.findings import Category, Outcome
from loopscan.payloads import Payload
from loopscan.settings import Settings
from loopscan.wording import NOTICE_HINT

E = TypeVar("E", bound=Event)
_MAY_BE_REFUSED = frozenset({"error", "answered"})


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

    __slots__ = ("_activities", "claimed", "notices", "repeating", "session", "settings")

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
        self.notices = [
            call
            for call in session.calls
            # One harness answers a bad name through a tool called "invalid", which succeeds.
            if (call.status in _MAY_BE_REFUSED or call.name == "invalid")
            and not call.exit_code
            and _has_hint(call.result)
        ]
        """The calls whose result may be the harness speaking, not the tool."""

    def activity(self, run: int) -> Activity:
        if run not in self._activities:
            self._activities[run] = Activity(self.session.runs[run], [], self.settings)
        return self._activities[run]

    def by_run(self, events: Iterable[E]) -> dict[int, list[E]]:
        grouped: dict[int, list[E]] = {}
        for event in events:
            grouped.setdefault(self.session.run_of(event), []).append(event)
        return grouped


def _has_hint(result: Payload) -> bool:
    return NOTICE_HINT.search(result[:200].encode() if isinstance(result, str) else result, 0, 200) is not None


Detector = Callable[[Case], Iterable[Incident]]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"

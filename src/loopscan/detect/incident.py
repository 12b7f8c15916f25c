"""What detectors are given and what they return."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from msgspec import Struct

from loopscan.model.events import Call, Event, Session, Turn
from loopscan.model.findings import Category, Outcome
from loopscan.model.settings import Settings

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
    confidence: float | None = None
    reasons: list[str] = []
    """The evidence in our own words, under the same rule as `summary`."""
    typical: Call | None = None
    """The call whose result drove the incident, which is the one to quote."""

    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]


class Case:
    """One session under examination, sifted once for what the detectors start from. Most lists are empty."""

    __slots__ = (
        "claimed",
        "cut",
        "notices",
        "replies",
        "session",
        "settings",
        "unsure",
    )

    def __init__(self, session: Session, settings: Settings) -> None:
        self.session = session
        self.settings = settings
        self.claimed: set[int] = set()
        """The steps of events that an earlier detector reported. No two findings claim the same call."""
        self.replies: list[Turn] = []
        """The turns with no call."""
        self.cut: list[Turn] = []
        """The turns that ended on an error or the output limit."""
        self.unsure: list[Call] = []
        """The calls that are not known to have worked."""
        self.notices: list[Call] = []
        """Those of them whose result may be the harness speaking, not the tool."""
        for turn in session.turns:
            if not turn.calls:
                self.replies.append(turn)
            if turn.error or turn.stop == "length":
                self.cut.append(turn)
        for call in session.calls:
            # One harness answers a bad name through a tool called "invalid", which succeeds.
            if call.status != "ok" or call.name == "invalid":
                self.unsure.append(call)
                if _may_be_notice(call):
                    self.notices.append(call)

    def by_run(self, events: Iterable[E]) -> dict[int, list[E]]:
        grouped: dict[int, list[E]] = {}
        for event in events:
            grouped.setdefault(self.session.run_of(event), []).append(event)
        return grouped


def _may_be_notice(call: Call) -> bool:
    return not call.exit_code and (call.status in _MAY_BE_REFUSED or call.name == "invalid")


Detector = Callable[[Case], Iterable[Incident]]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"

"""What detectors are given and what they return."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Literal

from msgspec import Struct

from loopscan.detect.ending import Ending, ending_of
from loopscan.detect.errors import ErrorKind, errors_in
from loopscan.detect.triggers import tasks_of, trigger_of
from loopscan.model.events import Call, Event, Marker, Session, Trigger, Turn
from loopscan.model.findings import Category, Outcome
from loopscan.model.settings import Settings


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
    typical: Event | None = None
    """The event that drove the incident, which is the one to quote."""
    charged: list[Turn | Call] = []
    """The wasted turns and calls that no other incident pays for. `explain.waste` fills it in."""

    @property
    def runs(self) -> range:
        return range(self.run, (self.run if self.last_run is None else self.last_run) + 1)

    def calls(self) -> list[Call]:
        return [event for event in self.events if isinstance(event, Call)]


class Case:
    """One session under examination, with what several detectors need worked out once."""

    def __init__(self, session: Session, settings: Settings) -> None:
        self.session = session
        self.settings = settings
        self.claimed: set[int] = set()
        """The steps of events that an earlier detector reported. No two findings claim the same call."""
        self.replies = [turn for turn in session.turns if not turn.calls]
        """The turns with no call."""
        self.errors: list[tuple[ErrorKind | None, Turn | Marker]] = errors_in(session)
        """The failed requests and the harness's own errors, in order."""
        # One harness answers a bad name through a tool called "invalid", which succeeds.
        self.unconfirmed = [call for call in session.calls if call.status != "ok" or call.name == "invalid"]
        """The calls that are not known to have worked."""
        self.possible_refusals = [call for call in self.unconfirmed if _may_be_refusal(call)]
        """Those of them whose result may come from the harness, not the tool."""
        self._endings: dict[int, Ending] = {}

    @cached_property
    def triggers(self) -> list[Trigger]:
        """For each run, who or what began it."""
        return [trigger_of(run, self.session.harness) for run in self.session.runs]

    @cached_property
    def tasks(self) -> list[range]:
        """For each run, the runs that work on the same prompt."""
        return tasks_of(self.session.runs, self.triggers)

    def ending(self, run: int) -> Ending:
        if run not in self._endings:
            self._endings[run] = ending_of(self.session.runs[run], self.session.harness)
        return self._endings[run]

    def calls_of(self, turn: Turn) -> list[Call]:
        first = bisect_right(self.session.calls, turn.step, key=lambda call: call.step)
        return self.session.calls[first : first + turn.calls]


def _may_be_refusal(call: Call) -> bool:
    return not call.exit_code and (call.status in ("error", "answered") or call.name == "invalid")


Detector = Callable[[Case], Iterable[Incident]]


def times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count) or f"{count:,} times"

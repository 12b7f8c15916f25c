"""What happened in a session, in no vendor's terms. Readers write these records and detectors read them.

`report/event_rows.py` lays them out as a frame. They hold no cycles, so the collector can skip them.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Raw, Struct
from msgspec.structs import replace

from loopscan.model.harness import UNKNOWN, BudgetKind, Harness
from loopscan.model.payloads import NOTHING, Buffer, Payload, Stamp, parsed, text_of, value_of

Stop = Literal["end", "tools", "length", "error", "aborted"]
Status = Literal[
    "unanswered",  # the log holds no result
    "answered",  # a result, in a format that has no error flag
    "ok",
    "error",
    "running",  # the call started or polled a job that is still alive
    "blocked",  # a loop guard refused it
    "skipped",  # asked for, never run
]
Trigger = Literal[
    "person",
    "schedule",  # a heartbeat, a cron job or a system event: a fresh task, which may need no answer
    "continuation",  # the harness sent the agent back to the same task: a Stop hook, a goal, a retry, a fallback
    "agent",  # a message from another agent or session
]
MarkerKind = Literal[
    "nudge",  # a message in mid-run, from a person or a framework
    "compaction",
    "delivery",  # an answer left the harness by another way than a final message
    "error",  # the harness's or provider's own error text
    "abort",
    "guard-stop",
    "hook-stop",  # a hook ended the run
    "budget",
]


class Origin(Struct, frozen=True, gc=False):
    """A source, and what an event's `at` counts in it."""

    source: str
    unit: Literal["line", "item", "seq"] = "line"


class Offer(Struct, frozen=True, gc=False):
    """What a request allowed the model to do."""

    names: frozenset[str] = frozenset()
    complete: bool = False
    """A name that is not in `names` was certainly not on offer."""
    inherited: bool = False
    """Declared for a later request than this turn's, so it may have been different then."""
    forced: str | None = None
    max_output: int = 0
    server_loop: bool = False
    """The server runs the tools, so the client expects a finished answer."""

    def renamed(self, name: Callable[[str], str]) -> Offer:
        """In a fixed order, as `name` may number what it masks."""
        return replace(self, names=frozenset(map(name, sorted(self.names))), forced=self.forced and name(self.forced))


class Usage(Struct, gc=False):
    """Tokens of one model response. Logs write zero for "not measured", so zero means unknown."""

    input: int = 0
    """The whole prompt, cached parts included."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0.0
    cache_write_hour: int = 0
    """The part of `cache_write` that is kept for an hour, which costs more."""


class Turn(Struct, gc=False):
    """One model response."""

    origin: Origin
    at: int
    time: Stamp = None
    model: str = ""
    said: Payload = ""
    stop: Stop | None = None
    usage: Usage | None = None
    thinking: Payload = NOTHING
    error: str = ""
    offer: Offer | None = None
    calls: int = 0
    step: int = 0

    @property
    def text(self) -> str:
        return text_of(self.said)

    def say(self, text: Payload) -> None:
        self.said = self.text + text_of(text) if self.said else text


class Call(Struct, gc=False):
    """One tool call, with its result once that has arrived."""

    step: int
    turn: Turn
    at: int
    name: str
    id: str
    arguments: Raw
    """As the log has them, which may be as JSON inside a string."""
    status: Status = "unanswered"
    result: Payload = NOTHING
    exit_code: int | None = None
    result_step: int = 0
    result_at: int = 0
    result_time: Stamp = None
    hosted: bool = False
    """Run by the provider, whose tools need not be declared."""
    opaque: bool = False
    """The arguments are a receipt that says nothing of what was asked."""

    @property
    def origin(self) -> Origin:
        return self.turn.origin

    @property
    def time(self) -> Stamp:
        return self.turn.time

    def decoded_arguments(self) -> Any:
        return parsed(value_of(self.arguments))


class Marker(Struct, gc=False):
    step: int
    origin: Origin
    at: int
    time: Stamp
    kind: MarkerKind
    text: Payload = ""
    budget: BudgetKind | None = None


class Run(Struct, gc=False):
    """The work between a prompt and its answer."""

    step: int
    origin: Origin
    at: int
    time: Stamp
    prompt: Payload
    turns: list[Turn]
    calls: list[Call]
    markers: list[Marker]
    trigger: Trigger = "person"
    """As the log's structure has it. `detect.triggers` also weighs the prompt's words."""
    sender: str = ""
    """The session or agent whose message began the run."""


Event = Turn | Call | Marker


class Session(Struct, gc=False):
    id: str
    source: str
    format: str
    runs: list[Run] = []
    # The events of all runs again. Sifting one flat list is several times faster than walking the runs.
    turns: list[Turn] = []
    calls: list[Call] = []
    markers: list[Marker] = []
    provider: str = ""
    version: str = ""
    agent: str = ""
    channel: str = ""
    label: str = ""
    """The format's name in reports."""
    harness: Harness = UNKNOWN
    """The pipeline fills in these two from the format, unless the reader knows better."""
    known_tools: frozenset[str] = frozenset()
    """Real tools that the log names, beyond the harness's own and whether or not they were on offer."""
    total: Usage | None = None
    """The harness's own total, where it is better than the sum of the turns."""
    records: dict[Origin, Callable[[], Iterable[tuple[int, Buffer]]]] = {}
    """The harness's own records by position, for replaying its guard."""
    gaps: list[str] = []
    """What this log cannot show."""
    unread: list[tuple[Origin, int, str]] = []
    """Where something that may hold a turn or a call was not understood, and what it was."""

    def calls_before(self, event: Run | Event) -> int:
        return bisect_left(self.calls, event.step, key=lambda call: call.step)

    def run_of(self, event: Event) -> int:
        return bisect_right(self.runs, event.step, key=lambda run: run.step) - 1

"""What a scan found. Plain data whose text is already redacted, so it may be cached or sent between processes."""

from sys import intern
from typing import Literal

from msgspec import Struct, field

from loopscan.model.costs import Waste

Category = Literal["loop", "unknown-tool", "budget", "provider-error", "leaked-call", "silent-exit"]
Severity = Literal["info", "warning", "critical"]
Outcome = Literal[
    "recovered",  # the agent got past it
    "answered",  # it stopped trying and answered, with no sign that it got past it
    "interrupted",
    "blocked",
    "budget",
    "failed",  # the run ended on the provider's error
    "silent",
    "unfinished",
    "ongoing",  # only `watch` says so, where a scan says "unfinished"
]

NO_TOOL = "(no tool)"
"""Stands for the tool in a table's row of findings that have none."""
SEVERITY_RANK: dict[str, int] = {"info": 0, "warning": 1, "critical": 2}


class Quote(Struct, gc=False):
    """A piece of the log, and where it stands."""

    where: str
    text: str


class Phase(Struct, gc=False):
    name: Literal["repeating", "blocked", "after-compaction"]
    calls: int
    where: str


class Evidence(Struct, gc=False):
    last_useful: Quote | None = None
    call: Quote | None = None
    result: Quote | None = None
    varied: list[Quote] = []
    filled_context: Quote | None = None
    server_log: Quote | None = None


class GuardReplay(Struct, gc=False):
    """What one loop guard would have done to an incident."""

    guard: Literal["harness", "loopscan"]
    stops: bool
    """Whether it would have cut the incident short. Only then is it recommended."""
    sentence: str
    setup: str = ""
    """How to switch it on. By default, the harness's own advice on its guard."""
    warned_at: int | None = None
    blocked_at: int | None = None
    """Counted from 1 among the session's calls."""


class Finding(Struct, kw_only=True, gc=False):
    id: str
    session: str
    source: str
    detector: str
    category: Category
    kind: str
    severity: Severity
    summary: str
    tool: str | None
    model: str | None
    count: int
    first_line: int | None
    last_line: int | None
    first_call: int | None = None
    last_call: int | None = None
    """Counted from 1 among the session's calls."""
    locator: str
    started: str | None
    side_effect: bool
    duplicates: int
    suggestion: str | None
    nearest: list[str]
    confidence: float | None = None
    reasons: list[str] = []
    causes: list[str] = []
    remedies: list[str] = []
    guards: list[GuardReplay] = []
    outcome: Outcome = "unfinished"
    related: list[str] = []
    wasted: Waste
    phases: list[Phase] = []
    evidence: Evidence = field(default_factory=Evidence)
    run: int
    group: str
    """Equal for the same incident in other sessions."""

    def __post_init__(self) -> None:
        """Most findings share their sentences, of which each decoded one would have its own copy."""
        self.detector, self.kind, self.summary = intern(self.detector), intern(self.kind), intern(self.summary)
        for sentences in self.reasons, self.causes, self.remedies:
            sentences[:] = map(intern, sentences)


def worst_first(finding: Finding) -> tuple[float, ...]:
    return -SEVERITY_RANK[finding.severity], -finding.wasted.weight, -finding.count

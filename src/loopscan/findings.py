"""What a scan reports. Plain data whose text is already redacted, so it may be cached or sent between processes.

What every session has is encoded with no field names, which would be half of its bytes.
"""

from typing import Literal

from msgspec import Struct, field

from loopscan.payloads import iso

Category = Literal["loop", "unknown-tool", "budget", "leaked-call", "silent-exit"]
Severity = Literal["info", "warning", "critical"]
Outcome = Literal["recovered", "interrupted", "blocked", "budget", "silent", "unfinished"]

SEVERITY_RANK: dict[str, int] = {"info": 0, "warning": 1, "critical": 2}


class Spend(Struct, gc=False, array_like=True):
    """Tokens of one model for which the log gives no cost."""

    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int


class Cost(Struct, kw_only=True, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    unpriced: list[Spend] = []
    """What `cost_usd` leaves out."""
    seconds: float | None = None


class Waste(Cost, gc=False):
    calls: int = 0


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
    locator: str
    started: str | None
    side_effect: bool
    duplicates: int
    suggestion: str | None
    nearest: list[str]
    causes: list[str] = []
    outcome: Outcome = "unfinished"
    related: list[str] = []
    wasted: Waste
    phases: list[Phase] = []
    evidence: Evidence = field(default_factory=Evidence)
    run: int
    group: str
    """Equal for the same incident in other sessions."""


class RunGroup(Struct, gc=False, array_like=True):
    """How many of a session's runs began on one model and day."""

    model: str
    day: str
    runs: int


class SessionSummary(Cost, gc=False, array_like=True):
    id: str
    source: str
    format: str
    models: list[str]
    calls: int
    turns: int
    runs: int
    run_groups: list[RunGroup]
    start: float | None
    end: float | None
    provider: str | None
    version: str | None
    agent: str | None
    channel: str | None
    failed_runs: int
    """Runs that ended on a provider or network error."""
    gaps: list[str]

    @property
    def started(self) -> str | None:
        return iso(self.start)

    @property
    def ended(self) -> str | None:
        return iso(self.end)


class Problem(Struct, gc=False):
    source: str
    line: int | None
    message: str
    fatal: bool = True
    """False for damage that is normal, such as the half-written last line of a live file."""


class FileCounts(Struct, gc=False, array_like=True):
    read: int = 0
    passed_over: int = 0
    failed: int = 0
    cached: int = 0


class SessionResult(Struct, gc=False, array_like=True):
    summary: SessionSummary
    findings: list[Finding]
    unit: int = 0
    """Which of the scan's units holds the session, and at which place in it."""
    place: int = 0


def worst_first(finding: Finding) -> tuple[float, ...]:
    waste = finding.wasted
    return -SEVERITY_RANK[finding.severity], -(waste.cost_usd or 0), -(waste.input_tokens or 0), -finding.count

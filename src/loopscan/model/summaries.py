"""What a scan reports of each session. It is encoded with no field names, which would be half of its bytes."""

from sys import intern

from msgspec import Struct

from loopscan.model.costs import Cost
from loopscan.model.findings import Finding
from loopscan.model.payloads import iso


class SessionSummary(Cost, gc=False, array_like=True):
    id: str
    source: str
    format: str
    label: str
    models: list[str]
    calls: int
    turns: int
    runs: int
    start: float | None
    end: float | None
    provider: str | None
    version: str | None
    agent: str | None
    channel: str | None
    failed_runs: int
    """Runs that ended on a provider or network error."""
    gaps: list[str]

    def __post_init__(self) -> None:
        """Each decoded session would have its own copy of these, a sixth of a large audit's memory."""
        self.format, self.label = intern(self.format), intern(self.label)
        self.provider = self.provider and intern(self.provider)
        self.models[:], self.gaps[:] = map(intern, self.models), map(intern, self.gaps)
        for subtotal in self.subtotals:
            subtotal.model = intern(subtotal.model)

    @property
    def started(self) -> str | None:
        return iso(self.start)

    @property
    def ended(self) -> str | None:
        return iso(self.end)


class SessionResult(Struct, gc=False, array_like=True):
    summary: SessionSummary
    findings: list[Finding]
    unit: int = 0
    """Which of the scan's units holds the session, and at which place in it."""
    place: int = 0
    continued: tuple[Finding, ...] = ()
    """Findings that began outside a filter, with the part of their waste and their run that is inside it."""

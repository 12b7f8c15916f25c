"""The outcome of one scan, which every report is made from."""

from math import inf

from msgspec import Struct

from loopscan.model.findings import SEVERITY_RANK, Finding
from loopscan.model.problems import FileCounts, Problem
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult, SessionSummary


class Dismissed(Struct):
    finding: Finding
    reason: str


class Ceiling(Struct):
    """A gate on the share of runs that have a finding which would fail the scan."""

    max_rate: float
    runs: int
    failing_runs: int
    lost_runs: int
    """Runs that the provider's errors ended. They are no fault of the agent's, and no proof of its health either."""

    @property
    def is_unjudged(self) -> bool:
        return 2 * self.lost_runs > self.runs

    @property
    def rate(self) -> float:
        return self.failing_runs / max(self.runs, 1)

    @property
    def exceeded(self) -> bool:
        return self.rate > self.max_rate or self.is_unjudged


class Results(Struct, kw_only=True):
    by_session: list[SessionResult]
    problems: list[Problem]
    files: FileCounts
    settings: Settings
    secrets: dict[int, str] = {}
    """Those masked in the findings, so that a redactor for text beside them can go on with their numbers."""
    filters: dict[str, str] = {}
    """As the user gave them, such as {"since": "7d"}."""
    window: tuple[float, float] = -inf, inf
    """The first second that the filters admit, and the first one after that."""
    without_clock: int = 0
    """Sessions that a time filter left out because they record no times."""
    dismissed: list[Dismissed] = []
    has_baseline: bool = False
    known: frozenset[str] = frozenset()
    """Ids of the findings that the baseline accepts."""
    worse: dict[str, str] = {}
    """By id, how a finding has outgrown what the baseline accepts."""
    ceiling: Ceiling | None = None

    @property
    def sessions(self) -> list[SessionSummary]:
        return [result.summary for result in self.by_session]

    @property
    def findings(self) -> list[Finding]:
        return [finding for result in self.by_session for finding in result.findings]

    @property
    def incidents(self) -> list[Finding]:
        """The findings that are more than information."""
        return [finding for finding in self.findings if finding.severity != "info"]

    @property
    def complete(self) -> bool:
        return bool(self.by_session) and not any(problem.fatal for problem in self.problems)

    def fails(self, finding: Finding, fail_on: str) -> bool:
        if ceiling := self.ceiling:
            is_over = ceiling.is_unjudged if finding.category == "provider-error" else ceiling.rate > ceiling.max_rate
            if not is_over:
                return False
        return SEVERITY_RANK[finding.severity] >= SEVERITY_RANK.get(fail_on, 99) and finding.id not in self.known

    def exit_code(self, fail_on: str = "warning", lenient: bool = False) -> int:
        if (self.ceiling and self.ceiling.exceeded) or any(self.fails(finding, fail_on) for finding in self.findings):
            return 1
        return 0 if self.complete or (lenient and self.by_session) else 2

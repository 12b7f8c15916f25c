"""What decides whether a scan fails a pipeline, beyond the severity of its findings."""

from typing import Literal

from loopscan.errors import LoopscanError
from loopscan.model.results import Ceiling, Results

FailOn = Literal["info", "warning", "critical", "never"]
Accept = Literal["session", "count", "group"]
"""Where a known incident may recur: only in its own session, in as many sessions as before, or in any number."""


def apply_ceiling(results: Results, max_rate: float, fail_on: FailOn) -> None:
    """The provider's errors are no fault of the agent's, so they do not count."""
    if not 0 <= max_rate <= 1:
        raise LoopscanError(f"A rate lies between 0 and 1, such as 0.05 for 5%, and {max_rate:g} does not.")
    failing = {
        (index, finding.run)
        for index, result in enumerate(results.by_session)
        for finding in result.findings
        if finding.category != "provider-error" and results.fails(finding, fail_on)
    }
    runs = sum([result.summary.runs for result in results.by_session])
    troubled = (r for r in results.by_session if any(finding.category == "provider-error" for finding in r.findings))
    lost = sum([min(result.summary.failed_runs, result.summary.runs) for result in troubled])
    results.ceiling = Ceiling(max_rate, max(runs, len(failing)), len(failing), lost)

"""The Python API, which the commands are thin layers over. Polars, Jinja and Plotly load only when they are needed."""

from __future__ import annotations  # so that `inspect.signature` needs none of the late imports

import os
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from loopscan.analytics.gates import Accept, FailOn
from loopscan.analytics.selection import Filters, Selection
from loopscan.api.report import Report, report_on
from loopscan.api.sources import Source, StrPath, sources_in
from loopscan.config import checked
from loopscan.errors import LoopscanError
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.scan.workers import Workers

if TYPE_CHECKING:
    from loopscan.api.comparison import Comparison

__all__ = ["NoSessionError", "Report", "analyze", "assert_clean", "audit", "compare", "report_on"]

_CAUSES_NAMED = 3


class NoSessionError(LoopscanError):
    """The input holds no session. The `problems` of its `report` tell why."""

    def __init__(self, message: str, report: Report) -> None:
        super().__init__(message)
        self.report = report

    def __reduce__(self) -> tuple[object, ...]:
        return NoSessionError, (*self.args, self.report)  # for the way back from a user's worker process


def analyze(
    paths: Source, settings: Settings | None = None, *, jobs: int | None = None, **filters: Unpack[Filters]
) -> Report:
    """Scan files, folders or URLs, a conversation in memory, or an event frame. Nothing is written.

    Raises for a path that does not exist and for input with no session. Other unreadable input is in `problems`.
    """
    return _scanned(paths, settings, Workers(jobs), False, Selection.from_filters(filters))


def audit(
    paths: Source,
    settings: Settings | None = None,
    *,
    jobs: int | None = None,
    cache: bool = True,
    cluster: str | None = None,
    **filters: Unpack[Filters],
) -> Report:
    """The same findings as `analyze`, with a cache so that a second audit reads only what changed."""
    return _scanned(paths, settings, Workers(jobs, cluster), cache, Selection.from_filters(filters))


def compare(before: Report | Source, after: Report | Source, settings: Settings | None = None) -> Comparison:
    """Whether `after` is better or worse beyond chance. Each is a `Report`, a saved JSON report, or logs."""
    from loopscan.analytics.saved import is_report, read_report
    from loopscan.api.comparison import Comparison

    def results_of(side: Report | Source) -> Results:
        if isinstance(side, str | os.PathLike) and is_report(Path(side)):
            return read_report(Path(side), "report", checked(settings))
        return _report_of(side, settings).results

    return Comparison(results_of(before), results_of(after))


def assert_clean(
    source: Report | Source,
    settings: Settings | None = None,
    *,
    fail_on: FailOn = "warning",
    baseline: StrPath | None = None,
    accept: Accept = "count",
    max_rate: float | None = None,
) -> Report:
    """For a test: fails with the story of each incident, and also if part of the input could not be read."""
    __tracebackhide__ = True  # pytest then shows the caller's line
    from loopscan.report.stories import failure_text

    report = _report_of(source, settings)
    report.gate(fail_on, baseline, accept, max_rate)
    if report.results.exit_code(fail_on):
        raise AssertionError(failure_text(report.results, fail_on))
    return report


def _report_of(source: Report | Source, settings: Settings | None) -> Report:
    return source if isinstance(source, Report) else analyze(source, settings)


def _scanned(given: Source, settings: Settings | None, workers: Workers, cache: bool, selection: Selection) -> Report:
    report = report_on(sources_in(given), selection.fitted(checked(settings)), workers, cache)
    if not report.sessions:
        causes = [f"{problem.source}: {problem.message}" for problem in report.problems[:_CAUSES_NAMED]]
        passed_over = f"{report.results.files.passed_over:,} files are no agent logs"
        raise NoSessionError(f"No session found ({'; '.join(causes) or passed_over}).", report)
    selection.apply(report.results)
    return report

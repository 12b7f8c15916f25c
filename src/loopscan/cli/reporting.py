"""Prints a report in the format that was asked for."""

from loopscan.api import Report
from loopscan.cli.options import ReportFormat
from loopscan.cli.shared import emit, emit_pieces


def print_for_machines(report: Report, format: ReportFormat, fail_on: str, with_rollup: bool) -> None:
    if format == "json":
        from loopscan.report.json_report import as_json

        emit_pieces(as_json(report.results, report.rollup if with_rollup else None))
    elif format == "markdown":
        emit(report.to_markdown(with_rollup))
    elif format == "sarif":
        from loopscan.report.sarif import as_sarif

        emit(as_sarif(report.results))
    else:
        from loopscan.report.junit import as_junit

        emit_pieces([as_junit(report.results, fail_on)])

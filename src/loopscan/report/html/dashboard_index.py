"""The dashboard's index. It carries the audit's ledger, which the page's script sums again under each filter."""

from polars import col

from loopscan.analytics.frames import SPLIT
from loopscan.analytics.tables import Tables
from loopscan.model.findings import worst_first
from loopscan.model.results import Results
from loopscan.report.html.rendering import now, render
from loopscan.report.log_names import common_folder, log_names
from loopscan.report.overview import conditions, headline

_ROWS_WITHOUT_SCRIPT = 25
_LEDGER = (
    *("session_index", "finding_index", "model", "harness", "day", "kind", "tool", "group", "began_run"),
    *("runs", "calls", "input_tokens", "output_tokens", "spent_usd", *SPLIT, "spent_weight"),
    *("unpriced_tokens", "spent_estimated", "spent_partial", "incidents", "critical"),
    *("wasted_calls", "wasted_tokens", "wasted_usd", "wasted_weight", "estimated", "partial", "tokens_partial"),
)
_FINDINGS = "id", "summary", "severity", "category", "first_call", "last_call", "known", "continued"


def render_index(results: Results, tables: Tables, pages: list[str | None], plotly_url: str) -> str:
    """`pages` has each session's address, or None where it has no page."""
    logs = log_names(results.sessions)
    ledger = tables.ledger("model", "harness", "day")
    shown = ledger.lazy().filter(col("finding_index").is_null() | col("group").is_not_null())
    rounded = shown.with_columns(col("^.*(_usd|_weight)$").round(8))
    data = {
        "ledger": ((name, rounded.select(name).collect().to_series().to_list()) for name in _LEDGER),
        "findings": tables.frames.findings.select(_FINDINGS).to_dict(as_series=False),
        "sessions": {"log": logs, "page": pages},
    }
    rows = [
        (finding, log, page)
        for result, log, page in zip(results.by_session, logs, pages, strict=True)
        for finding in result.findings
        if finding.severity != "info"
    ]
    return render(
        "dashboard.html",
        iter(data.items()),
        plotly_url,
        results=results,
        totals=tables.totals,
        headline=headline(results, tables.totals),
        folder=common_folder([session.source for session in results.sessions]),
        days=[day for day in shown.select("day").unique().collect()["day"].sort() if day[0].isdigit()],
        conditions=conditions(results),
        unpriced=tables.unpriced()["model"].to_list(),
        rows=sorted(rows, key=lambda row: worst_first(row[0]))[:_ROWS_WITHOUT_SCRIPT],
        now=now(),
    )

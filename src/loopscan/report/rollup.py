"""An archive's findings by model, tool, agent and day."""

from typing import Any

import polars as pl

from loopscan.payloads import Json
from loopscan.results import Results

_Z = 1.96  # 95 % confidence
_UNKNOWN = "(unknown)"

_RUNS = {"session": pl.Int64, "model": pl.String, "agent": pl.String, "day": pl.String, "runs": pl.Int64}
_INCIDENTS = {
    **{name: _RUNS[name] for name in ("session", "model", "agent", "day")},
    "run": pl.Int64,
    "tool": pl.String,
    "group": pl.String,
    "finding": pl.Int64,
    "critical": pl.Boolean,
    "calls": pl.Int64,
    "tokens": pl.Int64,
    "cost": pl.Float64,
    "estimated": pl.Boolean,
}
# By the rate that is certain, with those too rarely used to judge at the end.
_WORST_FIRST = pl.col("runs") >= 10, pl.col("rate_low"), pl.col("runs")
_WASTE = (
    pl.len().alias("incidents"),
    pl.col("calls").sum().alias("wasted_calls"),
    pl.when(pl.col("tokens").count() > 0).then(pl.col("tokens").sum()).alias("wasted_tokens"),
    pl.when(pl.col("cost").count() > 0).then(pl.col("cost").sum().round(6)).alias("wasted_usd"),
    pl.col("estimated").any(),
)


def roll_up(results: Results) -> Json:
    """Plain data: the JSON report holds it as it is. A group's `finding` is an index into `results.incidents`."""
    runs, incidents = _frames(results)
    by_tool = incidents.drop_nulls("tool").group_by("tool").agg(pl.n_unique("session").alias("sessions"), *_WASTE)
    groups = (
        incidents.sort("cost", "tokens", "calls", descending=True, nulls_last=True, maintain_order=True)
        .group_by("group")
        .agg(pl.first("finding"), pl.n_unique("session").alias("sessions"), pl.col("critical").any(), *_WASTE)
        .sort("wasted_usd", "wasted_tokens", "incidents", "group", descending=True, nulls_last=True)
    )
    totals, *tables = pl.collect_all(
        [
            incidents.select(pl.n_unique("session").alias("flagged_sessions"), pl.col("critical").sum(), *_WASTE),
            groups,
            _rates(runs, incidents, "model").sort(*_WORST_FIRST, "model", descending=True),
            _rates(runs, incidents, "agent").sort(*_WORST_FIRST, "agent", descending=True),
            _rates(runs, incidents, "day").sort("day"),
            by_tool.sort("incidents", "tool", descending=[True, False]),
        ]
    )
    names = "groups", "by_model", "by_agent", "by_day", "by_tool"
    return {"totals": totals.row(0, named=True)} | {
        name: table.to_dicts() for name, table in zip(names, tables, strict=True)
    }


def _frames(results: Results) -> tuple[pl.LazyFrame, pl.LazyFrame]:
    runs: list[tuple[Any, ...]] = []
    incidents: list[tuple[Any, ...]] = []
    for number, result in enumerate(results.by_session):
        agent = result.summary.agent or _UNKNOWN
        runs += [(number, g.model or _UNKNOWN, agent, g.day or _UNKNOWN, g.runs) for g in result.summary.run_groups]
        for f in result.findings:
            if f.severity != "info":
                waste = f.wasted
                tokens = (waste.input_tokens or 0) + (waste.output_tokens or 0) or None
                where = number, f.model or _UNKNOWN, agent, (f.started or _UNKNOWN)[:10], f.run, f.tool, f.group
                cost = waste.calls, tokens, waste.cost_usd, waste.cost_estimated
                incidents.append((*where, len(incidents), f.severity == "critical", *cost))
    return pl.LazyFrame(runs, _RUNS, orient="row"), pl.LazyFrame(incidents, _INCIDENTS, orient="row")


def _rates(runs: pl.LazyFrame, incidents: pl.LazyFrame, key: str) -> pl.LazyFrame:
    """The share of runs with an incident, and its Wilson interval."""
    hit = incidents.group_by(key).agg(pl.struct("session", "run").n_unique().alias("incident_runs"), *_WASTE)
    table = runs.group_by(key).agg(pl.sum("runs")).join(hit, on=key, how="full", coalesce=True)
    table = table.with_columns(
        pl.col("incident_runs", "incidents", "wasted_calls").fill_null(0),
        pl.col("estimated").fill_null(False),
        # A run can change its model or its day after it began.
        pl.max_horizontal("runs", "incident_runs").alias("runs"),
    )
    n, share = pl.col("runs"), pl.col("incident_runs") / pl.col("runs")
    centre, spread = share + _Z**2 / (2 * n), _Z * (share * (1 - share) / n + _Z**2 / (4 * n * n)).sqrt()
    low, high = (((centre + sign * spread) / (1 + _Z**2 / n)).clip(0, 1).round(4) for sign in (-1, 1))
    return table.with_columns(rate=share.round(4), rate_low=low, rate_high=high)

"""An archive's findings by model, tool, agent and day."""

from collections import Counter, defaultdict
from collections.abc import Callable
from math import fsum, sqrt
from typing import NamedTuple

from loopscan.model.findings import Finding
from loopscan.model.payloads import Json, iso
from loopscan.model.results import Results

_Z = 1.96  # 95 % confidence
_UNKNOWN = "(unknown)"
_RUNS_TO_JUDGE = 10


class _Row(NamedTuple):
    finding: Finding
    number: int
    """The finding's index in `Results.incidents`."""
    session: int
    agent: str
    tokens: int


def roll_up(results: Results) -> Json:
    """Plain data: the JSON report holds it as it is. A group's `finding` is an index into `results.incidents`."""
    rows: list[_Row] = []
    by_model, by_agent, by_day = (defaultdict[str, int](int) for _ in range(3))
    for session, result in enumerate(results.by_session):
        agent = result.summary.agent or _UNKNOWN
        for group in result.summary.subtotals:
            if not group.runs:
                continue
            by_model[group.model or _UNKNOWN] += group.runs
            by_day[(iso(group.time) or _UNKNOWN)[:10]] += group.runs
            by_agent[agent] += group.runs
        for finding in result.findings:
            if finding.severity != "info":
                tokens = (finding.wasted.input_tokens or 0) + (finding.wasted.output_tokens or 0)
                rows.append(_Row(finding, len(rows), session, agent, tokens))

    groups = [_group(name, own) for name, own in _split(rows, lambda row: row.finding.group).items()]
    tools = [
        {"tool": tool, "sessions": _sessions(own)} | _waste(own)
        for tool, own in _split(rows, lambda row: row.finding.tool).items()
    ]
    models = _rates("model", by_model, _split(rows, lambda row: row.finding.model or _UNKNOWN))
    agents = _rates("agent", by_agent, _split(rows, lambda row: row.agent))
    days = _rates("day", by_day, _split(rows, lambda row: (row.finding.started or _UNKNOWN)[:10]))
    critical = Counter(row.finding.severity for row in rows)["critical"]
    return {
        "totals": {"flagged_sessions": _sessions(rows), "critical": critical} | _waste(rows),
        "groups": sorted(groups, key=_most_wasteful)[::-1],
        "by_model": sorted(models, key=_most_often_hit)[::-1],
        "by_agent": sorted(agents, key=_most_often_hit)[::-1],
        "by_day": days,
        "by_tool": sorted(tools, key=lambda tool: (-tool["incidents"], tool["tool"])),
    }


def _split(rows: list[_Row], key: Callable[[_Row], str | None]) -> dict[str, list[_Row]]:
    parts: dict[str, list[_Row]] = {}
    for row in rows:
        if (name := key(row)) is not None:
            parts.setdefault(name, []).append(row)
    return parts


def _sessions(rows: list[_Row]) -> int:
    return len({row.session for row in rows})


def _waste(rows: list[_Row]) -> Json:
    calls = tokens = 0
    costs, estimated = [], False
    for row in rows:
        waste = row.finding.wasted
        calls += waste.calls
        tokens += row.tokens
        estimated |= waste.cost_estimated
        if waste.cost_usd is not None:
            costs.append(waste.cost_usd)
    return {
        "incidents": len(rows),
        "wasted_calls": calls,
        "wasted_tokens": tokens or None,
        "wasted_usd": round(fsum(costs), 6) if costs else None,
        "estimated": estimated,
    }


def _group(name: str, rows: list[_Row]) -> Json:
    worst = max(rows, key=lambda row: (_known(row.finding.wasted.cost_usd), row.tokens, row.finding.wasted.calls))
    critical = any(row.finding.severity == "critical" for row in rows)
    return {"group": name, "finding": worst.number, "sessions": _sessions(rows), "critical": critical} | _waste(rows)


def _known(amount: float | None) -> float:
    return -1 if amount is None else amount


def _most_wasteful(group: Json) -> tuple[float, float, int, str]:
    return _known(group["wasted_usd"]), _known(group["wasted_tokens"]), group["incidents"], group["group"]


def _most_often_hit(row: Json) -> tuple[bool, float, int]:
    """By the rate that is certain, among those used often enough to judge."""
    return row["runs"] >= _RUNS_TO_JUDGE, row["rate_low"], row["runs"]


def _rates(key: str, runs: dict[str, int], incidents: dict[str, list[_Row]]) -> list[Json]:
    """The share of runs with an incident, and its Wilson interval, in the order of the names."""
    table = []
    for name in sorted(runs.keys() | incidents.keys()):
        rows = incidents.get(name, [])
        hit = len({(row.session, row.finding.run) for row in rows})
        n = max(runs.get(name, 0), hit)  # a run can change its model or its day after it began
        share = hit / n
        centre, spread = share + _Z**2 / (2 * n), _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
        low, high = (max(0.0, centre - spread) / (1 + _Z**2 / n), min(1.0, (centre + spread) / (1 + _Z**2 / n)))
        interval = {"rate": round(share, 4), "rate_low": round(low, 4), "rate_high": round(high, 4)}
        table.append({key: name, "runs": n, "incident_runs": hit} | _waste(rows) | interval)
    return table

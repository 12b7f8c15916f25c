"""Two scans side by side: whether the second is better or worse beyond chance, and what is new or gone."""

from functools import cached_property
from typing import Literal

import polars as pl
from msgspec import Struct

from loopscan.analytics.baseline import group_keys
from loopscan.analytics.frames import Frames
from loopscan.analytics.statistics import Clusters, independent_part, p_of_ranks, p_of_sessions, wilson
from loopscan.analytics.tables import Tables
from loopscan.model.payloads import Json
from loopscan.model.results import Results

Change = Literal["better", "worse", "same"]
Decider = Literal["incidents", "loops", "length"]

_LEVEL, _SECOND_LEVEL = 0.05, 0.01
"""The rate of incidents decides. Further tests are stricter, as each adds a chance of a false alarm."""
_RATES = {
    "incidents": "incident_runs",
    "loops": "loop_runs",
    "budget_stops": "budget_runs",
    "provider_errors": "provider_runs",
}


class Rate(Struct):
    """A share of runs, with its 95% interval."""

    hits: int
    runs: int
    rate: float
    low: float
    high: float


class Difference(Struct):
    before: Rate
    after: Rate
    p_value: float
    change: Change


class Length(Struct):
    """The median of wasted calls, among the sessions that wasted any."""

    before: float | None
    after: float | None
    p_value: float
    change: Change


class Side:
    def __init__(self, results: Results) -> None:
        self.results, self.tables = results, Tables(Frames(results))

    @cached_property
    def sessions(self) -> pl.DataFrame:
        return self.tables.by_session()

    @cached_property
    def groups(self) -> list[Json]:
        return self.tables.groups().drop("finding_index").to_dicts()

    def served(self, column: str) -> Clusters:
        """For each session: the runs that were hit, and all but those that only the provider's errors hit."""
        runs = pl.max_horizontal(column, pl.col("runs") - pl.col("provider_runs").cast(pl.Int64))
        return self.sessions.select(column, runs=runs).rows()

    @property
    def wasted_per_run(self) -> float:
        totals = self.tables.totals
        return float(totals["wasted_calls"] / max(totals["runs"], 1))


class Comparison:
    def __init__(self, before: Results, after: Results) -> None:
        self.before, self.after = Side(before), Side(after)

    @cached_property
    def rates(self) -> dict[str, Difference]:
        """`incidents` are the agent's own: the provider's errors are apart, and decide nothing."""
        return {name: self._difference(column) for name, column in _RATES.items()}

    @cached_property
    def length(self) -> Length:
        wasted = [side.sessions["wasted_calls"] for side in (self.before, self.after)]
        before, after = (calls.filter(calls > 0) for calls in wasted)
        p, is_longer = p_of_ranks(before.to_list(), after.to_list())
        # Where only the short incidents are gone, the rest are longer and nothing got worse.
        agrees = is_longer == (self.after.wasted_per_run > self.before.wasted_per_run)
        change = _change(p if agrees else 1.0, _SECOND_LEVEL, is_longer)
        medians = (pl.select(pl.lit(calls).median()).item() for calls in (before, after))
        return Length(next(medians), next(medians), p, change)

    @cached_property
    def decided_by(self) -> Decider:
        if self.rates["incidents"].change != "same":
            return "incidents"
        further: dict[Decider, Change] = {"loops": self.rates["loops"].change, "length": self.length.change}
        ordered = (name for wanted in ("worse", "better") for name, change in further.items() if change == wanted)
        return next(ordered, "incidents")

    @property
    def change(self) -> Change:
        return self.length.change if self.decided_by == "length" else self.rates[self.decided_by].change

    @property
    def complete(self) -> bool:
        return self.before.results.complete and self.after.results.complete

    @cached_property
    def groups(self) -> dict[str, list[Json]]:
        """The groups of incidents that are `new`, `gone` or in `both`. A row holds that group of each side."""
        old = {row["group"]: row for row in self.before.groups}
        known = {key: finding.group for finding in self.before.results.incidents for key in group_keys(finding)}
        was = {f.group: known[key] for f in self.after.results.incidents for key in group_keys(f)[::-1] if key in known}
        pairs = [
            {"before": old.get(row["group"]) or old.get(was.get(row["group"])), "after": row}
            for row in self.after.groups
        ]
        kept = {pair["before"]["group"] for pair in pairs if pair["before"]}
        return {
            "new": [pair for pair in pairs if not pair["before"]],
            "gone": [{"before": row, "after": None} for group, row in old.items() if group not in kept],
            "both": [pair for pair in pairs if pair["before"]],
        }

    def exit_code(self, lenient: bool = False) -> int:
        if self.change == "worse":
            return 1
        has_sessions = self.before.results.by_session and self.after.results.by_session
        return 0 if self.complete or (lenient and has_sessions) else 2

    def _difference(self, column: str) -> Difference:
        rates, samples = [], []
        for side in self.before, self.after:
            hits, runs = side.tables.totals[column], side.tables.totals["runs"]
            samples.append(side.sessions.select(column, "runs").rows())
            rates.append(Rate(hits, runs, *(round(each, 4) for each in wilson(*independent_part(samples[-1])))))
        p = p_of_sessions(*samples)
        if column != "provider_runs":  # an outage leaves fewer runs in which anything can go wrong
            p = max(p, p_of_sessions(*(side.served(column) for side in (self.before, self.after))))
        level = _LEVEL if column == "incident_runs" else _SECOND_LEVEL
        return Difference(rates[0], rates[1], p, _change(p, level, rates[1].rate > rates[0].rate))


def _change(p: float, level: float, is_more: bool) -> Change:
    return "same" if p >= level else "worse" if is_more else "better"

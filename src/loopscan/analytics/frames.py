"""A scan's results as Polars frames. They hold no text from the logs, and what a log does not tell is null."""

from collections.abc import Callable, Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import polars as pl

from loopscan.model.costs import TOKENS, Cost, Subtotal
from loopscan.model.findings import Finding
from loopscan.model.payloads import epoch
from loopscan.model.results import Results

VisitAll = Callable[[Callable[..., Any]], list[Any]]
"""Reads each session again, and gives what a function makes of it."""
Types = dict[str, Any]
"""Column names with their Polars types. A name may be a path such as `wasted.calls`, whose last part is kept."""

TIME = pl.Datetime("ms", "UTC")
SPLIT = "input_usd", "output_usd", "cache_read_usd", "cache_write_usd"

_SUBTOTAL: Types = {
    "model": pl.String,
    "time": TIME,
    **dict.fromkeys(("runs", "turns", "calls", *TOKENS), pl.Int64),
    **dict.fromkeys(("usd", *SPLIT), pl.Float64),
    "estimated": pl.Boolean,
    **dict.fromkeys(("unpriced_tokens", "unmeasured_turns"), pl.Int64),
}
_COST: Types = {"input_tokens": pl.Int64, "output_tokens": pl.Int64, "cost_usd": pl.Float64, "cost_estimated": bool}
_SESSION_KEYS: Types = dict.fromkeys(("id", "source", "label", "version", "agent"), pl.String)
_SESSION: Types = {
    **dict.fromkeys(("format", "provider", "channel"), pl.String),
    "models": pl.List(pl.String),
    **dict.fromkeys(("start", "end"), TIME),
    **dict.fromkeys(("runs", "turns", "calls"), pl.Int64),
    **_COST,
}
_FINDING: Types = {
    **dict.fromkeys(("id", "group", "session", "source", "category", "kind", "severity", "summary"), pl.String),
    **dict.fromkeys(("tool", "model", "outcome"), pl.String),
    **dict.fromkeys(("run", "count", "first_call", "last_call", "first_line"), pl.Int64),
    "confidence": pl.Float64,
    **{f"wasted.{name}": type for name, type in _COST.items()},
    "wasted.calls": pl.Int64,
    "wasted.carried_tokens": pl.Int64,
    "wasted.carried_usd": pl.Float64,
}


def frame_of(records: Sequence[Any], types: Types, **more: pl.Series) -> pl.DataFrame:
    """A column for each named attribute."""
    columns = {name.rpartition(".")[2]: column_of(list(map(attrgetter(name), records)), types[name]) for name in types}
    return pl.DataFrame(more | columns)


def column_of(values: list[Any], type: Any) -> pl.Series:
    """Times are given as seconds."""
    if type is TIME:
        return (pl.Series(values, dtype=pl.Float64) * 1000).round().cast(pl.Int64).cast(TIME)
    return pl.Series(values, dtype=type)


def _visit_none(visit: object) -> list[Any]:
    return []


class Frames:
    """`session_index` and `finding_index` join them, as ids may repeat. `turns` and `calls` read the logs again."""

    def __init__(self, results: Results, visit_all: VisitAll = _visit_none) -> None:
        self._results, self._visit_all = results, visit_all

    @cached_property
    def sessions(self) -> pl.DataFrame:
        return self.session_names.hstack(frame_of(self._results.sessions, _SESSION))

    @cached_property
    def session_names(self) -> pl.DataFrame:
        """The columns of `sessions` that tables group by."""
        frame = frame_of(self._results.sessions, _SESSION_KEYS)
        return frame.rename({"id": "session", "label": "harness"}).with_row_index("session_index")

    @cached_property
    def spending(self) -> pl.DataFrame:
        """A row for each session, model and day."""
        return _subtotals(self._results.sessions, "session_index")

    @cached_property
    def findings(self) -> pl.DataFrame:
        """With a filter, also those that began outside it and went on inside, which are `continued`."""
        indexes, findings, continued = zip(*self._findings, strict=True) if self._findings else ((), (), ())
        frame = frame_of(findings, _FINDING, session_index=pl.Series(indexes, dtype=pl.UInt32))
        return frame.with_row_index("finding_index").with_columns(
            started=column_of([epoch(finding.started) for finding in findings], TIME),
            continued=pl.Series(continued, dtype=pl.Boolean),
            known=pl.col("id").is_in(self._results.known),
            worse=pl.col("id").is_in(list(self._results.worse)),
        )

    @cached_property
    def waste(self) -> pl.DataFrame:
        """The part of `spending` that each finding is charged with. `runs` marks the run in which it began."""
        return _subtotals([finding.wasted for _, finding, _ in self._findings], "finding_index")

    @property
    def turns(self) -> pl.DataFrame:
        return self._steps[0]

    @property
    def calls(self) -> pl.DataFrame:
        return self._steps[1]

    @cached_property
    def _steps(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        from loopscan.analytics.steps import step_frames

        return step_frames(self._visit_all, self._results)

    @cached_property
    def _findings(self) -> list[tuple[int, Finding, bool]]:
        return [
            (index, finding, is_continued)
            for index, result in enumerate(self._results.by_session)
            if result.findings or result.continued
            for findings, is_continued in ((result.findings, False), (result.continued, True))
            for finding in findings
        ]


def _subtotals(costs: Sequence[Cost], owner: str) -> pl.DataFrame:
    rows: list[Subtotal] = [row for cost in costs for row in cost.subtotals]
    owners = pl.Series([index for index, cost in enumerate(costs) for _ in cost.subtotals], dtype=pl.UInt32)
    is_measured = pl.col("input_tokens") + pl.col("output_tokens") > 0
    return frame_of(rows, _SUBTOTAL, **{owner: owners}).with_columns(
        pl.when(pl.col("model") != "").then("model"),
        pl.when(is_measured).then(pl.col(TOKENS)),
        pl.when(pl.sum_horizontal(SPLIT) > 0).then(pl.col(SPLIT)),
    )

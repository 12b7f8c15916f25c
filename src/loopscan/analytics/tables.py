"""Every total, rate and ranking, as one query: the entries of a ledger, summed by a key.

The ledger has an entry for each subtotal of spending, each subtotal of waste, and each finding. As all tables sum the
same entries, the rows of any of them add up to the totals.
"""

from functools import cached_property
from typing import Literal, get_args

import polars as pl
from polars import col

from loopscan.analytics.frames import SPLIT, Frames
from loopscan.analytics.statistics import wilson
from loopscan.errors import LoopscanError
from loopscan.model.costs import CACHE_DISCOUNT, TOKENS, USD_PER_TOKEN, USD_PER_TURN
from loopscan.model.findings import NO_TOOL
from loopscan.model.payloads import Json

Key = Literal["model", "tool", "kind", "agent", "harness", "version", "folder", "day"]
KEYS: tuple[Key, ...] = get_args(Key)
UNKNOWN = "(unknown)"

_RUNS_TO_JUDGE = 10
_FAMILIES = {"loop": "loops", "budget": "budget_stops", "provider-error": "provider_errors"}

_SPENT = "runs", "turns", "calls", "unpriced_tokens", "unmeasured_turns", "spent_weight"
_COUNTS = "incidents", "critical", *_FAMILIES.values(), "other_faults", "near_misses", "continued"
_RUNS_HIT = "incident_runs", "loop_runs", "budget_runs", "provider_runs"
_WASTED = "wasted_calls", "wasted_weight"
_MAYBE_WASTED = "wasted_tokens", "wasted_usd", "carried_tokens", "carried_usd"
_UNPRICED = col("unpriced_tokens") - pl.min_horizontal("unpriced_tokens", "cache_read_tokens") * CACHE_DISCOUNT
_WEIGHT = col("usd").fill_null(0) + _UNPRICED * USD_PER_TOKEN + col("unmeasured_turns") * USD_PER_TURN
_IS_PARTIAL = col("unpriced_tokens") + col("unmeasured_turns") > 0
_MOST_WASTEFUL = "wasted_weight", "wasted_calls", "incidents"


class Tables:
    def __init__(self, frames: Frames) -> None:
        self.frames = frames

    @cached_property
    def totals(self) -> Json:
        return _finished(_with_rates(self._ledger.lazy().select(*_waste(), *_spending()))).row(0, named=True)

    def ledger(self, *keys: Key) -> pl.DataFrame:
        """The entries that every table sums, with these keys as columns."""
        return self._ledger.with_columns(self._key(key).fill_null(UNKNOWN).alias(key) for key in keys)

    def by(self, key: Key) -> pl.DataFrame:
        """Days are in order. Other rows come worst first: by waste for what only findings have, or else by loops."""
        if key not in KEYS:
            raise LoopscanError(f"There is no table by '{key}'. Choose from: {', '.join(KEYS)}.")
        if key in ("tool", "kind"):
            table = self._of_findings.group_by(key).agg(*_waste(), sessions=_sessions(col("incidents")))
            return _finished(_ranked(table, key, *_MOST_WASTEFUL))
        entries = self._ledger.lazy().with_columns(self._key(key).fill_null(UNKNOWN).alias(key))
        table = _with_rates(entries.group_by(key).agg(*_waste(), *_spending()))
        if key == "day":
            return _finished(table.sort(key))
        return _finished(_ranked(table, key, col("runs") >= _RUNS_TO_JUDGE, "loop_rate_low", "rate_low", "runs"))

    def has_several(self, key: Literal["agent", "harness"]) -> bool:
        return self.frames.session_names[key].n_unique() > 1

    def groups(self) -> pl.DataFrame:
        """The same incident in many sessions as one row, which also describes the worst of them."""
        each = self._of_findings.group_by("group", "finding_index").agg(col(_WASTED).sum())
        worst = _ranked(each, "finding_index", "wasted_weight", "wasted_calls").unique("group", keep="first")
        described = self.frames.findings.lazy().select(
            "finding_index", "summary", "severity", "source", "first_line", "session", finding="id", worst_calls="calls"
        )
        table = self._of_findings.group_by("group").agg(
            col("kind", "tool").first(),
            *_waste(),
            sessions=col("session_index").n_unique(),
            all_known=col("known").all(),
            any_worse=col("worse").any(),
            first_day=_day().min(),
            last_day=_day().max(),
        )
        table = table.join(worst.select("group", "finding_index").join(described, "finding_index"), "group")
        return _finished(_ranked(table.with_columns(col("critical") > 0), "group", *_MOST_WASTEFUL))

    def costliest(self, most: int | None) -> pl.DataFrame:
        """Sessions, flagged or not."""
        spending = self._ledger.lazy().group_by("session_index").agg(col("spent_weight").sum())
        chosen = _ranked(spending, "session_index", "spent_weight").slice(0, most)
        entries = self._ledger.lazy().join(chosen, "session_index", "semi")
        table = entries.group_by("session_index").agg(
            col("model").sort_by("spent_weight", "model", nulls_last=False).last(), *_waste(), *_spending()
        )
        table = self.frames.session_names.lazy().join(table, "session_index")
        return _finished(_ranked(table, "session_index", "spent_weight"))

    def by_session(self) -> pl.DataFrame:
        """What a test of two scans needs of each session."""
        return self._ledger.group_by("session_index").agg(col("runs", *_RUNS_HIT, "wasted_calls").sum())

    def unpriced(self) -> pl.DataFrame:
        """The models that need a price, most used first."""
        rows = self.frames.spending.lazy().filter(col("unpriced_tokens") > 0)
        table = rows.group_by(col("model").fill_null(UNKNOWN)).agg(
            tokens=col("unpriced_tokens").sum(), sessions=col("session_index").n_unique()
        )
        return _ranked(table, "model", "tokens").collect()

    def _key(self, key: Key) -> pl.Expr:
        if key in ("model", "day"):
            return col("model") if key == "model" else _day()
        of_session = {
            "version": pl.concat_str("harness", col("version").fill_null(UNKNOWN), separator=" "),
            "folder": col("source").str.extract(r"(?s)^(.+)[/\\]").fill_null("."),
        }.get(key, col(key))
        return pl.lit(self.frames.session_names.select(of_session).to_series()).gather(col("session_index"))

    @property
    def _of_findings(self) -> pl.LazyFrame:
        return self._ledger.lazy().filter(col("group").is_not_null())

    @cached_property
    def _ledger(self) -> pl.DataFrame:
        frames, is_incident = self.frames, col("severity") != "info"
        label = pl.when(col("kind") == col("category")).then("kind").otherwise(col("category") + "/" + col("kind"))
        findings = frames.findings.lazy().with_columns(
            col("tool").fill_null(NO_TOOL), kind=label, group=pl.when(is_incident).then("group")
        )
        names, counts = ("session_index", "finding_index", "group", "kind", "tool"), is_incident & ~col("continued")
        counted = findings.select(
            *names,
            "model",
            "carried_tokens",
            "carried_usd",
            "known",
            "worse",
            *((counts & (col("category") == category)).alias(name) for category, name in _FAMILIES.items()),
            time="started",
            incidents=counts,
            critical=counts & (col("severity") == "critical"),
            other_faults=counts & ~col("category").is_in(list(_FAMILIES)),
            near_misses=~is_incident & ~col("continued"),
            continued=is_incident & col("continued"),
        ).filter(pl.any_horizontal("incidents", "near_misses", "continued"))
        charged = frames.waste.lazy().join(
            findings.filter(is_incident).select(*names, "category", "run"), "finding_index", maintain_order="left"
        )
        wasted = charged.select(
            *names,
            "model",
            "time",
            "estimated",
            began_run=pl.when(col("runs") > 0).then("run"),
            incident_runs=_once_a_run(col("category") != "provider-error"),
            loop_runs=_once_a_run(col("category") == "loop"),
            budget_runs=_once_a_run(col("category") == "budget"),
            provider_runs=_once_a_run(col("category") == "provider-error"),
            wasted_calls="calls",
            wasted_tokens=col("input_tokens") + col("output_tokens"),
            wasted_usd="usd",
            wasted_weight=_WEIGHT,
            partial=_IS_PARTIAL,
            tokens_partial=col("unmeasured_turns") > 0,
        )
        spent = frames.spending.lazy().with_columns(spent_weight=_WEIGHT, spent_partial=_IS_PARTIAL)
        spent = spent.rename({"usd": "spent_usd", "estimated": "spent_estimated"})
        return pl.concat([spent, wasted, counted], how="diagonal").collect()


def _once_a_run(wanted: pl.Expr) -> pl.Expr:
    """A run with several findings counts once."""
    marks = wanted & (col("runs") > 0)
    return marks & pl.struct("session_index", "run", marks.alias("marks")).is_first_distinct()


def _day() -> pl.Expr:
    return col("time").dt.date().cast(pl.String)


def _sessions(where: pl.Expr) -> pl.Expr:
    return col("session_index").filter(where).n_unique()


def _known_sum(*names: str) -> pl.Expr:
    return pl.when(col(names).count() > 0).then(col(names).sum())


def _waste() -> list[pl.Expr]:
    return [
        col(*_COUNTS, *_WASTED).sum(),
        _known_sum(*_MAYBE_WASTED),
        col("estimated", "partial", "tokens_partial").any(),
    ]


def _spending() -> list[pl.Expr]:
    return [
        col("session_index").n_unique().alias("sessions"),
        _sessions(col("incidents")).alias("flagged_sessions"),
        col(*_SPENT, *_RUNS_HIT).sum(),
        _known_sum(*TOKENS, "spent_usd", *SPLIT),
        col("spent_estimated", "spent_partial").any(),
    ]


def _with_rates(table: pl.LazyFrame) -> pl.LazyFrame:
    rates = {
        f"{prefix}{name}": value.round(4)
        for prefix, hits in (("", "incident_runs"), ("loop_", "loop_runs"))
        for name, value in zip(("rate", "rate_low", "rate_high"), wilson(col(hits), col("runs")), strict=True)
    }
    return table.with_columns(**rates)


def _ranked(table: pl.LazyFrame, name: str, *measures: str | pl.Expr) -> pl.LazyFrame:
    """Largest first. The name settles ties, so that the order never depends on chance."""
    return table.sort(*measures, name, descending=[*(True for _ in measures), False], nulls_last=True)


def _finished(table: pl.LazyFrame) -> pl.DataFrame:
    """The last bits of a sum depend on how threads shared it, so they are dropped before they can tip the rounding."""
    return table.with_columns(col("^.*(_usd|_weight)$").round(9).round(6)).collect()

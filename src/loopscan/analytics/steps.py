"""The frames of turns and calls."""

from collections.abc import Iterator
from functools import partial

import polars as pl

from loopscan.analytics.frames import TIME, Types, VisitAll, column_of
from loopscan.analytics.selection import Selection
from loopscan.analytics.step_rows import Row, StepRows, rows_of
from loopscan.model.costs import TOKENS
from loopscan.model.results import Results
from loopscan.redact.redactor import Redactor

_PLACE: Types = {
    "session_index": pl.UInt32,
    "session": pl.String,
    "run": pl.Int64,
    "turn": pl.Int64,
    "source": pl.String,
    "line": pl.Int64,
    "time": TIME,
    "model": pl.String,
}
_TURN: Types = {
    **_PLACE,
    "stop": pl.String,
    **dict.fromkeys(("calls", *TOKENS), pl.Int64),
    "usd": pl.Float64,
    "estimated": pl.Boolean,
}
_CALL: Types = {
    **_PLACE,
    "call": pl.Int64,
    **dict.fromkeys(("tool", "effect", "status"), pl.String),
    "failed": pl.Boolean,
    "exit_code": pl.Int64,
    **dict.fromkeys(("attempt", "outcome", "finding"), pl.String),
}
_MASKED = "model", "tool"


def step_frames(visit_all: VisitAll, results: Results) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Equal secrets get equal placeholders, whichever sessions they are in."""
    keys = {(each.unit, each.place): (index, each.summary.id) for index, each in enumerate(results.by_session)}
    parts: list[StepRows] = visit_all(partial(rows_of, settings=results.settings, selection=Selection.of(results)))
    numbering, turns, calls = Redactor(), list[Row](), list[Row]()
    for part in parts:
        for rows, own, types in (turns, part.turns, _TURN), (calls, part.calls, _CALL):
            keyed = (keys[part.session] + row for row in own)
            rows += _renumbered(keyed, types, numbering, part.secrets) if part.secrets else keyed
    return _frame(turns, _TURN), _frame(calls, _CALL)


def _renumbered(rows: Iterator[Row], types: Types, numbering: Redactor, digests: list[int]) -> Iterator[Row]:
    for row in rows:
        cells = zip(types, row, strict=True)
        yield tuple(numbering.adopt(cell, digests) if cell and name in _MASKED else cell for name, cell in cells)


def _frame(rows: list[Row], types: Types) -> pl.DataFrame:
    columns = {name: column_of([row[at] for row in rows], type) for at, (name, type) in enumerate(types.items())}
    return pl.DataFrame(columns).sort("session_index", maintain_order=True)

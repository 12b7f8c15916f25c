"""Sessions as frames of turns and calls, with fingerprints and positions but no text."""

from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any

import polars as pl

from loopscan.analytics.frames import TIME, TOKENS, Types, column_of
from loopscan.analytics.selection import Selection
from loopscan.detect.loops.steps import step_of
from loopscan.explain.costs import Meter
from loopscan.explain.runs import run_numbers
from loopscan.model.events import Call, Session, Turn
from loopscan.model.payloads import epoch, storable
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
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
Row = tuple[Any, ...]


def step_frames(read: Iterable[tuple[Session, SessionResult]], results: Results) -> tuple[pl.DataFrame, pl.DataFrame]:
    indexes = {id(result): index for index, result in enumerate(results.by_session)}
    redactor, selection = Redactor(results.settings.redact), Selection.of(results)
    turns, calls = list[Row](), list[Row]()
    for session, result in read:
        rows = _Rows(session, result, indexes[id(result)], results.settings, redactor)
        for event, row in rows.within(selection):
            (turns if isinstance(event, Turn) else calls).append(row)
    return _frame(turns, _TURN), _frame(calls, _CALL)


def _frame(rows: list[Row], types: Types) -> pl.DataFrame:
    columns = {name: column_of([row[at] for row in rows], type) for at, (name, type) in enumerate(types.items())}
    return pl.DataFrame(columns).sort("session_index", maintain_order=True)


class _Rows:
    def __init__(self, session: Session, result: SessionResult, index: int, settings: Settings, redactor: Redactor):
        self._session, self._settings, self._name = session, settings, redactor.name
        self._meter, self._key = Meter(session, settings, redactor), (index, result.summary.id)
        # Where findings overlap, a call names the narrowest.
        spans = [(f.first_call, f.last_call, f.id) for f in result.findings if f.first_call and f.last_call]
        widest_first = sorted(spans, key=lambda span: span[0] - span[1])
        self._findings = {number: id for first, last, id in widest_first for number in range(first, last + 1)}

    def within(self, selection: Selection) -> Iterator[tuple[Turn | Call, Row]]:
        numbers: dict[int, int] = {}
        turn_numbers, call_numbers = count(1), count(1)
        for run_number, run in zip(run_numbers(self._session), self._session.runs, strict=True):
            for turn, number in zip(run.turns, turn_numbers, strict=False):
                [spent] = self._meter.cost([turn]).subtotals
                if selection.admits(spent.model, spent.time):
                    numbers[turn.step] = number
                    is_measured = spent.input_tokens or spent.output_tokens
                    tokens = [getattr(spent, name) if is_measured else None for name in TOKENS]
                    facts = turn.stop, turn.calls, *tokens, spent.usd, spent.estimated
                    yield turn, (*self._place(turn, turn.at, run_number, number), *facts)
            for call, number in zip(run.calls, call_numbers, strict=False):
                if turn_number := numbers.get(call.turn.step):
                    yield call, (*self._place(call.turn, call.at, run_number, turn_number), *self._call(call, number))

    def _place(self, turn: Turn, at: int, run: int, number: int) -> Row:
        line, model = at if turn.origin.unit == "line" else None, self._meter.model_of(turn) or None
        return *self._key, run, number, storable(turn.origin.source), line, epoch(turn.time), model

    def _call(self, call: Call, number: int) -> Row:
        step = step_of(call, self._session.harness, self._settings)
        keys = step.attempt.key, step.outcome.key if call.result_step else 0
        fingerprints = (f"{key % 2**64:016x}" if key else None for key in keys)
        facts = self._name(call.name), step.attempt.effect, call.status, step.verdict == "failed", call.exit_code
        return number, *facts, *fingerprints, self._findings.get(number)

"""A session's turns and calls as rows, with fingerprints and positions but no text. Making them needs no Polars."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from msgspec import Struct

from loopscan.analytics.selection import Selection
from loopscan.detect.loops.steps import step_of
from loopscan.explain.costs import Meter
from loopscan.explain.runs import run_numbers
from loopscan.model.costs import TOKENS
from loopscan.model.events import Call, Session, Turn
from loopscan.model.payloads import epoch, storable
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor

Row = tuple[Any, ...]
"""The values of the columns in `steps.py`, from `run` on."""


class StepRows(Struct):
    session: tuple[int, int]
    """Its unit, and its place in that."""
    turns: list[Row]
    calls: list[Row]
    secrets: list[int]
    """The digests of those that were masked in the names of models and tools."""


def rows_of(session: Session, result: SessionResult, _: object, settings: Settings, selection: Selection) -> StepRows:
    redactor, turns, calls = Redactor(settings.redact), list[Row](), list[Row]()
    for event, row in _Rows(session, result, settings, redactor).within(selection):
        (turns if isinstance(event, Turn) else calls).append(row)
    return StepRows((result.unit, result.place), turns, calls, list(redactor.numbers))


class _Rows:
    def __init__(self, session: Session, result: SessionResult, settings: Settings, redactor: Redactor) -> None:
        self._session, self._settings, self._name = session, settings, redactor.name
        self._meter = Meter(session, settings, redactor)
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
        return run, number, storable(turn.origin.source), line, epoch(turn.time), model

    def _call(self, call: Call, number: int) -> Row:
        step = step_of(call, self._session.harness, self._settings)
        keys = step.attempt.key, step.outcome.key if call.result_step else 0
        fingerprints = (f"{key % 2**64:016x}" if key else None for key in keys)
        facts = self._name(call.name), step.attempt.effect, call.status, step.verdict == "failed", call.exit_code
        return number, *facts, *fingerprints, self._findings.get(number)

"""Sessions as one Polars frame, a row for each event."""

from collections.abc import Iterable, Iterator
from typing import Any

import orjson
import polars as pl

from loopscan.model.events import Call, Marker, Run, Session, Turn
from loopscan.model.payloads import Payload, epoch, storable, text_of
from loopscan.redact.redactor import Redactor

SCHEMA = pl.Schema(
    {
        "session": pl.String(),
        "format": pl.String(),
        "run": pl.Int64(),
        "step": pl.Int64(),
        "source": pl.String(),
        "line": pl.Int64(),
        "time": pl.Datetime("ms", "UTC"),
        "kind": pl.String(),
        "model": pl.String(),
        "status": pl.String(),
        "tool": pl.String(),
        "call_id": pl.String(),
        "call_step": pl.Int64(),
        "arguments": pl.String(),
        "exit_code": pl.Int64(),
        "text": pl.String(),
        "input_tokens": pl.Int64(),
        "output_tokens": pl.Int64(),
        "cache_read_tokens": pl.Int64(),
        "cache_write_tokens": pl.Int64(),
        "cost_usd": pl.Float64(),
    }
)
_NO_USAGE = (None,) * 5


def to_frame(sessions: Iterable[Session], redactor: Redactor, with_text: bool = True) -> pl.DataFrame:
    rows = _Rows(redactor, with_text)
    table = [row for session in sessions for row in sorted(rows.of(session), key=lambda row: row[3])]
    columns = dict(zip(SCHEMA, zip(*table, strict=True), strict=False))
    stored: dict[str, Any] = {**SCHEMA, "time": pl.Int64}
    return pl.DataFrame(columns or None, stored, strict=False).cast({"time": SCHEMA["time"]})


class _Rows:
    def __init__(self, redactor: Redactor, with_text: bool) -> None:
        self._redactor, self._with_text = redactor, with_text

    def of(self, session: Session) -> Iterator[tuple[Any, ...]]:
        id = self._redactor.name(session.id)
        for number, run in enumerate(session.runs, 1):
            for event, step, at, time, rest in self._events(run):
                seconds, line = epoch(time), at if event.origin.unit == "line" else None
                yield (
                    id,
                    session.format,
                    number,
                    step,
                    storable(event.origin.source),
                    line,
                    seconds and round(seconds * 1e3),
                    *rest,
                )

    def _events(self, run: Run) -> Iterator[tuple[Run | Turn | Call | Marker, int, int, Any, tuple[Any, ...]]]:
        name, no_call = self._redactor.name, (None,) * 5
        if run.prompt:
            yield run, run.step, run.at, run.time, ("user", None, None, *no_call, self._text(run.prompt), *_NO_USAGE)
        for turn in run.turns:
            u = turn.usage
            usage = (u.input, u.output, u.cache_read, u.cache_write) if u and (u.input or u.output) else _NO_USAGE[:4]
            head = "assistant", name(turn.model) or None, turn.stop
            rest = *head, *no_call, self._text(turn.error or turn.text), *usage, (u and u.cost) or None
            yield turn, turn.step, turn.at, turn.time, rest
        for call in run.calls:
            model, tool = name(call.turn.model) or None, (name(call.name), self._id(call), call.step)
            rest = "tool_call", model, call.status, *tool, self._arguments(call), None, None, *_NO_USAGE
            yield call, call.step, call.at, call.time, rest
            if call.result_step:
                rest = (
                    "tool_result",
                    model,
                    call.status,
                    *tool,
                    None,
                    call.exit_code,
                    self._text(call.result),
                    *_NO_USAGE,
                )
                yield call, call.result_step, call.result_at, call.result_time, rest
        for marker in run.markers:
            rest = "marker", None, marker.kind, *no_call, self._text(marker.text), *_NO_USAGE
            yield marker, marker.step, marker.at, marker.time, rest

    def _text(self, payload: Payload) -> str | None:
        return self._redactor.text(text_of(payload)) if self._with_text and payload else None

    def _id(self, call: Call) -> str | None:
        return self._redactor.name(call.id.strip("\0")) or None if self._with_text else None

    def _arguments(self, call: Call) -> str | None:
        if not (self._with_text and call.arguments):
            return None
        return orjson.dumps(self._redactor.value(call.decoded_arguments())).decode()

"""The event frame, as `loopscan export` writes it or a user builds it: a row for each event.

A user's frame may have as little as `kind`, `tool`, `arguments` and `text`, in the order in which things happened.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, get_args

import msgspec
from msgspec import UNSET, Raw, Struct, UnsetType

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.model.events import MarkerKind, Offer, Origin, Session, Status, Stop, Trigger, Turn, Usage
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import NOTHING, Json, Stamp, as_arguments, canonical, flatten, loads

Kind = Literal["user", "assistant", "tool_call", "tool_result", "marker"]

_ID = "event-frame"
_STOPS, _STATUSES, _MARKERS = (frozenset(get_args(each)) for each in (Stop, Status, MarkerKind))


class Row(Struct, gc=False, kw_only=True):
    """In the order of the columns."""

    session: str | int | None = None
    format: str | None = None
    run: int | None = None
    step: int | None = None
    source: str | None = None
    line: int | None = None
    time: Stamp = None
    kind: Kind
    model: str | None = None
    status: Any = None
    tool: str | None = None
    call_id: str | int | None = None
    call_step: int | None = None
    arguments: Any = None
    exit_code: int | None = None
    text: Any = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    turn_step: int | None = None
    details: str | None = None


class Facts(Struct, gc=False, omit_defaults=True):
    """Of a whole session."""

    source: str = ""
    label: str = ""
    provider: str = ""
    version: str = ""
    agent: str = ""
    channel: str = ""
    known_tools: list[str] = []
    total: Usage | None = None
    gaps: list[str] = []


class Details(Struct, gc=False, omit_defaults=True):
    """What the detectors need of an event, and few rows have."""

    session: Facts | None = None
    trigger: Trigger = "person"
    sender: str = ""
    said: str | None = None
    """Set where `text` is the turn's error."""
    thinking: str = ""
    offer: Offer | UnsetType | None = UNSET
    """Only where it changes."""
    cache_write_hour: int = 0
    hosted: bool = False
    opaque: bool = False
    budget: BudgetKind | None = None


_Placed = tuple[int, Row, Details]


def recognises(record: Json) -> bool:
    return record.get("kind") in get_args(Kind) and "tool" in record and ("arguments" in record or "text" in record)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    for document in documents:
        sessions: dict[object, list[_Placed]] = {}
        for at, record in document.values():
            try:
                row = msgspec.convert(record, Row, strict=False)
                details = msgspec.json.decode(row.details or "{}", type=Details)
            except msgspec.DecodeError as error:
                column = str(error).rpartition("`$.")[2].rstrip("`")  # the rest of the message may quote the row
                document.unread(at, f"a row with a bad value in {column if column in Row.__struct_fields__ else 'it'}")
            else:
                sessions.setdefault((row.session, row.format), []).append((at, row, details))
        for rows in sessions.values():
            yield from (_SessionReader(document.origin, part).read() for part in _in_order(rows))


def _in_order(rows: list[_Placed]) -> Iterator[list[_Placed]]:
    """Sessions that share an id are told apart by where their steps begin again."""
    steps = [row.step or 0 for _, row, _ in rows]
    if not all(steps):
        yield rows
    elif len(set(steps)) == len(steps):
        yield sorted(rows, key=lambda placed: placed[1].step or 0)
    else:
        cuts = [at for at in range(1, len(rows)) if steps[at] < steps[at - 1] or rows[at][2].session]
        yield from (rows[start:end] for start, end in pairwise([0, *cuts, len(rows)]))


class _SessionReader:
    def __init__(self, own: Origin, rows: list[_Placed]) -> None:
        first = rows[0][1]
        id = own.source if first.session is None else str(first.session)
        self._builder = SessionBuilder(Session(id, first.source or own.source, first.format or _ID), own)
        self._own, self._rows, self._origins = own, rows, dict[Origin, Origin]()
        results = [row for _, row, _ in rows if row.kind == "tool_result"]
        shared = (name for name in ("call_step", "call_id") if all(getattr(row, name) for row in results))
        self._pairing = next(shared, "format")
        """The column that pairs a result with its call. With one that is equal in all rows, they pair in order."""
        self._turns: dict[int | None, Turn] = {}
        self._offer: Offer | None = None
        self._is_answered = False

    def read(self) -> Session:
        builder, run = self._builder, None
        for at, row, details in self._rows:
            at = self._place(at, row)
            if details.session:
                self._describe(details.session)
            # A result may come after the next prompt, so its run begins nothing.
            if row.kind == "user" or details.trigger != "person" or (row.run != run and row.kind != "tool_result"):
                began = builder.prompt(at, row.time, flatten(row.text) if row.kind == "user" else NOTHING)
                began.trigger, began.sender, run = details.trigger, details.sender, row.run
            if row.kind == "assistant":
                self._turn(at, row, details)
            elif row.kind == "tool_call":
                self._call(at, row, details)
            elif row.kind == "tool_result":
                self._result(at, row)
            elif row.kind == "marker" and str(row.status) in _MARKERS:
                builder.marker(at, row.time, row.status, flatten(row.text), details.budget)
        return builder.session

    def _place(self, at: int, row: Row) -> int:
        """Evidence points into the log that the row came from, if the row tells."""
        origin = Origin(row.source, "line" if row.line else "item") if row.source else self._own
        self._builder.origin = self._origins.setdefault(origin, origin)
        return (row.line or row.step or at) if row.source else at

    def _describe(self, facts: Facts) -> None:
        session = self._builder.session
        for name in "source", "label", "provider", "version", "agent", "channel", "total", "gaps":
            setattr(session, name, getattr(facts, name) or getattr(session, name))
        session.known_tools = frozenset(facts.known_tools)

    def _turn(self, at: int, row: Row, details: Details) -> None:
        if details.offer is not UNSET:
            self._offer = details.offer
        tokens_in, tokens_out = row.input_tokens or 0, row.output_tokens or 0
        cached = row.cache_read_tokens or 0, row.cache_write_tokens or 0
        usage = Usage(tokens_in, tokens_out, *cached, row.cost_usd or 0.0, details.cache_write_hour)
        stop, text = row.status if str(row.status) in _STOPS else None, flatten(row.text)
        is_error = details.said is not None or (stop == "error" and row.turn_step is None)
        said, error = (details.said or "", text) if is_error else (text, "")
        turn = Turn(self._builder.origin, at, row.time, row.model or "", said, stop, usage, details.thinking, error)
        turn.offer, self._is_answered = self._offer, False
        self._turns[row.turn_step or row.step] = self._builder.turn(turn)

    def _call(self, at: int, row: Row, details: Details) -> None:
        builder = self._builder
        turn = self._turns.get(row.turn_step) if row.turn_step else None if self._is_answered else builder.last_turn
        if turn is None:
            turn, self._is_answered = builder.turn(Turn(builder.origin, at, row.time, row.model or "")), False
        row.call_step = row.call_step or row.step
        call = builder.call(turn, at, row.tool or "", str(getattr(row, self._pairing)), _arguments(row.arguments))
        call.id, call.hosted, call.opaque = str(row.call_id or ""), details.hosted, details.opaque
        if str(row.status) in _STATUSES:
            call.status = row.status

    def _result(self, at: int, row: Row) -> None:
        status: Status = row.status if str(row.status) in _STATUSES else "error" if row.exit_code else "answered"
        text = NOTHING if row.text is None else flatten(row.text)
        self._builder.result(at, row.time, str(getattr(row, self._pairing)), "", text, status, row.exit_code)
        self._is_answered = True


def _arguments(cell: Any) -> Raw:
    try:
        return Raw(canonical(loads(cell))) if isinstance(cell, str) else as_arguments(cell)
    except ValueError:  # free text
        return as_arguments(cell)


FORMAT = Format(
    id=_ID,
    label="event frame",
    recognises=recognises,
    reader=at_once(read),
    only_named=True,
    carries_any_harness=True,
)

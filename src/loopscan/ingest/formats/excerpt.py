"""The short transcripts that `loopscan excerpt` writes: a header, then one event a line."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Shape
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.registry import harness_of
from loopscan.model.events import MarkerKind, Offer, Session, Status, Stop, Trigger, Turn, Usage
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import Json, Stamp, as_arguments

VERSION = 1


class _Line(Struct, tag_field="event", tag=str.lower, omit_defaults=True):
    pass


class Header(_Line):
    loopscan_excerpt: int
    session: str
    format: str
    note: str = ""
    version: str = ""
    known_tools: list[str] = []
    harness: str = ""
    """The format whose harness ran the session, where that is not the format of its log."""


class User(_Line):
    text: str
    time: Stamp = None
    automatic: bool = False
    """Counts where there is no `trigger`."""
    trigger: Trigger | None = None
    sender: str = ""


class Assistant(_Line):
    time: Stamp = None
    model: str = ""
    text: str = ""
    thinking: str = ""
    stop: Stop | None = None
    error: str = ""
    usage: Usage | None = None
    offer: Offer | None = None


class Tool(_Line):
    name: str
    status: Status
    id: str = ""
    arguments: Any = None
    result: str | None = None
    exit_code: int | None = None
    hosted: bool = False
    opaque: bool = False
    result_time: Stamp = None


class Notice(_Line):
    kind: MarkerKind
    time: Stamp = None
    text: str = ""
    budget: BudgetKind | None = None


Line = Header | User | Assistant | Tool | Notice


def recognises(record: Json) -> bool:
    return "loopscan_excerpt" in record


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    shape: Shape[Line] = Shape(Line)
    for document in documents:
        builder = SessionBuilder(Session("", document.origin.source, ""), document.origin)
        for at, line in document.decoded(shape):
            if isinstance(line, Header) and line.loopscan_excerpt > VERSION:
                document.problem(at, "this excerpt was written by a newer loopscan; upgrade to read it")
                break
            _read_line(line, at, builder)
        else:
            yield builder.session


def _read_line(line: Line, at: int, builder: SessionBuilder) -> None:
    if isinstance(line, Header):
        session = builder.session
        session.id, session.format, session.version = f"excerpt of {line.session}", line.format, line.version
        session.known_tools = frozenset(line.known_tools)
        session.harness = harness_of(line.harness or line.format)
    elif isinstance(line, User):
        run = builder.prompt(at, line.time, line.text)
        run.trigger, run.sender = line.trigger or ("schedule" if line.automatic else "person"), line.sender
    elif isinstance(line, Assistant):
        details = line.model, line.text, line.stop, line.usage, line.thinking, line.error, line.offer
        builder.turn(Turn(builder.origin, at, line.time, *details))
    elif isinstance(line, Notice):
        builder.marker(at, line.time, line.kind, line.text, line.budget)
    else:
        turn = builder.last_turn or builder.turn(Turn(builder.origin, at))
        call = builder.call(turn, at, line.name, str(at), as_arguments(line.arguments))
        if line.result is not None:
            builder.result(at, line.result_time or turn.time, str(at), "", line.result, line.status)
        call.id, call.exit_code, call.hosted, call.opaque = line.id, line.exit_code, line.hosted, line.opaque


FORMAT = Format(
    id="excerpt",
    label="loopscan excerpt",
    recognises=recognises,
    reader=at_once(read),
    carries_any_harness=True,
)

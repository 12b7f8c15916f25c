"""The vocabulary in which every message list is read, and the writer that turns it into events."""

from collections.abc import Callable
from typing import Literal

from msgspec import Raw, Struct

from loopscan.ingest.builder import SessionBuilder
from loopscan.model.events import Call, Offer, Status, Stop, Turn, Usage
from loopscan.model.harness import BudgetKind
from loopscan.model.payloads import NOTHING, Json, Payload, Stamp, text_of

Kind = Literal[
    "instructions",  # a system message
    "user",  # starts a run if it follows an answer, and is a nudge otherwise
    "continuation",  # the framework, in the user's name, tells the agent to go on
    "text",
    "thinking",
    "call",
    "result",
    "failure",  # a request that the provider refused, with the error
    "error",  # the harness gave up, with its reason
    "budget",
    "delivery",  # the answer was handed in by another way than a final message
    "compaction",
    "catalogue",
    "unread",  # may hold a call and was not understood; the content says what it is
]
FROM_MODEL = frozenset({"text", "thinking", "call"})


class Item(Struct, gc=False):
    kind: Kind
    content: Payload = ""
    name: str = ""
    id: str = ""
    arguments: Raw = NOTHING
    status: Status = "answered"
    opens_turn: bool = False
    """Known to begin a model response. In a bare item list that shows only by what came before."""
    served: bool = False
    """Run on the server, so clients may leave it out when they resend the history."""
    hosted: bool = False
    opaque: bool = False
    alias: str = ""
    """Another id by which a result may name this call."""
    approval: str = ""
    """The request for approval that this call carries out, and which already counts as the call."""
    change: Json | None = None
    """For a catalogue item: the names added and removed, and the MCP server that it lists."""
    time: Stamp = None
    exit_code: int | None = None
    budget: BudgetKind | None = None
    # Where the log has them message by message, these three describe the response that the item is part of.
    model: str = ""
    usage: Usage | None = None
    stop: Stop | None = None
    then: list[Item] | None = None
    """Items that were found inside this one's text, and are written after it."""


class Reply(Struct, gc=False):
    items: list[Item]
    id: str = ""
    model: str = ""
    time: Stamp = None
    stop: Stop | None = None
    error: str = ""
    usage: Usage | None = None


class ItemWriter:
    __slots__ = ("_aliases", "_builder", "_open", "_turn", "_unread", "model", "offer")

    def __init__(self, builder: SessionBuilder, unread: Callable[[int, str], None] | None = None) -> None:
        self._builder = builder
        self._unread = unread or builder.unread
        self._turn: Turn | None = None
        self._open: list[Call] = []
        self._aliases: dict[str, str] = {}
        self.model = ""
        self.offer: Offer | None = None

    def end_turn(self) -> None:
        self._turn = None

    def turn(self, at: int, time: Stamp) -> Turn:
        if self._turn is None:
            builder = self._builder
            self._turn = builder.turn(Turn(builder.origin, at, time, self.model, offer=self.offer))
            self._open = []
        return self._turn

    def bill(self, usage: Usage | None, at: int, time: Stamp) -> Turn:
        """Close the response that was just written, and charge it."""
        turn = self._builder.last_turn
        if turn is None or turn.usage is not None:
            self._turn = None
            turn = self.turn(at, time)
        turn.usage = usage
        self._turn = None
        return turn

    def call(self, at: int, time: Stamp, name: str, id: str, arguments: Raw) -> Call:
        call = self._builder.call(self._turn or self.turn(at, time), at, name, id, arguments)
        self._open.append(call)
        return call

    def result(
        self, at: int, time: Stamp, id: str, name: str, content: Payload, status: Status, exit_code: int | None = None
    ) -> None:
        self._turn = None
        id = id if self._builder.is_waiting(id) else self._id_by_position(id)
        self._builder.result(at, time, id, name, content, status, exit_code)

    def failure(self, at: int, time: Stamp, error: str) -> None:
        self._turn = None
        self._builder.turn(Turn(self._builder.origin, at, time, self.model, stop="error", error=error))

    def write(self, item: Item, at: int, time: Stamp) -> None:
        kind, builder, time = item.kind, self._builder, item.time or time
        if item.opens_turn:
            self._turn = None
        if kind == "call":
            if item.approval and builder.is_waiting(item.approval):
                return
            call = self.call(at, time, item.name, item.id, item.arguments)
            call.hosted, call.opaque = item.hosted, item.opaque
            if item.served:  # what the model says next, it says knowing the result
                self._turn = None
            if item.alias:
                self._aliases[item.alias] = item.id
        elif kind == "result":
            self.result(at, time, item.id, item.name, item.content, item.status, item.exit_code)
        elif kind == "text":
            self.turn(at, time).say(text_of(item.content))
        elif kind == "thinking":
            self.turn(at, time).thinking = item.content or " "
        elif kind == "user":
            self._turn = None
            builder.user(at, time, item.content)
        else:
            self._write_rare(item, at, time)
        if item.usage or item.model or item.stop:
            turn = builder.last_turn or self.turn(at, time)
            turn.usage, turn.model, turn.stop = (
                item.usage or turn.usage,
                item.model or turn.model,
                item.stop or turn.stop,
            )
        for inner in item.then or ():
            self.write(inner, at, time)

    def _write_rare(self, item: Item, at: int, time: Stamp) -> None:
        kind, builder = item.kind, self._builder
        if kind == "continuation":
            self._turn = None
            builder.prompt(at, time, item.content).trigger = "continuation"
        elif kind == "failure":
            self.failure(at, time, text_of(item.content))
        elif kind == "compaction" or kind == "error" or kind == "budget" or kind == "delivery":
            builder.marker(at, time, kind, item.content, item.budget)
        elif kind == "unread":
            self._unread(at, text_of(item.content))

    def _id_by_position(self, id: str) -> str:
        """Clients rewrite ids, and legacy function calls have none."""
        if id in self._aliases:
            return self._aliases[id]
        while self._open and (self._open[0].status != "unanswered" or self._open[0].hosted):
            del self._open[0]
        return self._open[0].id if self._open else id

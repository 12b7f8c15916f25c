"""The three API dialects in one vocabulary, and the writer that turns it into events."""

from typing import Literal

from msgspec import Raw, Struct

from loopscan.ingest.builder import SessionBuilder
from loopscan.model.events import Call, Offer, Status, Stop, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, Payload, Stamp, text_of

Kind = Literal["user", "text", "thinking", "call", "result", "compaction", "catalogue"]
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


class Reply(Struct, gc=False):
    items: list[Item]
    id: str = ""
    model: str = ""
    time: Stamp = None
    stop: Stop | None = None
    error: str = ""
    usage: Usage | None = None


class ItemWriter:
    __slots__ = ("_aliases", "_builder", "_open", "_turn", "model", "offer")

    def __init__(self, builder: SessionBuilder) -> None:
        self._builder = builder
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

    def write(self, item: Item, at: int, time: Stamp) -> None:
        kind, builder = item.kind, self._builder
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
            self.result(at, time, item.id, item.name, item.content, item.status)
        elif kind == "text":
            self.turn(at, time).say(text_of(item.content))
        elif kind == "thinking":
            self.turn(at, time).thinking = item.content or " "
        elif kind == "user":
            self._turn = None
            builder.user(at, time, item.content)
        elif kind == "compaction":
            builder.marker(at, time, "compaction")

    def _id_by_position(self, id: str) -> str:
        """Clients rewrite ids, and legacy function calls have none."""
        if id in self._aliases:
            return self._aliases[id]
        while self._open and (self._open[0].status != "unanswered" or self._open[0].hosted):
            del self._open[0]
        return self._open[0].id if self._open else id

"""One conversation among API exchanges, and how it becomes a session."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.api.bodies import options_of
from loopscan.ingest.formats.api.catalogue import Catalogue
from loopscan.ingest.formats.api.envelope import Envelope
from loopscan.ingest.formats.api.items import FROM_MODEL, Item, ItemWriter, Reply
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.model.events import Origin, Session, Usage
from loopscan.model.payloads import Json, string

State = Literal["answered", "failed", "unanswered"]


class Step(Struct, gc=False):
    """One exchange within its conversation."""

    origin: Origin
    at: int
    envelope: Envelope
    history: list[Item]
    reply: Reply | None
    places: list[int]
    """Where each history item stands, if they were saved one to a record."""
    asked: int | str = 0
    """Equal for two attempts at the same request."""
    options: Json = {}

    def keep_from(self, start: int, before: Step | None) -> None:
        """Let go of all that is already known, which in a long conversation is nearly everything."""
        self.history, self.places = list(map(replace, self.history[start:])), self.places[start:]
        options = options_of(self.envelope.request, self.envelope.response)
        self.options = before.options if before and before.options == options else options
        self.envelope = replace(self.envelope, request={}, response={})


class Thread:
    def __init__(self, id: str, format: str, fingerprint: int) -> None:
        self._id, self._format, self._fingerprint = id, format, fingerprint
        self.steps: list[Step] = []
        self.trailing: list[Item] = []
        """What followed the last anchor of the last request."""
        self.last_call = ""

    @property
    def state(self) -> State:
        reply = self.steps[-1].reply
        return "unanswered" if reply is None else "failed" if reply.stop == "error" or not reply.items else "answered"

    def last_reply_id(self) -> str:
        return next((step.reply.id for step in reversed(self.steps) if step.reply and step.reply.id), "")

    def ends_as(self, items: list[Item], start: int) -> bool:
        """Whether a history goes on from `start` as this one did.

        Only a saved conversation must, since clients may shorten the results that they resend.
        """
        step = self.steps[-1]
        if step.reply or ("model" in step.options and not any(item.kind == "text" for item in self.trailing)):
            return True
        resent = items[start : start + len(self.trailing)]
        return [item.content for item in resent] == [item.content for item in self.trailing]

    def retried(self, asked: int | str) -> bool:
        """If this repeats the last request, the client threw that response away, and its calls never ran."""
        step = self.steps[-1]
        if step.asked != asked:
            return False
        if step.reply:
            step.reply.items = []
            step.reply.stop = step.reply.stop if step.reply.stop == "error" else None
        return True

    def awaits(self, id: str, resent: Item | None) -> bool:
        reply = self.steps[-1].reply
        calls = [item for item in reply.items if item.kind == "call"] if reply else []
        if resent is None:
            return any(call.id == id for call in calls)
        return any((c.id, c.name, c.arguments) == (resent.id, resent.name, resent.arguments) for c in calls)

    def session(self, unread: Callable[[Origin, int, str], None]) -> Session:
        first = self.steps[0]
        reply_id = first.reply.id if first.reply else ""
        session = Session(self._id or reply_id or f"{self._fingerprint:016x}", first.origin.source, self._format)
        session.provider = first.envelope.provider
        builder = SessionBuilder(session, first.origin)
        writer, catalogue = ItemWriter(builder, lambda at, cause: unread(builder.origin, at, cause)), Catalogue()
        items = [item for step in self.steps for item in step.history + (step.reply.items if step.reply else [])]
        find_text_calls(items, has_tools=any("tools" in step.options for step in self.steps))
        for step in self.steps:
            builder.origin = step.origin
            _write_step(step, builder, writer, catalogue)
        return session


def _write_step(step: Step, builder: SessionBuilder, writer: ItemWriter, catalogue: Catalogue) -> None:
    reply = step.reply
    time = step.envelope.time or (reply.time if reply else None)
    for item in step.history + (reply.items if reply else []):
        if item.change:
            catalogue.update(item.change)
    offer = catalogue.offer(step.options)
    writer.model = (reply.model if reply else "") or string(step.options.get("model")) or step.envelope.model
    writer.offer = replace(offer, inherited=True)
    # History carries no times. What continues a known conversation arrived just before this request.
    arrived = time if builder.session.runs or not any(item.kind in FROM_MODEL for item in step.history) else None
    for index, item in enumerate(step.history):
        writer.write(item, step.places[index] if step.places else step.at, arrived)
    if reply is None:
        return
    before = builder.last_turn
    if not step.history and before and before.text and not before.calls:
        builder.prompt(step.at, time, "")  # the request that followed this answer was not saved
    writer.offer = writer.offer if step.envelope.may_lack_tools else offer
    writer.end_turn()
    for item in reply.items:
        writer.write(item, step.at, time)
    turn = builder.last_turn
    if turn is None or turn is before:
        turn = writer.turn(step.at, time)
    writer.end_turn()
    turn.stop, turn.usage = reply.stop, reply.usage or turn.usage
    if step.envelope.cost:
        turn.usage = replace(turn.usage or Usage(), cost=step.envelope.cost)
    if reply.stop == "error":
        turn.error = reply.error
    elif reply.error:
        builder.marker(step.at, time, "error", reply.error)

"""One conversation among API exchanges, and how it becomes a session."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.api.catalogue import Catalogue
from loopscan.ingest.formats.api.envelopes import Envelope
from loopscan.ingest.formats.api.items import FROM_MODEL, Item, ItemWriter, Reply
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.model.events import Origin, Session, Usage
from loopscan.model.payloads import Json, string

_CONTENT = ("messages", "input", "output", "choices", "content", "places", "system", "instructions")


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

    def keep_from(self, start: int) -> None:
        """Let go of all that is already known, which in a long conversation is nearly everything."""
        self.history, self.places = self.history[start:], self.places[start:]
        bodies = self.envelope.response, self.envelope.request
        self.options = {key: value for body in bodies for key, value in body.items() if value and key not in _CONTENT}
        links = {key: self.options.get(key) for key in ("id", "previous_response_id", "conversation")}
        self.envelope = replace(self.envelope, request={}, response=links)


class Thread:
    def __init__(self, id: str, format: str, fingerprint: int) -> None:
        self._id, self._format, self._fingerprint = id, format, fingerprint
        self.steps: list[Step] = []
        self.tip = 0
        """The hash of the history that the next request would resend."""
        self.trailing = 0
        """How many items followed the last anchor of the last request."""
        self.last_call = ""
        self.marks: set[str] = set()
        """The ids and texts of the latest model response."""

    def last_reply_id(self) -> str:
        return next((step.reply.id for step in reversed(self.steps) if step.reply and step.reply.id), "")

    def may_continue(self, rest: list[Item], last: Item | None) -> bool:
        """Whether a request can follow, given that its history matches up to `rest`."""
        reply = self.steps[-1].reply
        if reply is None:
            # Two saved conversations that agree so far but for their ids are two trials.
            return last is None or last.id in self.marks or any(item.kind in FROM_MODEL for item in rest) or not last.id
        # An answered request that comes again unchanged is a rerun.
        return bool(rest) or reply.stop == "error" or not reply.items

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
    writer.model = (reply.model if reply else "") or string(step.options.get("model"))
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
    writer.offer = offer
    writer.end_turn()
    for item in reply.items:
        writer.write(item, step.at, time)
    turn = builder.last_turn
    if turn is None or turn is before:
        turn = writer.turn(step.at, time)
    writer.end_turn()
    turn.stop, turn.usage = reply.stop, reply.usage
    if step.envelope.cost:
        turn.usage = replace(turn.usage or Usage(), cost=step.envelope.cost)
    if reply.stop == "error":
        turn.error = reply.error
    elif reply.error:
        builder.marker(step.at, time, "error", reply.error)

"""A conversation whose tools have spans of their own. A call may be in a model's output, in a tool span, or in both."""

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.formats.api.bodies import read_message
from loopscan.ingest.formats.api.calls import first_of
from loopscan.ingest.formats.api.catalogue import declared_names
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.ingest.formats.otel import attributes as said
from loopscan.ingest.formats.otel.spans import Span
from loopscan.model.events import Call, Offer, Session, Status, Turn
from loopscan.model.payloads import NOTHING, Payload, as_arguments, flatten, string, text_of


def _prompt(request: Span | None) -> Payload:
    messages = said.messages_sent(request.attributes) if request else []
    items = (item for message in reversed(messages) for item in read_message(message)[0])
    return next((item.content for item in items if item.kind == "user"), NOTHING)


class Conversation:
    def __init__(self, id: str, spans: list[Span]) -> None:
        self.builder = SessionBuilder(Session(id, spans[0].origin.source, "otel"), spans[0].origin)
        self._open: list[Call] = []
        self._model = ""
        self._batch_end = 0.0
        trace, first_requests = None, {span.trace: span for span in reversed(spans) if span.role == "model"}
        for span in spans:
            self.builder.origin = span.origin
            if span.trace != trace and (trace is None or span.role == "agent" or not self._open):
                self.builder.prompt(span.at, span.start, _prompt(first_requests.get(span.trace)))
            trace = span.trace
            self._model = string(first_of(span.attributes, said.MODEL)) or self._model
            {"model": self._response, "tool": self._tool, "agent": self._agent}[span.role or ""](span)

    def _agent(self, span: Span) -> None:
        session = self.builder.session
        session.agent = session.agent or string(span.attributes.get("gen_ai.agent.name"))
        if span.error:
            self.builder.marker(span.at, span.end, "error", span.error)

    def _response(self, span: Span) -> None:
        builder, attributes = self.builder, span.attributes
        if self._open:
            self._answer_from_input(span)
        items, _ = read_message(said.message_received(attributes))
        turn = Turn(span.origin, span.at, span.end, self._model, usage=read_usage(said.usage(attributes)))
        turn.said = "".join(text_of(item.content) for item in items if item.kind == "text")
        if names := declared_names(said.tools_offered(attributes)):
            turn.offer = Offer(frozenset(names), complete=True, inherited=True)  # exporters may cut the list short
        if span.error is not None:
            turn.stop, turn.error = "error", span.error
        elif said.finish_reason(attributes) == "length":
            turn.stop = "length"
        builder.turn(turn)
        self._open = [builder.call(turn, span.at, i.name, i.id, i.arguments) for i in items if i.kind == "call"]
        self._batch_end = float("inf")

    def _answer_from_input(self, span: Span) -> None:
        """A tool with no span has its result only in the model's next input."""
        for message in reversed(said.messages_sent(span.attributes)):
            for item in read_message(message)[0]:
                if item.kind == "result" and (call := next((c for c in self._open if c.id and c.id == item.id), None)):
                    self._open.remove(call)
                    self.builder.result(span.at, span.start, call.id, "", item.content, item.status)

    def _tool(self, span: Span) -> None:
        builder, attributes = self.builder, span.attributes
        name, id = string(first_of(attributes, said.TOOL)), string(first_of(attributes, said.CALL_ID))
        if not name:
            builder.unread(span.at, "a tool span that does not name its tool")
            return
        call = next((c for c in self._open if c.name == name and (not id or not c.id or c.id == id)), None)
        if call is not None:
            self._open.remove(call)
        else:
            turn = builder.last_turn
            # With no model span to say so, only calls that overlap in time are one batch.
            if turn is None or (turn.calls and span.start >= self._batch_end):
                turn = builder.turn(Turn(span.origin, span.at, span.start, self._model, stop="tools"))
            self._batch_end = span.end
            arguments = as_arguments(first_of(attributes, said.ARGUMENTS))
            call = builder.call(turn, span.at, name, id or span.id, arguments)
        result = first_of(attributes, said.RESULT)
        if result is not None or span.error is not None:
            status: Status = "answered" if span.error is None else "error"
            builder.result(span.at, span.end, call.id, "", flatten(result) or span.error or "", status)

"""OpenTelemetry GenAI spans. They are unordered, and nested instrumentations report one model call twice.

With model spans alone, each is an API exchange, and may have a trace to itself. Those are joined by their histories.
"""

from collections.abc import Iterator

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api.calls import first_of
from loopscan.ingest.formats.api.envelope import Envelope
from loopscan.ingest.formats.api.threads import FEWEST_PIECES, Exchange, Threads
from loopscan.ingest.formats.otel import attributes as said
from loopscan.ingest.formats.otel.spans import Span, holds_spans, spans_in
from loopscan.ingest.formats.otel.tool_spans import Conversation
from loopscan.model.events import Session
from loopscan.model.payloads import objects, string

_CONVERSATION = ("gen_ai.conversation.id", "session.id")


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    spans: dict[tuple[str, str], Span] = {}
    for document in documents:
        for at, value in document.values():
            for record in objects(value if isinstance(value, list) else [value]):
                for span in spans_in(record, document.origin, at):
                    spans.setdefault((span.trace, span.id or f"{span.start}{span.role}"), span)
    named = {s.trace: id for s in spans.values() if (id := string(first_of(s.attributes, _CONVERSATION)))}
    conversations: dict[str, list[Span]] = {}
    for span in sorted(_innermost(spans), key=lambda span: (span.start, span.id)):
        conversations.setdefault(named.get(span.trace, span.trace), []).append(span)
    context.links.update(conversations, (trace for trace, _ in spans))
    by_origin, threads = {document.origin: document for document in documents}, Threads(context.links)
    exchanges, lone = [], []
    for id, members in conversations.items():
        has_tool_spans = any(span.role == "tool" for span in members)
        models = [] if has_tool_spans else [span for span in members if span.role == "model"]
        for span in filter(_hides_calls, models):
            cause = "a model span whose calls were cut off or not recorded; capture message content in full"
            by_origin[span.origin].unread(span.at, cause)
        is_traffic = models and not any(span.role == "agent" and span.error for span in members)
        if is_traffic and all(said.messages_sent(span.attributes) for span in models):
            exchanges += models
        else:
            lone += models if len(models) == 1 and said.message_received(models[0].attributes)["tool_calls"] else []
            yield Conversation(id, members).builder.session
    if len(lone) >= FEWEST_PIECES:
        by_origin[lone[0].origin].unread(lone[0].at, "model spans that nothing joins; capture their input messages")
    for span in sorted(exchanges, key=lambda span: (span.start, span.id)):
        threads.add(Exchange(_envelope(span, named.get(span.trace, "")), span.origin, span.at), alone=True)
    for session in threads.sessions(lambda origin, at, cause: by_origin[origin].unread(at, cause)):
        session.agent = _agent_name(conversations.get(session.id.partition("#")[0], []))
        yield session


def _agent_name(spans: list[Span]) -> str:
    return next((string(span.attributes.get("gen_ai.agent.name")) for span in spans if span.role == "agent"), "")


def _hides_calls(span: Span) -> bool:
    is_calling = said.finish_reason(span.attributes) == "tool_calls"
    return said.is_cut(span.attributes) or (is_calling and not said.message_received(span.attributes)["tool_calls"])


def _envelope(span: Span, conversation: str) -> Envelope:
    attributes = span.attributes
    request = {"model": first_of(attributes, said.MODEL), "messages": said.messages_sent(attributes)}
    request["tools"] = said.tools_offered(attributes)
    choice = {"message": said.message_received(attributes), "finish_reason": said.finish_reason(attributes)}
    response = {"choices": [choice], "usage": said.usage(attributes)}
    if span.error is not None:
        response = {"error": span.error or "error"}
    id = conversation or span.trace
    return Envelope(request, response, span.end, id=id, group=conversation, format="otel", may_lack_tools=True)


def _innermost(spans: dict[tuple[str, str], Span]) -> list[Span]:
    """The spans that matter, without those that only wrap another report of the same call."""
    kept = {key: span for key, span in spans.items() if span.role}
    wrappers = set()
    for key, span in kept.items():
        above, hops = (span.trace, span.parent), 0
        while above in spans and above not in kept and (hops := hops + 1) < 50:
            above = span.trace, spans[above].parent
        if above != key and (outer := kept.get(above)) and outer.role == span.role != "agent":
            tools = {string(first_of(each.attributes, said.TOOL)) for each in (outer, span)}
            wrappers.update([above] if span.role == "model" or len(tools) == 1 else [])
    return [span for key, span in kept.items() if key not in wrappers]


FORMAT = Format(
    id="otel",
    label="OpenTelemetry",
    recognises=holds_spans,
    reader=at_once(read),
    carries_any_harness=True,
)

"""OpenTelemetry GenAI spans, in the standard, OpenInference and indexed (OpenLLMetry) spellings.

Spans are unordered, nested instrumentations report one model call twice, and a call may appear in a model's output,
in a tool span, or in both.
"""

from collections.abc import Iterator
from typing import Any

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.otel.spans import Span, indexed, spans_in
from loopscan.model.events import Call, Offer, Session, Status, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, as_arguments, count, dig, flatten, objects, parsed, string

_MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name")
_TOOL = ("gen_ai.tool.name", "tool.name")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "gcp.vertex.agent.tool_call_args", "input.value")
_RESULT = ("gen_ai.tool.call.result", "gcp.vertex.agent.tool_response", "output.value")
_TOKENS = (
    ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt"),
    ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion"),
    (
        "gen_ai.usage.cache_read.input_tokens",
        "gen_ai.usage.cache_read_input_tokens",
        "llm.token_count.prompt_details.cache_read",
    ),
)


def recognises(record: Json) -> bool:
    first = next(iter(objects(record.get("batches") or record.get("data"))), {})
    return "resourceSpans" in record or ("batches" in record and "resource" in first) or "traceID" in first


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    spans: dict[tuple[str, str], Span] = {}
    for document in documents:
        for at, record in document.objects():
            for span in spans_in(record, document.origin, at):
                spans.setdefault((span.trace, span.id), span)
    named = {s.trace: id for s in spans.values() if (id := string(s.attributes.get("gen_ai.conversation.id")))}
    conversations: dict[str, list[Span]] = {}
    for span in sorted(_innermost(spans), key=lambda span: (span.start, span.id)):
        conversations.setdefault(named.get(span.trace, span.trace), []).append(span)
    context.links.update(conversations, (trace for trace, _ in spans))
    for id, members in conversations.items():
        yield _Conversation(id, members).builder.session


def _first(attributes: Json, names: tuple[str, ...]) -> Any:
    return next((attributes[name] for name in names if attributes.get(name) is not None), None)


def _role(span: Span) -> str | None:
    attributes = span.attributes
    operation = attributes.get("gen_ai.operation.name") or attributes.get("openinference.span.kind")
    if operation in ("execute_tool", "TOOL"):
        return "tool"
    if operation in ("chat", "generate_content", "text_completion", "LLM"):
        return "model"
    if operation in ("invoke_agent", "AGENT"):
        return "agent"
    return "model" if operation is None and "gen_ai.request.model" in attributes else None


def _innermost(spans: dict[tuple[str, str], Span]) -> list[Span]:
    """The spans that matter, without those that only wrap another report of the same call."""
    roles = {key: role for key, span in spans.items() if (role := _role(span))}
    wrappers = set()
    for key, role in roles.items():
        above, hops = (key[0], spans[key].parent), 0
        while above in spans and above not in roles and (hops := hops + 1) < 50:
            above = key[0], spans[above].parent
        same_tool = above in spans and _first(spans[above].attributes, _TOOL) == _first(spans[key].attributes, _TOOL)
        if above != key and roles.get(above) == role != "agent" and same_tool:
            wrappers.add(above)
    return [spans[key] for key in roles if key not in wrappers]


def _output(attributes: Json) -> tuple[str, list[tuple[Any, Any, Any]]]:
    """A model's text, and its calls as id, name and arguments."""
    texts, calls = [], []
    for message in objects(parsed(attributes.get("gen_ai.output.messages")))[:1]:
        parts = objects(message.get("parts"))
        texts += [part.get("content") for part in parts if part.get("type") == "text"]
        calls += [(p.get("id"), p.get("name"), p.get("arguments")) for p in parts if p.get("type") == "tool_call"]
    for message in indexed(attributes, "llm.output_messages")[:1]:
        texts += [message.get("message.content"), message.get("message.contents.0.message_content.text")]
        for call in indexed(message, "message.tool_calls"):
            name, arguments = (call.get(f"tool_call.function.{key}") for key in ("name", "arguments"))
            calls.append((call.get("tool_call.id"), name, arguments))
    for message in indexed(attributes, "gen_ai.completion")[:1]:
        texts.append(message.get("content"))
        calls += [(call.get("id"), call.get("name"), call.get("arguments")) for call in indexed(message, "tool_calls")]
    return "".join(map(string, texts)), calls


def _replayed_results(attributes: Json) -> Iterator[tuple[Any, Any]]:
    """Results in a model's input, newest first: the only record of them when there are no tool spans."""
    for message in reversed(objects(parsed(attributes.get("gen_ai.input.messages")))):
        yield from ((part.get("id"), part["response"]) for part in objects(message.get("parts")) if "response" in part)
    for message in reversed(indexed(attributes, "llm.input_messages")):
        yield message.get("message.tool_call_id"), message.get("message.content")
    for message in reversed(indexed(attributes, "gen_ai.prompt")):
        yield message.get("tool_call_id"), message.get("content")


def _offer(attributes: Json) -> Offer | None:
    tools = objects(parsed(attributes.get("gen_ai.tool.definitions"))) + indexed(attributes, "llm.request.functions")
    tools += objects([parsed(tool.get("tool.json_schema")) for tool in indexed(attributes, "llm.tools")])
    names = frozenset(string(tool.get("name") or dig(tool, "function", "name")) for tool in tools)
    # Exporters drop attributes past a count, so the list may be cut short.
    return Offer(names, "" not in names, True) if names else None


class _Conversation:
    def __init__(self, id: str, spans: list[Span]) -> None:
        self.builder = SessionBuilder(Session(id, spans[0].origin.source, "otel"), spans[0].origin)
        self._open: list[Call] = []
        self._model = ""
        self._batch_end = 0.0
        trace = None
        for span in spans:
            self.builder.origin = span.origin
            if span.trace != trace and (trace is None or _role(span) == "agent" or not self._open):
                self.builder.prompt(span.at, span.start, NOTHING)
            trace = span.trace
            self._model = string(_first(span.attributes, _MODEL)) or self._model
            {"model": self._response, "tool": self._tool, "agent": self._agent}[_role(span) or ""](span)

    def _agent(self, span: Span) -> None:
        session = self.builder.session
        session.agent = session.agent or string(span.attributes.get("gen_ai.agent.name"))
        if span.error:
            self.builder.marker(span.at, span.end, "error", span.error)

    def _response(self, span: Span) -> None:
        builder, attributes = self.builder, span.attributes
        for id, content in _replayed_results(attributes) if self._open else ():
            if call := next((call for call in self._open if id and call.id == id), None):
                self._open.remove(call)
                builder.result(span.at, span.start, call.id, "", flatten(content), "answered")
        text, calls = _output(attributes)
        turn = Turn(span.origin, span.at, span.end, self._model, text, offer=_offer(attributes))
        fresh, output, cached = (count(_first(attributes, names)) for names in _TOKENS)
        turn.usage = Usage(fresh, output, cached)
        reasons = flatten(_first(attributes, ("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason")))
        if span.error is not None:
            turn.stop, turn.error = "error", span.error
        elif "length" in reasons or "max_tokens" in reasons.lower():
            turn.stop = "length"
        builder.turn(turn)
        self._open = [builder.call(turn, span.at, string(n), string(id), as_arguments(a)) for id, n, a in calls]
        self._batch_end = float("inf")

    def _tool(self, span: Span) -> None:
        builder, attributes = self.builder, span.attributes
        name, id = string(_first(attributes, _TOOL)), string(attributes.get("gen_ai.tool.call.id"))
        call = next((c for c in self._open if c.name == name and (not id or not c.id or c.id == id)), None)
        if call is not None:
            self._open.remove(call)
        else:
            turn = builder.last_turn
            # With no model span to say so, only calls that overlap in time are one batch.
            if turn is None or (turn.calls and span.start >= self._batch_end):
                turn = builder.turn(Turn(span.origin, span.at, span.start, self._model, stop="tools"))
            self._batch_end = span.end
            call = builder.call(turn, span.at, name, id or span.id, as_arguments(_first(attributes, _ARGUMENTS)))
        result = _first(attributes, _RESULT)
        if result is not None or span.error is not None:
            status: Status = "answered" if span.error is None else "error"
            builder.result(span.at, span.end, call.id, "", flatten(result) or span.error or "", status)


FORMAT = Format(
    id="otel",
    label="OpenTelemetry",
    recognises=recognises,
    reader=at_once(read),
    carries_any_harness=True,
)

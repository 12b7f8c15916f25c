"""Langfuse traces and observations, from its web interface, API and exports.

Observations are spans under other names, so they are respelt and read as OpenTelemetry's are. A downloaded trace
lists them twice, and inputs and outputs are in the form of whichever library was traced, often as JSON in a string.
"""

from collections.abc import Iterator
from typing import Any

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api import bodies
from loopscan.ingest.formats.api.calls import CALL_KEYS, looks_like_call, read_calls
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.ingest.formats.gemini.parts import either
from loopscan.ingest.formats.langchain import messages as langchain
from loopscan.ingest.formats.otel import traces
from loopscan.ingest.formats.unknown import account_for
from loopscan.model.events import Session, Usage
from loopscan.model.payloads import (
    Buffer,
    Json,
    amount,
    canonical,
    count,
    dig,
    flatten,
    obj,
    objects,
    parsed,
    string,
    text_of,
)

_OPERATIONS = {"GENERATION": "chat", "TOOL": "execute_tool", "AGENT": "invoke_agent"}
_TYPES = frozenset({*_OPERATIONS, "SPAN", "EVENT", "CHAIN", "RETRIEVER", "EVALUATOR", "EMBEDDING", "GUARDRAIL"})
_OWN_KEYS = frozenset({"traceId", "trace_id", "parentObservationId", "parent_observation_id"})
_DEEPEST = 100


def _is_observation(value: Json) -> bool:
    is_marked = string(value.get("type")) in _TYPES or ("usageDetails" in value and "startTime" in value)
    return is_marked and not _OWN_KEYS.isdisjoint(value)


def _observations(record: Json, depth: int = 0) -> Iterator[Json]:
    """Each with its trace's session."""
    if _is_observation(record):
        yield record
    elif depth < 3:
        trace = obj(record.get("trace")) or record
        session = {"sessionId": id} if (id := either(trace, "sessionId", "session_id")) else {}
        listed = record.get("observations") or trace.get("observations") or record.get("traces") or record.get("data")
        yield from (each | session for inner in objects(listed) for each in _observations(inner, depth + 1))


def recognises(record: Json) -> bool:
    return any(True for _ in _observations(record))


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    for session in traces.read(list(map(_as_spans, documents)), context):
        session.format = "langfuse"
        yield session


def _as_spans(document: Document) -> Document:
    found, empty = list[tuple[int, Json]](), []
    for at, value in document.values():
        here = [(at, each) for record in objects(value) or [obj(value)] for each in _observations(record)]
        found += here
        empty += [] if here else [at]
    if empty:
        account_for(document, empty)
    by_id = {string(each.get("id")): each for _, each in found}
    has_tools = any(map(_is_tool, by_id.values()))
    spans: list[tuple[int, Buffer]] = []
    for at, observation in found:
        span = _span(observation, _caller(observation, by_id))
        if not (observation.get("id") and observation.get("type") and span["start_time"]):
            document.unread(at, "an observation without its id, type or start")
        elif not has_tools and _lacks_results(span["attributes"]):
            document.unread(at, "a generation that calls tools was saved without its input, which has their results")
        spans.append((at, canonical(span)))
    return document.part(spans)


def _lacks_results(attributes: Json) -> bool:
    replies = attributes.get("gen_ai.output.messages", ())
    return any(reply["tool_calls"] for reply in replies) and not attributes["gen_ai.input.messages"]


def _parent(observation: Json) -> str:
    return string(either(observation, "parentObservationId", "parent_observation_id"))


def _is_tool(observation: Json) -> bool:
    return observation.get("type") == "TOOL" or string(observation.get("name")).startswith("ai.toolCall")


def _caller(observation: Json, by_id: dict[str, Json]) -> str:
    """The tool run within which a subagent did this, if any. A tool that only wraps another is no subagent."""
    above, is_in_agent = observation, not _is_tool(observation)
    for _ in range(_DEEPEST):
        if not (above := by_id.get(_parent(above), {})):
            break
        if _is_tool(above) and (is_in_agent or above.get("name") != observation.get("name")):
            return string(above.get("id"))
    return ""


def _span(observation: Json, caller: str) -> Json:
    kind = "TOOL" if _is_tool(observation) else string(observation.get("type"))
    trace = "/".join(filter(None, (string(either(observation, "traceId", "trace_id")), caller)))
    error = string(either(observation, "statusMessage", "status_message")) or "error"
    attributes: Json = {"gen_ai.operation.name": _OPERATIONS.get(kind)}
    attributes["session.id"] = None if caller else either(observation, "sessionId", "session_id")
    if kind == "TOOL":
        attributes |= _tool(observation)
    elif kind == "GENERATION":
        attributes |= _generation(observation) | _usage(observation)
    has_failed = observation.get("level") == "ERROR" or attributes.pop("failed", False)
    start = either(observation, "startTime", "start_time")
    return {
        "context": {"trace_id": trace, "span_id": observation.get("id")},
        "parent_id": _parent(observation),
        "start_time": start,
        "end_time": either(observation, "endTime", "end_time") or start,
        "status": {"status_code": "error", "description": error} if has_failed else {"status_code": "ok"},
        "attributes": attributes,
    }


def _value(value: Any) -> Any:
    """The web interface encodes what is JSON already once more."""
    if isinstance(value, str) and value.startswith('"'):
        value = next(iter(objects(parsed(f'[{{"":{value}}}]'))), {}).get("", value)
    return parsed(value)


def _tool(observation: Json) -> Json:
    metadata = obj(_value(observation.get("metadata")))
    own, result = obj(parsed(metadata.get("attributes"))), _value(observation.get("output"))
    name = string(observation.get("name")).removeprefix("ai.toolCall ").removeprefix("execute_tool ")
    attributes = {
        "gen_ai.tool.name": own.get("ai.toolCall.name") or own.get("gen_ai.tool.name") or own.get("tool.name") or name,
        "gen_ai.tool.call.id": own.get("ai.toolCall.id") or own.get("gen_ai.tool.call.id"),
        "gen_ai.tool.call.arguments": _value(observation.get("input")),
        "gen_ai.tool.call.result": result,
    }
    if langchain.is_message(obj(result)):
        for item in langchain.read_message(result).items:
            attributes |= {"gen_ai.tool.call.id": item.id, "gen_ai.tool.call.result": item.content}
            attributes["failed"] = item.status == "error"
    return attributes


def _generation(observation: Json) -> Json:
    sent, output = _value(observation.get("input")), _value(observation.get("output"))
    listed = objects(sent) or objects(dig(sent, "messages") or dig(sent, "contents") or dig(sent, "input"))
    # LangChain's handler lists the tools on offer among the messages.
    tools = [each["content"] for each in listed if each.get("role") == "tool" and dig(each, "content", "function")]
    listed = [each for each in listed if not dig(each, "content", "function")]
    history = [message for each in listed for message in _as_chat(_items(each))]
    replies = [message for message in _as_chat(_reply(output)) if message["role"] == "assistant"]
    calls = [call for reply in replies for call in reply["tool_calls"]]
    said = {"role": "assistant", "content": "".join(reply["content"] for reply in replies), "tool_calls": calls}
    return {
        "gen_ai.request.model": observation.get("model")
        or either(observation, "providedModelName", "provided_model_name"),
        "gen_ai.input.messages": history,
        "gen_ai.output.messages": [said],
        "gen_ai.tool.definitions": tools or dig(sent, "tools"),
        "gen_ai.response.finish_reasons": dig(observation, "modelParameters", "finishReason"),
    }


def _items(message: Json) -> list[Item]:
    if langchain.is_message(message):
        return langchain.read_message(message).items
    if message.get("role") == "assistant" and "additional_kwargs" in message:
        return langchain.read_message(message | {"type": "ai"}).items
    return bodies.read_message(message)[0]


def _reply(output: Any) -> list[Item]:
    if not isinstance(output, dict | list):
        return [Item("text", flatten(output), opens_turn=True)]
    if (reply := bodies.read_reply(obj(output))[0]) and reply.items:
        return reply.items
    entries = objects(output) or [obj(dig(output, "content")) if dig(output, "content", "parts") else obj(output)]
    if all("role" in each or langchain.is_message(each) for each in entries):
        return [item for each in entries for item in _items(each)]
    if isinstance(output, dict) and not looks_like_call(output):
        has_calls = any(key in output for key in CALL_KEYS)
        return _items(output | {"role": "assistant"}) if has_calls else [Item("text", flatten(output), opens_turn=True)]
    return [Item("text", opens_turn=True), *(item for each in entries for item in _block(each))]


def _block(block: Json) -> list[Item]:
    """An entry of a reply that is saved as a list: an item, a content block or a call."""
    kind = string(block.get("type"))
    if kind in ("message", "reasoning") or (kind.endswith("_call") and kind != "tool_call"):
        return bodies.read_message(block, "responses")[0]
    if looks_like_call(block):
        return read_calls(block)
    return [Item("text", string(block.get("text")))]


def _as_chat(items: list[Item]) -> list[Json]:
    messages: list[Json] = []
    for item in items:
        text = text_of(item.content)
        if item.kind in ("text", "call"):
            if item.opens_turn or not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": "", "tool_calls": []})
            messages[-1]["content"] += text
            call = {"id": item.id, "name": item.name, "arguments": bytes(item.arguments).decode()}
            messages[-1]["tool_calls"] += [call] if item.kind == "call" else []
        elif item.kind == "result":
            messages.append({"role": "tool", "tool_call_id": item.id, "content": text, "error": item.status == "error"})
        elif item.kind in ("user", "instructions"):
            messages.append({"role": "user" if item.kind == "user" else "system", "content": text})
    return messages


def _usage(observation: Json) -> Json:
    used = obj(parsed(either(observation, "usageDetails", "usage_details"))) or obj(observation.get("usage"))
    # Exports from its database write 64-bit numbers as text.
    used = {key: int(n) if string(n).isdecimal() and len(n) < 20 else n for key, n in used.items()}
    is_providers = "prompt_tokens" in used or "input_tokens" in used
    usage = (read_usage(used) if is_providers else None) or _from_buckets(used)
    cost = dig(parsed(either(observation, "costDetails", "cost_details")), "total")
    return {
        "gen_ai.usage.input_tokens": usage.input or observation.get("promptTokens"),
        "gen_ai.usage.output_tokens": usage.output or observation.get("completionTokens"),
        "gen_ai.usage.cache_read.input_tokens": usage.cache_read,
        "gen_ai.usage.cache_creation.input_tokens": usage.cache_write,
        "gen_ai.usage.cost": amount(cost or observation.get("calculatedTotalCost") or observation.get("totalCost")),
    }


def _from_buckets(used: Json) -> Usage:
    """Each key is a bucket of its own, but some integrations also count a bucket in `input` or `output`."""
    prompt, output = (sum(count(n) for key, n in used.items() if side in key) for side in ("input", "output"))
    if 0 < count(used.get("total")) < prompt + output:
        prompt, output = count(used.get("input")), count(used.get("output"))
    cached = {key: count(n) for key, n in used.items() if "cache" in key}
    written = sum(n for key, n in cached.items() if "creation" in key or "write" in key)
    return Usage(prompt, output, sum(cached.values()) - written, written)


FORMAT = Format(id="langfuse", label="Langfuse", recognises=recognises, reader=at_once(read), carries_any_harness=True)

"""Amazon Bedrock's Converse. A block has no type: its one key says what it is. A body never names its model."""

from typing import Any

from loopscan.ingest.formats.api.calls import arguments_of, unknown_block
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.model.events import Status, Stop
from loopscan.model.payloads import Json, count, dig, flatten, obj, objects, string

_BLOCKS = frozenset({"text", "toolUse", "toolResult", "reasoningContent", "image", "document", "guardContent"})
_STOPS: dict[str, Stop] = {"end_turn": "end", "stop_sequence": "end", "tool_use": "tools", "max_tokens": "length"}
_GIVING_UP = ("model_context_window_exceeded", "malformed_tool_use", "malformed_model_output")
_EVENTS = frozenset({"messageStart", "contentBlockStart", "contentBlockDelta", "contentBlockStop", "messageStop"})


def has_blocks(blocks: list[Json]) -> bool:
    return any("type" not in block and not _BLOCKS.isdisjoint(block) for block in blocks)


def is_response(value: Json) -> bool:
    output = value.get("output")
    return isinstance(output, dict) and "content" in obj(output.get("message"))


def is_event(value: Json) -> bool:
    if not _EVENTS.isdisjoint(value):
        return True
    return len(value) == 1 and ("metrics" in obj(value.get("metadata")) or next(iter(value)).endswith("Exception"))


def read_message(message: Json) -> list[Item]:
    from_model = message.get("role") == "assistant"
    items, texts = [Item("text", opens_turn=True)] if from_model else [], []
    for block in objects(message.get("content")):
        if call := obj(block.get("toolUse")):
            arguments, served = arguments_of(call), call.get("type") == "server_tool_use"
            name, id = string(call.get("name")), string(call.get("toolUseId"))
            items.append(Item("call", "", name, id, arguments, served=served, hosted=served))
        elif result := obj(block.get("toolResult")):
            text = "\n".join(map(_result_text, objects(result.get("content"))))
            status: Status = "error" if result.get("status") == "error" else "answered"
            items.append(Item("result", text, id=string(result.get("toolUseId")), status=status, served=from_model))
        elif "reasoningContent" in block:
            items.append(Item("thinking", string(dig(block, "reasoningContent", "reasoningText", "text"))))
        elif from_model:
            items += [Item("text", string(block["text"]))] if "text" in block else unknown_block(block)
        elif "text" in block:
            texts.append(string(block["text"]))
    # A document or image beside a result is a part of it, and no prompt.
    return [*items, Item("user", "\n".join(texts))] if texts or not items else items


def _result_text(block: Json) -> str:
    if "text" in block or "json" in block:
        return flatten(block.get("text", block.get("json")))
    return flatten([{"type": "image", "source": block}])


def read_reply(body: Json) -> Reply:
    reason = string(body.get("stopReason"))
    return Reply(
        read_message(obj(dig(body, "output", "message")) | {"role": "assistant"}),
        string(dig(body, "ResponseMetadata", "RequestId")),
        stop=_STOPS.get(reason),
        error=reason if reason in _GIVING_UP else "",
        usage=read_usage(obj(body.get("usage"))),
    )


def as_chat_options(request: Json) -> Json:
    """The model, the tools, the forced choice and the output cap, under the keys that Chat Completions gives them."""
    tools = [tool.get("toolSpec") or tool.get("systemTool") for tool in objects(dig(request, "toolConfig", "tools"))]
    choice = obj(dig(request, "toolConfig", "toolChoice"))
    return {
        "model": request.get("modelId"),
        "tools": tools,
        "tool_choice": "required" if "any" in choice else choice.get("tool"),
        "max_tokens": dig(request, "inferenceConfig", "maxTokens"),
    }


def joined(events: list[Json]) -> Json:
    """The response that a stream's events add up to. Only a call or a result has an event that starts it."""
    body: Json = {}
    starts: dict[int, Json] = {}
    deltas: dict[int, list[Json]] = {}
    for kind, event in (pair for each in events for pair in each.items()):
        index = count(dig(event, "contentBlockIndex"))
        if kind == "contentBlockStart" or kind == "contentBlockDelta":
            starts[index] = obj(dig(event, "start")) or starts.get(index, {})
            deltas.setdefault(index, []).append(obj(dig(event, "delta")))
        elif kind == "messageStop" or kind == "metadata":
            body |= obj(event)
        elif kind.endswith("Exception"):
            body["error"] = {"type": kind, "message": dig(event, "message")}
    return body | {"output": {"message": {"content": [_block(starts[index], deltas[index]) for index in deltas]}}}


def _block(start: Json, deltas: list[Json]) -> Json:
    def text_at(*keys: str) -> str:
        return "".join(string(dig(delta, *keys)) for delta in deltas)

    if "toolUse" in start:
        return {"toolUse": obj(start["toolUse"]) | {"input": text_at("toolUse", "input")}}
    if "toolResult" in start:
        content: list[Any] = [block for delta in deltas for block in objects(delta.get("toolResult"))]
        return {"toolResult": obj(start["toolResult"]) | {"content": content}}
    if thought := text_at("reasoningContent", "text"):
        return {"reasoningContent": {"reasoningText": {"text": thought}}}
    return {"text": text_at("text")}

"""One LangChain message, as `dumps`, `messages_to_dict` or `model_dump` writes it, in Python or JavaScript.

A call may stand three times: in `tool_calls`, among the content blocks, and in the provider's `additional_kwargs`.
"""

from typing import Any

from loopscan.ingest.formats.api import bodies
from loopscan.ingest.formats.api.calls import looks_like_call, read_calls
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.ingest.formats.saved_messages import Message
from loopscan.model.events import Status, Usage
from loopscan.model.payloads import Json, amount, as_arguments, count, dig, flatten, obj, objects, stamp_of, string

FAILED, PAUSED = "__error__", "__interrupt__"
"""LangGraph's channels for a node that raised and for one that waits for a person."""

_ROLES = {"user": "human", "human": "human", "assistant": "ai", "ai": "ai", "system": "system"}
_KINDS = ("human", "ai", "tool", "system", "function", "chat", "generic", "remove")
_MARKS = ("additional_kwargs", "response_metadata", "tool_calls", "tool_call_id")
_CLIENT_CALLS = ("tool_use", "tool_call", "function_call", "custom_tool_call", "functionCall")
_COPIES = ("tool_call_chunk", "invalid_tool_call", "input_json_delta")
_CUT = ("length", "max_tokens", "max_output_tokens")
_NOT_KNOWN = "a message in a form that is not known, such as a pickle"
_GAVE_UP = "Model call failed after "
"""The retry middleware writes its last error as the model's reply."""


def _unwrapped(value: Json) -> tuple[str, Json]:
    """The kind of message and its fields. The kind is empty for anything else."""
    name, fields = value.get("type"), value
    if name == "constructor":
        path = value.get("id")
        name, fields = path[-1] if isinstance(path, list) and path else "", obj(value.get("kwargs"))
    elif "lc_kwargs" in value and not name:  # JavaScript's object, cloned
        name = "tool" if "tool_call_id" in value else "ai" if "tool_calls" in value else "human"
    elif isinstance(value.get("data"), dict):
        fields = value["data"]
    kind = string(name).removesuffix("Chunk").removesuffix("Message").lower()
    return (kind, fields) if kind in _KINDS else ("", value)


def is_message(value: Json) -> bool:
    if "type" not in value and "lc_kwargs" not in value:
        return False
    kind, fields = _unwrapped(value)
    is_marked = kind in ("human", "ai") or "lc" in value or any(key in fields for key in _MARKS)
    return bool(kind) and is_marked and ("content" in fields or "lc" in value)


def is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and string(value[0]) in _ROLES


def unwrapped_input(value: Any) -> tuple[str, Json]:
    """A graph's input may also be a text, a pair of role and text, or a message as OpenAI has it."""
    if isinstance(value, str) or is_pair(value):
        role, content = ("user", value) if isinstance(value, str) else value
        return _ROLES[role], {"content": content}
    kind, fields = _unwrapped(obj(value))
    return ("human" if not kind and fields.get("role") == "user" else kind), fields


def read_message(value: Any) -> Message:
    kind, fields = unwrapped_input(value)
    if kind in ("", "chat", "generic"):
        items = bodies.read_message(fields)[0] if "role" in fields else [Item("unread", _NOT_KNOWN)]
    else:
        items = _from_model(fields) if kind == "ai" else _from_others(kind, fields)
    # A removal has the id of another message.
    id = "" if kind == "remove" else string(fields.get("id"))
    return Message(items, id, stamp_of(fields.get("timestamp") or fields.get("created_at")))


def _from_others(kind: str, fields: Json) -> list[Item]:
    text = _text(fields.get("content"))
    if kind == "remove" or dig(fields, "additional_kwargs", "lc_source") == "summarization":
        return [Item("compaction")]
    if kind in ("tool", "function"):
        status: Status = "error" if fields.get("status") == "error" else "answered"  # "success" is only the default
        return [Item("result", text, string(fields.get("name")), string(fields.get("tool_call_id")), status=status)]
    if FAILED in fields or PAUSED in fields:
        return [Item("error", text) if FAILED in fields else Item("delivery")]
    if kind == "system":
        return [Item("instructions", text)]
    is_anthropic = any(block.get("type") == "tool_result" for block in objects(fields.get("content")))
    return (
        bodies.read_message({"role": "user", "content": fields["content"]})[0] if is_anthropic else [Item("user", text)]
    )


def _blocks(content: Any) -> list[Json]:
    every = content if isinstance(content, list) else [content]
    return objects([{"type": "text", "text": each} if isinstance(each, str) else each for each in every])


def _text(content: Any) -> str:
    return flatten(_blocks(content) or "") if isinstance(content, list) else flatten(content)


def _from_model(fields: Json) -> list[Item]:
    about, extra = obj(fields.get("response_metadata")), obj(fields.get("additional_kwargs"))
    if (text := string(fields.get("content"))).startswith(_GAVE_UP) and not about:
        return [Item("failure", text)]
    listed = objects(fields.get("tool_calls")) + objects(fields.get("invalid_tool_calls"))
    calls = [_call(call) for call in listed]
    if not calls and (raw := extra.get("tool_calls") or extra.get("function_call")):
        calls = read_calls(raw)
    said = Item("text", opens_turn=True, usage=_usage(obj(fields.get("usage_metadata")), about))
    said.model = string(about.get("model_name") or about.get("model") or about.get("model_id"))
    reason = (
        about.get("finish_reason") or about.get("stop_reason") or about.get("stopReason") or about.get("done_reason")
    )
    said.stop = "length" if string(reason or dig(about, "incomplete_details", "reason")).lower() in _CUT else None
    items = [said, Item("thinking", thought)] if (thought := string(extra.get("reasoning_content"))) else [said]
    return items + [item for block in _blocks(fields.get("content")) for item in _read_block(block, calls)] + calls


def _call(call: Json) -> Item:
    return Item("call", "", string(call.get("name")), string(call.get("id")), as_arguments(call.get("args") or {}))


def _read_block(block: Json, calls: list[Item]) -> list[Item]:
    kind = string(block.get("type"))
    if kind == "text":
        return [Item("text", string(block.get("text")))]
    if kind in ("thinking", "reasoning", "reasoning_content", "redacted_thinking"):
        return [Item("thinking", string(block.get(kind)))]
    if kind in _COPIES or (kind in _CLIENT_CALLS and calls):
        return []
    if kind in ("tool_call", "server_tool_call"):
        call = _call(block)
        call.served = call.hosted = kind == "server_tool_call"
        return [call]
    if kind == "server_tool_result":
        status: Status = "error" if block.get("status") == "error" else "answered"
        return [Item("result", flatten(block.get("output")), id=string(block.get("tool_call_id")), status=status)]
    if not looks_like_call(block):
        return []
    # What is left is in the provider's own form.
    items, _ = bodies.read_message(block if kind.endswith("_call") else {"role": "assistant", "content": [block]})
    return [item for item in items if item.kind != "text"]


def _usage(used: Json, about: Json) -> Usage | None:
    billed = obj(about.get("token_usage") or about.get("usage"))
    if not used:
        counts = obj(about.get("tokenUsage"))
        in_javascript = Usage(count(counts.get("promptTokens")), count(counts.get("completionTokens")))
        return read_usage(billed) or (in_javascript if counts else None)
    details = obj(used.get("input_token_details"))
    usage = Usage(count(used.get("input_tokens")), count(used.get("output_tokens")))
    usage.cache_read = sum(count(value) for key, value in details.items() if key.endswith("cache_read"))
    usage.cache_write_hour = count(details.get("ephemeral_1h_input_tokens"))
    by_lifetime = usage.cache_write_hour + count(details.get("ephemeral_5m_input_tokens"))
    usage.cache_write = count(details.get("cache_creation")) or by_lifetime
    usage.cost = amount(billed.get("cost") or about.get("cost"))
    return usage

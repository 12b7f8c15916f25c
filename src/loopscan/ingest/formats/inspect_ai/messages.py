"""Inspect's chat messages and token counts."""

from loopscan.ingest.formats.api.items import Item
from loopscan.model.events import Status, Usage
from loopscan.model.payloads import Json, amount, as_arguments, count, dig, flatten, objects, string

_NOT_RUN = ("approval", "cancelled")


def read_message(message: Json) -> list[Item]:
    role, content = message.get("role"), message.get("content")
    if role == "assistant":
        blocks = objects(content) or [{"type": "text", "text": content}]
        items = [Item("text", opens_turn=True, model=string(message.get("model")))]
        items += (item for block in blocks for item in _read_block(block))
        return items + [_call(call, call.get("function")) for call in objects(message.get("tool_calls"))]
    if role == "tool":
        error = string(dig(message, "error", "message") or message.get("tool_error"))
        status: Status = "skipped" if dig(message, "error", "type") in _NOT_RUN else "error" if error else "answered"
        name, id = string(message.get("function")), string(message.get("tool_call_id"))
        return [Item("result", error or flatten(content or ""), name, id, status=status)]
    if role == "user":  # one that names a call only carries the images of its result
        return [] if message.get("tool_call_id") else [Item("user", flatten(content))]
    return [Item("instructions")] if role == "system" else [Item("unread", "a message with a role that is not known")]


def _call(call: Json, name: object) -> Item:
    return Item("call", "", string(name), string(call.get("id")), as_arguments(call.get("arguments") or {}))


def _read_block(block: Json) -> list[Item]:
    kind = block.get("type")
    if kind in ("text", "reasoning"):
        return [Item("text" if kind == "text" else "thinking", string(block.get(kind)))]
    if kind != "tool_use":
        return []
    call, error = _call(block, block.get("name")), string(block.get("error"))
    call.served = call.hosted = True
    status: Status = "error" if error else "answered"
    return [call, Item("result", error or flatten(block.get("result")), id=call.id, status=status, served=True)]


def read_usage(used: Json) -> Usage:
    """Whether the cache is part of the input, and reasoning of the output, depends on release and provider."""
    usage = Usage(
        count(used.get("input_tokens")), count(used.get("output_tokens")), cost=amount(used.get("total_cost"))
    )
    usage.cache_read = count(used.get("input_tokens_cache_read"))
    usage.cache_write = count(used.get("input_tokens_cache_write"))
    beside, cached = count(used.get("total_tokens")) - usage.input - usage.output, usage.cache_read + usage.cache_write
    if beside >= cached or cached > usage.input:
        usage.input, beside = usage.input + cached, beside - cached
    usage.output += max(0, min(beside, count(used.get("reasoning_tokens"))))
    return usage

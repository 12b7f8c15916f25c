"""Chat Completions messages and responses."""

from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.model.events import Stop, Usage
from loopscan.model.payloads import Json, as_arguments, count, dig, flatten, obj, objects, stamp_of, string

# A forced tool ends with `stop` although it has calls, so "end" alone never means "answered".
_STOPS: dict[str, Stop] = {"stop": "end", "tool_calls": "tools", "function_call": "tools", "length": "length"}


def read_message(message: Json) -> list[Item]:
    role, text = message.get("role"), flatten(message.get("content") or "")
    if role == "user":
        return [Item("user", text)]
    if role in ("tool", "function"):
        return [Item("result", text, string(message.get("name")), string(message.get("tool_call_id")))]
    if role != "assistant":
        return []
    items = [Item("text", text or string(message.get("refusal")), opens_turn=True)]
    if reasoning := string(message.get("reasoning_content") or message.get("reasoning")):
        items.append(Item("thinking", reasoning))
    for call in objects(message.get("tool_calls")) or [{"function": message.get("function_call")}]:
        # Some providers fill the unused one of these with empty strings.
        spec = obj(call.get("function") if dig(call, "function", "name") else call.get("custom"))
        if name := string(spec.get("name")):
            id = string(call.get("id"))
            item = Item("call", "", name, id, as_arguments(spec.get("arguments", spec.get("input")) or ""))
            item.alias = id.partition("__thought__")[0] if "__thought__" in id else ""
            item.opaque = name == "$web_search"
            items.append(item)
    return items


def read_usage(used: Json) -> Usage | None:
    cached = count(dig(used, "prompt_tokens_details", "cached_tokens"))
    return Usage(count(used.get("prompt_tokens")), count(used.get("completion_tokens")), cached) if used else None


def read_reply(body: Json) -> Reply:
    """Further choices are alternatives to the first, not steps."""
    choice = next(iter(objects(body.get("choices"))), {})
    message = obj(choice.get("message")) or {"content": choice.get("text")}
    return Reply(
        read_message(message | {"role": "assistant"}),
        string(body.get("id")),
        string(body.get("model")),
        stamp_of(body.get("created")),
        _STOPS.get(string(choice.get("finish_reason"))),
        usage=read_usage(obj(body.get("usage"))),
    )

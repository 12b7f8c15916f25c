"""Anthropic Messages, whose blocks CodeWhale also uses. Results arrive inside user messages."""

from loopscan.ingest.formats.api.calls import arguments_of, unknown_block
from loopscan.ingest.formats.api.chat import role_of
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.model.events import Status, Stop
from loopscan.model.payloads import Json, dig, flatten, obj, objects, string

_STOPS: dict[str, Stop] = {"end_turn": "end", "stop_sequence": "end", "tool_use": "tools", "max_tokens": "length"}
_OWN_BLOCKS = ("tool_use", "tool_result", "thinking")


def is_message(message: Json) -> bool:
    return any(string(block.get("type")).endswith(_OWN_BLOCKS) for block in objects(message.get("content")))


def read_message(message: Json) -> list[Item]:
    from_model = role_of(message) == "assistant" or message.get("role") == "assistant_interrupted"
    items, texts = [Item("text", opens_turn=True)] if from_model else [], []
    for block in objects(message.get("content")):
        kind = string(block.get("type"))
        if kind.endswith("tool_use"):
            served = kind != "tool_use"
            call = Item("call", "", string(block.get("name")), string(block.get("id")), arguments_of(block))
            call.served, call.hosted = served, served or "toolset_name" in block
            items.append(call)
        elif kind.endswith("tool_result"):
            content = block.get("content")
            flag = block.get("is_error") or dig(content, "error_code")
            status: Status = "error" if flag else "answered"
            items.append(
                Item("result", flatten(content), id=string(block.get("tool_use_id")), status=status, served=from_model)
            )
        elif kind.endswith("thinking"):
            items.append(Item("thinking", string(block.get("thinking"))))
        elif kind == "compaction":
            items.append(Item("compaction"))
        elif kind in ("tool_addition", "mcp_tool_listing"):
            items.append(Item("catalogue", change={"open": True}))
        elif from_model:
            items += [Item("text", string(block["text"]))] if "text" in block else unknown_block(block)
        else:
            texts.append(block)
    return [*items, Item("user", flatten(texts))] if texts else items


def read_reply(body: Json) -> Reply:
    reason, used = string(body.get("stop_reason")), obj(body.get("usage"))
    reply = Reply(read_message(body | {"role": "assistant"}), string(body.get("id")), string(body.get("model")))
    reply.stop = _STOPS.get(reason)
    reply.error = reason if reason == "model_context_window_exceeded" else ""
    reply.usage = read_usage(used)
    return reply

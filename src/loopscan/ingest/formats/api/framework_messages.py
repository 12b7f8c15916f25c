"""The messages of AutoGen, Haystack and LlamaIndex, which are read as the Chat Completions messages they stand for."""

from loopscan.model.payloads import Json, obj, objects, string

_AUTOGEN_ROLES = {
    **dict.fromkeys(("TextMessage", "MultiModalMessage", "HandoffMessage", "StopMessage"), "assistant"),
    **dict.fromkeys(("ToolCallRequestEvent", "AssistantMessage"), "assistant"),
    **dict.fromkeys(("ToolCallExecutionEvent", "FunctionExecutionResultMessage"), "tool"),
    "UserMessage": "user",
    "SystemMessage": "system",
}
AUTOGEN_SUMMARY = "ToolCallSummaryMessage"
"""Repeats the results as the agent's answer."""
_AUTOGEN_NOTICES = frozenset(
    {"ThoughtEvent", "SelectSpeakerEvent", "SelectorEvent", "MemoryQueryEvent", "UserInputRequestedEvent"}
    | {"ModelClientStreamingChunkEvent"}
)


def autogen_role(message: Json) -> str:
    kind = string(message.get("type"))
    if kind == AUTOGEN_SUMMARY or kind in _AUTOGEN_NOTICES:
        return "system"
    role = _AUTOGEN_ROLES.get(kind, "")
    return "user" if role and message.get("source") == "user" else role


def as_chat(message: Json) -> list[Json] | None:
    """None for a message that is none of theirs."""
    if "blocks" in message and "role" in message and not message.get("content"):
        return [_from_llama_index(message)]
    if "role" not in message and (role := autogen_role(message)):
        return _from_autogen(message, role)
    if "meta" in message and (results := [b for b in objects(message.get("content")) if "tool_call_result" in b]):
        return [_from_haystack(obj(block["tool_call_result"])) for block in results]
    return None


def _from_autogen(message: Json, role: str) -> list[Json]:
    content = message.get("content")
    if role == "tool":
        return [result | {"role": "tool"} for result in objects(content)]
    is_calls = role == "assistant" and isinstance(content, list) and message["type"] != "MultiModalMessage"
    known = {"role": role, "usage": message.get("models_usage"), "created_at": message.get("created_at")}
    return [known | {"tool_calls" if is_calls else "content": content}]


def _from_haystack(result: Json) -> Json:
    return result | {"role": "tool", "id": obj(result.get("origin")).get("id")}


def _from_llama_index(message: Json) -> Json:
    """Some of its models keep a call in a block, some in `additional_kwargs`, and some in both."""
    blocks, more = objects(message["blocks"]), obj(message.get("additional_kwargs"))
    text = "\n".join(string(block.get("text")) for block in blocks if "text" in block)
    calls = [block | {"arguments": block["tool_kwargs"]} for block in blocks if "tool_kwargs" in block]
    others = {key: value for key, value in message.items() if key not in ("blocks", "additional_kwargs")}
    rest = [block for block in blocks if "text" not in block and "tool_kwargs" not in block]
    return others | more | {"content": text, "blocks": rest} | ({"tool_calls": calls} if calls else {})

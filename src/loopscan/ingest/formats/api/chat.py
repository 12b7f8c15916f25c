"""Chat Completions messages and responses, and the many message lists that are spelt nearly like them."""

from typing import Any

from loopscan.ingest.formats.api.calls import (
    CALL_KEYS,
    ID_KEYS,
    RESULT_KEYS,
    describes_call,
    first_of,
    looks_like_call,
    may_hold_calls,
    read_calls,
    unknown_block,
)
from loopscan.ingest.formats.api.framework_messages import autogen_role
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.literals import literal
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.model.events import Status, Stop, Usage
from loopscan.model.payloads import Json, amount, dig, flatten, obj, objects, parsed, stamp_of, string

# A forced tool ends with `stop` although it has calls, so "end" alone never means "answered".
_STOPS: dict[str, Stop] = {"stop": "end", "tool_calls": "tools", "function_call": "tools", "length": "length"}
ROLES = {
    spelling: role
    for role, spellings in {
        "user": "user human customer user_message",
        "assistant": "assistant ai gpt agent bot model chatbot assistant_message",
        "tool": "tool function observation environment env ipython tool-response tool_response tool_result toolresult"
        " tool-result tool_output function_response function_result",
        "call": "function_call tool_call tool-call toolcall tool_use",
        "system": "system developer",
    }.items()
    for spelling in spellings.split()
}
PRINTED_CALLS = "Calling tools:\n"
"""smolagents resends its calls as text, printed by Python after these words."""
CONTENT_KEYS = ("content", "value", "text")
_USUAL_KEYS = frozenset({"role", "content", "tool_calls", "refusal", "annotations", "reasoning", "reasoning_content"})
_ANSWER_KEYS = ("tool_responses", "tool_results")
_SPEAKER_KEYS = ("from", "speaker", "sender", "author", "type", "event")
_OTHER_TYPES = ("function", "function_call", "model", "agent", "tool", "env", "environment")
"""Roles in some logs, but as a type they are a Responses item, a tool's definition or a span."""


def role_of(message: Json) -> str:
    role = message.get("role")
    if role is None:
        key = next((key for key in _SPEAKER_KEYS if message.get(key)), "")
        role = dig(message, key, "role") or message.get(key)
        if key in ("type", "event") and role in _OTHER_TYPES:
            return ""
        if key == "type" and (spoken_by := autogen_role(message)):
            return spoken_by
    return ROLES.get(role) or ROLES.get(role.lower(), "") if isinstance(role, str) else ""


def read_message(message: Json) -> list[Item]:
    role, content = role_of(message), message.get("content")
    text = content if type(content) is str else flatten(content or first_of(message, CONTENT_KEYS) or "")
    if role != "assistant" and len(message) > 2 and (answers := objects(first_of(message, _ANSWER_KEYS))):
        items = [_result(answer, flatten(answer.get("content"))) for answer in answers]
        items += [Item("user", text)] if role == "user" and text else []
    elif role == "assistant":
        items = _from_model(message, text if type(content) is not list else _without_calls(content))
    elif role == "tool":
        # A simulated user may have tools of its own.
        items = _results(message, text) if message.get("requestor") != "user" else []
    elif role == "user":
        items = [Item("user", text)] if text or not message.get("tool_calls") else []
    elif role == "call":
        items = read_calls(message if describes_call(message) else literal(text.removeprefix(PRINTED_CALLS)))
    elif role == "system":
        items = [Item("instructions", text)]
    else:
        is_note = string(message.get("role")).startswith(("exit", "_"))  # a harness's own bookkeeping
        items = [] if is_note else [Item("unread", "a message with a role that is not known")]
    if len(message) > 2 and (time := message.get("timestamp") or message.get("created_at")):
        for item in items:
            item.time = stamp_of(time)
    return items


def _without_calls(blocks: list[Any]) -> str:
    return flatten([block for block in blocks if not looks_like_call(obj(block))] or "")


def _results(message: Json, text: str) -> list[Item]:
    """One message may answer several calls, in blocks that each name theirs."""
    if type(content := message.get("content")) is not list:
        return [_result(message, text)]
    blocks = [block for block in objects(content) if "type" in block and first_of(block, ID_KEYS[:-1])]
    return [_result(block, flatten(block.get("content"))) for block in blocks] or [_result(message, text)]


def _result(message: Json, text: str) -> Item:
    error = message.get("error") or message.get("is_error") or message.get("isError")
    status: Status = "error" if error or message.get("status") == "error" else "answered"
    text = text or flatten(first_of(message, RESULT_KEYS)) or string(error)
    return Item("result", text, string(message.get("name")), string(first_of(message, ID_KEYS)), status=status)


def _from_model(message: Json, text: str) -> list[Item]:
    said = Item("text", text or string(message.get("refusal")), opens_turn=True)
    items = [said]
    if reasoning := string(message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")):
        items.append(Item("thinking", reasoning))
    is_usual = message.keys() <= _USUAL_KEYS
    calls = message.get("tool_calls") or (None if is_usual else next(filter(None, map(message.get, CALL_KEYS)), None))
    if calls:
        items += read_calls(parsed(calls))
    elif not is_usual and any(
        may_hold_calls(key, message[key]) for key in message.keys() - _USUAL_KEYS - {*CONTENT_KEYS}
    ):
        items.append(Item("unread", "a model's message has a key that may hold calls, in a form that is not known"))
    if not calls and not isinstance(content := message.get("content"), str):
        items += [item for block in objects(content) or [obj(content)] for item in unknown_block(block)]
    if not is_usual:
        said.model, said.usage = string(message.get("model")), read_usage(obj(message.get("usage")))
        if cost := amount(message.get("cost")):
            said.usage = said.usage or Usage()
            said.usage.cost = cost
    return items


def is_lone_choice(body: Json) -> bool:
    """Ollama's and Cohere's own APIs answer with one message in place of choices."""
    return ("done" in body or "finish_reason" in body) and dig(body, "message", "role") == "assistant"


def read_reply(body: Json) -> Reply:
    """Further choices are alternatives to the first, not steps."""
    choice = next(iter(objects(body.get("choices"))), body)
    message = obj(choice.get("message")) or {"content": choice.get("text")}
    items = read_message(message if message.get("role") == "assistant" else message | {"role": "assistant"})
    if body.get("choices") and choice is body:
        items.append(Item("unread", "a response's choices are in a form that is not known"))
    return Reply(
        items,
        string(body.get("id")),
        string(body.get("model")),
        stamp_of(body.get("created") or body.get("created_at")),
        _STOPS.get(string(choice.get("finish_reason") or choice.get("done_reason"))),
        usage=read_usage(body if "eval_count" in body else obj(body.get("usage"))),
    )

"""Chat Completions messages and responses, and the many message lists that are spelt nearly like them."""

from typing import Any

from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.usage import read_usage as read_usage
from loopscan.model.events import Status, Stop, Usage
from loopscan.model.payloads import Json, amount, as_arguments, dig, flatten, obj, objects, parsed, stamp_of, string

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
CONTENT_KEYS = ("content", "value", "text")
CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "functionCall", "function_calls", "tool_call")
_ID_KEYS = ("tool_call_id", "toolCallId", "call_id", "callId", "tool_use_id", "id")
_NAME_KEYS = ("name", "tool_name", "toolName", "tool", "function", "function_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "params", "tool_input", "kwargs")
_RESULT_KEYS = ("result", "output", "response", "observation")
_USUAL_KEYS = frozenset({"role", "content", "tool_calls", "refusal", "annotations", "reasoning", "reasoning_content"})
_CALL_WORDS = ("tool", "call", "function", "action", "invocation")
OFFER_KEYS = ("tools", "functions", "tool_choice", "available_tools", "tool_definitions", "tool_plan")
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
    return ROLES.get(role) or ROLES.get(role.lower(), "") if isinstance(role, str) else ""


def has_calls(message: Json) -> bool:
    return any(map(message.get, CALL_KEYS))


def read_message(message: Json) -> list[Item]:
    role, content = role_of(message), message.get("content")
    text = content if type(content) is str else flatten(content or _first(message, CONTENT_KEYS) or "")
    if role == "assistant":
        items = _from_model(message, text if type(content) is not list else _without_calls(content))
    elif role == "tool":
        # A simulated user may have tools of its own.
        items = _results(message, text) if message.get("requestor") != "user" else []
    elif role == "user":
        items = [Item("user", text)] if text or not message.get("tool_calls") else []
    elif role == "call":  # smolagents' own copy of the action in the reply before is no call
        items = (
            [] if text.startswith("Calling tools:") else _calls(message if describes_call(message) else parsed(text))
        )
    elif role == "system":
        items = [Item("instructions", text)]
    else:
        is_note = string(message.get("role")).startswith(("exit", "_"))  # a harness's own bookkeeping
        items = [] if is_note else [Item("unread", "a message with a role that is not known")]
    if len(message) > 2 and (time := message.get("timestamp") or message.get("created_at")):
        for item in items:
            item.time = stamp_of(time)
    return items


def _first(value: Json, keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (found := value.get(key)) is not None:
            return found
    return None


def _without_calls(blocks: list[Any]) -> str:
    return flatten([block for block in blocks if not looks_like_call(obj(block))] or "")


def _results(message: Json, text: str) -> list[Item]:
    """One message may answer several calls, in blocks that each name theirs."""
    if type(content := message.get("content")) is not list:
        return [_result(message, text)]
    blocks = [block for block in objects(content) if "type" in block and _first(block, _ID_KEYS[:-1])]
    return [_result(block, flatten(block.get("content"))) for block in blocks] or [_result(message, text)]


def _result(message: Json, text: str) -> Item:
    error = message.get("error") or message.get("is_error") or message.get("isError")
    status: Status = "error" if error or message.get("status") == "error" else "answered"
    text = text or flatten(_first(message, _RESULT_KEYS)) or string(error)
    return Item("result", text, string(message.get("name")), string(_first(message, _ID_KEYS)), status=status)


def _from_model(message: Json, text: str) -> list[Item]:
    said = Item("text", text or string(message.get("refusal")), opens_turn=True)
    items = [said]
    if reasoning := string(message.get("reasoning_content") or message.get("reasoning") or message.get("thinking")):
        items.append(Item("thinking", reasoning))
    is_usual = message.keys() <= _USUAL_KEYS
    calls = message.get("tool_calls") or (None if is_usual else next(filter(None, map(message.get, CALL_KEYS)), None))
    if calls:
        items += _calls(parsed(calls))
    elif not is_usual and any(_may_hold_calls(key, value) for key, value in message.items()):
        items.append(Item("unread", "a model's message has a key that may hold calls, in a form that is not known"))
    if not calls and not isinstance(content := message.get("content"), str):
        items += [item for block in objects(content) or [obj(content)] for item in unknown_block(block)]
    if not is_usual:
        said.model, said.usage = string(message.get("model")), read_usage(obj(message.get("usage")))
        if cost := amount(message.get("cost")):
            said.usage = said.usage or Usage()
            said.usage.cost = cost
    return items


def _calls(calls: Any) -> list[Item]:
    items = []
    for each in calls if isinstance(calls, list) else [calls]:
        call = each if isinstance(each, dict) else obj(parsed(each))
        function = obj(call.get("function"))
        # Some providers fill the unused one of these with empty strings.
        spec = function if function.get("name") else obj(call.get("custom")) or call
        name = string(_first(spec, _NAME_KEYS))
        if not name and "function" not in call:
            if not call or any(call.values()):
                items.append(Item("unread", "a call in a form that is not known"))
            continue
        spec, id = spec if name else function, string(call.get("call_id") or call.get("id") or _first(call, _ID_KEYS))
        item = Item("call", "", name, id, as_arguments(_first(spec, _ARGUMENT_KEYS) or ""))
        item.alias = id.partition("__thought__")[0] if "__thought__" in id else ""
        item.opaque = name == "$web_search"
        items.append(item)
        if spec is call and (result := _first(call, _RESULT_KEYS)) is not None:
            items.append(Item("result", flatten(result), id=id))
    return sorted(items, key=lambda item: item.kind == "result") if len(items) > 2 else items


def _may_hold_calls(key: str, value: Any) -> bool:
    if not value or key in OFFER_KEYS or key in CONTENT_KEYS or key in _USUAL_KEYS:
        return False
    if any(word in key.lower() for word in _CALL_WORDS) and isinstance(parsed(value), list | dict):
        return True
    return any(map(looks_like_call, objects(value) or [obj(value)]))


def unknown_block(block: Json) -> list[Item]:
    """For a block of a model's message that its dialect does not define."""
    if describes_call(block):
        return _calls(block)
    cause = "a model's message has a block that may be a call, in a form that is not known"
    return [Item("unread", cause)] if looks_like_call(block) else []


def describes_call(value: Json) -> bool:
    spec = obj(value.get("function")) or value
    has_arguments = any(key in spec for key in _ARGUMENT_KEYS) and "description" not in spec
    return has_arguments and isinstance(_first(spec, _NAME_KEYS), str)


def looks_like_call(block: Json) -> bool:
    if describes_call(block):
        return True
    labels = (string(block["type"]),) if "type" in block else (k for k, v in block.items() if v and isinstance(v, dict))
    return any(word in label.lower() for label in labels for word in ("tool", "call", "function"))


def is_lone_choice(body: Json) -> bool:
    """Ollama's and Cohere's own APIs answer with one message in place of choices."""
    return ("done" in body or "finish_reason" in body) and dig(body, "message", "role") == "assistant"


def read_reply(body: Json) -> Reply:
    """Further choices are alternatives to the first, not steps."""
    choice = next(iter(objects(body.get("choices"))), body)
    message = obj(choice.get("message")) or {"content": choice.get("text")}
    return Reply(
        read_message(message if message.get("role") == "assistant" else message | {"role": "assistant"}),
        string(body.get("id")),
        string(body.get("model")),
        stamp_of(body.get("created") or body.get("created_at")),
        _STOPS.get(string(choice.get("finish_reason") or choice.get("done_reason"))),
        usage=read_usage(body if "eval_count" in body else obj(body.get("usage"))),
    )

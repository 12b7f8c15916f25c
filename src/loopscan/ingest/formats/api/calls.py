"""Reads a call under any of the usual keys, and tells what may be one."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from loopscan.ingest.formats.api.items import Item
from loopscan.model.payloads import Json, as_arguments, flatten, obj, objects, parsed, string

CALL_KEYS = ("tool_calls", "toolCalls", "function_call", "functionCall", "function_calls", "tool_call")
ID_KEYS = ("tool_call_id", "toolCallId", "call_id", "callId", "tool_use_id", "toolUseId", "id")
_NAME_KEYS = ("name", "tool_name", "toolName", "tool", "function", "function_name")
_ARGUMENT_KEYS = ("arguments", "input", "args", "parameters", "params", "tool_input", "kwargs")
RESULT_KEYS = ("result", "output", "response", "observation")
_CALL_WORDS = ("tool", "call", "function", "action", "invocation")
OFFER_KEYS = ("tools", "functions", "tool_choice", "available_tools", "tool_definitions", "tool_plan")
_NO_ARGUMENTS = frozenset({"type", "index", "status", "namespace", "caller", *ID_KEYS, *_NAME_KEYS, *RESULT_KEYS})


def first_of(value: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if (found := value.get(key)) is not None:
            return found
    return None


def has_calls(message: Json) -> bool:
    return any(map(message.get, CALL_KEYS))


def arguments_of(call: Mapping[str, Any]) -> Raw:
    """If they are under none of the usual keys, they are whatever else the call holds."""
    given = first_of(call, _ARGUMENT_KEYS)
    return as_arguments({k: v for k, v in call.items() if v and k not in _NO_ARGUMENTS} if given is None else given)


def read_calls(calls: Any) -> list[Item]:
    items = []
    for each in calls if isinstance(calls, list) else [calls]:
        call = each if isinstance(each, dict) else obj(parsed(each))
        function = obj(call.get("function"))
        # Some providers fill the unused one of these with empty strings.
        spec = function if function.get("name") else obj(call.get("custom")) or call
        name = string(first_of(spec, _NAME_KEYS))
        if not name and "function" not in call:
            if not call or any(call.values()):
                items.append(Item("unread", "a call in a form that is not known"))
            continue
        spec, id = spec if name else function, string(call.get("call_id") or call.get("id") or first_of(call, ID_KEYS))
        item = Item("call", "", name, id, arguments_of(spec))
        item.alias = id.partition("__thought__")[0] if "__thought__" in id else ""
        item.opaque = name == "$web_search"
        items.append(item)
        if spec is call and (result := first_of(call, RESULT_KEYS)) is not None:
            items.append(Item("result", flatten(result), id=id))
    return sorted(items, key=lambda item: item.kind == "result") if len(items) > 2 else items


def may_hold_calls(key: str, value: Any) -> bool:
    if not value or key in OFFER_KEYS:
        return False
    if any(word in key.lower() for word in _CALL_WORDS) and isinstance(parsed(value), list | dict):
        return True
    return any(map(looks_like_call, objects(value) or [obj(value)]))


def unknown_block(block: Json) -> list[Item]:
    """For a block of a model's message that its dialect does not define."""
    if call := next((each for each in (block, *map(obj, block.values())) if describes_call(each)), None):
        return read_calls(call)
    cause = "a model's message has a block that may be a call, in a form that is not known"
    return [Item("unread", cause)] if looks_like_call(block) else []


def describes_call(value: Json) -> bool:
    spec = obj(value.get("function")) or value
    has_arguments = any(key in spec for key in _ARGUMENT_KEYS) and "description" not in spec
    return has_arguments and isinstance(first_of(spec, _NAME_KEYS), str)


def looks_like_call(block: Json) -> bool:
    if describes_call(block) or any(describes_call(value) for value in block.values() if isinstance(value, dict)):
        return True
    if "type" not in block and isinstance(block.get("input", block.get("arguments")), dict | list | str):
        return True
    labels = (string(block["type"]),) if "type" in block else (k for k, v in block.items() if v and isinstance(v, dict))
    return any(word in label.lower() for label in labels for word in ("tool", "call", "function"))

"""The Responses API's items and response objects."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw

from loopscan.ingest.formats.api.calls import arguments_of, may_hold_calls, unknown_block
from loopscan.ingest.formats.api.catalogue import declared_names
from loopscan.ingest.formats.api.items import Item, Reply
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.model.events import Status
from loopscan.model.payloads import Json, Payload, as_arguments, dig, flatten, obj, objects, stamp_of, string

# Built-in calls have no name: each type's tool, and the field that holds its arguments.
_BUILT_IN = {
    "web_search_call": ("web_search", "action"),
    "file_search_call": ("file_search", "queries"),
    "code_interpreter_call": ("code_interpreter", "code"),
    "image_generation_call": ("image_generation", "revised_prompt"),
    "computer_call": ("computer", "action"),
    "shell_call": ("shell", "action"),
    "local_shell_call": ("local_shell", "action"),
    "apply_patch_call": ("apply_patch", "operation"),
    "tool_search_call": ("tool_search", "arguments"),
    "multi_agent_call": ("multi_agent", "arguments"),
    "program": ("program", "code"),
}
# Those that the server runs keep their result in the same item, and only if the request asked for it.
_INLINE_RESULT = {
    "web_search_call": "results",
    "file_search_call": "results",
    "code_interpreter_call": "outputs",
    "image_generation_call": "result",
}


def is_item(value: Json) -> bool:
    kind = string(value.get("type"))
    return kind.endswith(("_call", "_call_output")) or (kind == "reasoning" and "summary" in value)


def read_item(item: Mapping[str, Any]) -> list[Item]:
    kind = item.get("type") or "message"
    if kind == "function_call" or kind == "custom_tool_call":
        name, namespace, id = string(item.get("name")), string(item.get("namespace")), string(item.get("call_id"))
        arguments = arguments_of(item)
        call = Item("call", "", qualified(namespace, name), id, arguments, alias=string(item.get("id")))
        # xAI reports its own tools as custom calls, under a declared `x_search`.
        call.hosted = kind == "custom_tool_call" and (name.startswith("x_") or id.startswith("xs_"))
        return [call]
    if kind == "function_call_output" or kind == "custom_tool_call_output":
        return [Item("result", _content(item.get("output")), "", string(item.get("call_id")))]
    if kind == "message":
        role = item.get("role")
        if role == "user" or role == "assistant":
            return [Item("user" if role == "user" else "text", _content(item.get("content")))]
        return [] if role else unknown_block(dict(item))
    if kind == "reasoning":
        return [Item("thinking", flatten(summary) if (summary := item.get("summary")) else "")]
    return _read_rare_item(string(kind), item)


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}.{name}" if namespace and namespace != name else name


def _content(value: Any) -> Payload:
    return value if isinstance(value, Raw) else flatten(value)


def _read_rare_item(kind: str, item: Mapping[str, Any]) -> list[Item]:
    id = string(item.get("call_id") or item.get("id"))
    if kind in ("mcp_call", "mcp_approval_request"):
        return _read_mcp(item, id)
    if kind == "mcp_list_tools":
        change = {
            "add": declared_names(item.get("tools")),
            "server": None if item.get("error") else item.get("server_label"),
        }
        return [Item("catalogue", change=change)]
    if kind == "additional_tools":
        return [Item("catalogue", change={"add": declared_names(item.get("tools"))})]
    if kind == "configuration_update":
        tools = obj(item.get("tools"))
        entries = objects(tools.get("add")) + objects(tools.get("replace"))
        return [
            Item(
                "catalogue",
                change={"add": declared_names([e.get("definition") or e.get("reference") for e in entries])},
            )
        ]
    if kind == "compaction":
        return [Item("compaction")]
    if kind.endswith("_output"):
        output = item.get("output", item.get("result", item.get("tools")))
        failed = item.get("status") == "failed" or any(dig(each, "outcome", "exit_code") for each in objects(output))
        result = Item(
            "result", _content(output), id=string(item.get("call_id", id)), status="error" if failed else "answered"
        )
        return [result, Item("catalogue", change={"add": declared_names(item.get("tools"))})]
    if kind in _BUILT_IN or kind.endswith("_call"):
        return _read_built_in(kind, item, string(item.get("call_id", id)))
    return unknown_block(dict(item))


def _read_mcp(item: Mapping[str, Any], id: str) -> list[Item]:
    """A request for approval and the call that follows it are one call."""
    approved = string(item.get("approval_request_id"))
    call = Item("call", "", string(item.get("name")), id, as_arguments(item.get("arguments")), served=True)
    call.approval = approved
    error, output = item.get("error"), item.get("output")
    if error is None and output is None:
        return [call]
    text = flatten(dig(error, "message") or dig(error, "content") or error or output)
    call.id = approved or id
    return [call, Item("result", text, id=call.id, status="error" if error else "ok", served=True)]


def _read_built_in(kind: str, item: Mapping[str, Any], id: str) -> list[Item]:
    name, field = _BUILT_IN.get(kind) or (kind.removesuffix("_call"), "")
    value = item.get(field) or item.get("actions") or item.get("arguments")
    result = item.get(_INLINE_RESULT.get(kind, "")) or dig(value, "sources")
    if kind == "web_search_call" and isinstance(value, dict):
        # A search with no query says nothing of what was searched.
        value = {key: part for key, part in value.items() if part and key not in ("type", "sources")}
    if kind == "multi_agent_call":
        name = string(item.get("action")) or name
    served = kind in _INLINE_RESULT
    call = Item("call", "", name, id, as_arguments(value or None), served=served, hosted=True)
    call.alias = string(item.get("id"))
    if not served or (result is None and item.get("status") != "failed"):
        return [call]
    status: Status = "error" if item.get("status") == "failed" else "ok"
    return [call, Item("result", flatten(result), id=id, status=status, served=True)]


def read_reply(body: Json) -> Reply:
    items = [item for each in objects(body.get("output")) for item in read_item(each)]
    if "output" not in body and any(may_hold_calls(key, value) for key, value in body.items()):
        items = [Item("unread", "a response has a key that may hold calls, in a form that is not known")]
    reply = Reply(items, string(body.get("id") or body.get("response_id")), string(body.get("model")))
    reply.time = stamp_of(body.get("created_at"))
    reply.usage = read_usage(obj(body.get("usage")))
    reason, status = string(dig(body, "incomplete_details", "reason")), body.get("status")
    if reason in ("max_output_tokens", "length"):
        reply.stop = "length"
    elif reason:
        reply.error = reason
    elif body.get("error"):
        reply.stop, reply.error = "error", error_text(body["error"])
    elif status == "cancelled":
        reply.stop = "aborted"
    elif status in ("completed", "complete"):
        reply.stop = "end"
    return reply


def error_text(error: Any) -> str:
    if not isinstance(error, dict):
        return flatten(error)
    return ": ".join(flatten(part) for part in (error.get("code") or error.get("type"), error.get("message")) if part)

"""The AI SDK's parts as items. Version 4 has `args` and `result`, and later ones `input` and `output`."""

from loopscan.ingest.formats.api.calls import first_of
from loopscan.ingest.formats.api.items import Item
from loopscan.model.events import Status
from loopscan.model.payloads import Json, as_arguments, dig, flatten, obj, objects, string

_OUTPUT_TYPES = ("text", "json", "content", "error-text", "error-json", "execution-denied")
_STATES: dict[str, Status] = {
    "result": "answered",
    "output-available": "answered",
    "output-error": "error",
    "output-denied": "skipped",
}


def is_model_message(message: Json) -> bool:
    return any("toolCallId" in part and "toolName" in part for part in objects(message.get("content")))


def read_model_message(message: Json) -> list[Item]:
    items = read_parts(objects(message.get("content")))
    return [Item("text", opens_turn=True), *items] if message.get("role") == "assistant" else items


def read_parts(parts: list[Json]) -> list[Item]:
    """One step's parts. The results of the client's tools come last, whenever they arrived."""
    return sorted((item for part in parts for item in _read_part(part)), key=_comes_last)


def _comes_last(item: Item) -> bool:
    return item.kind == "result" and not item.served


def _read_part(part: Json) -> list[Item]:
    kind = string(part.get("type"))
    if kind in ("text", "reasoning"):
        return [Item("text" if kind == "text" else "thinking", string(part.get("text") or part.get("reasoning")))]
    if kind == "tool-invocation":
        part = obj(part.get("toolInvocation"))
    if "state" in part and "toolCallId" in part:  # a UI part, which holds a call and what came of it
        part = {"toolName": kind.removeprefix("tool-")} | part
        status = _STATES.get(string(part["state"]))
        return [_call(part), _result(part, status)] if status else [_call(part)]
    if kind == "tool-call":
        return [_call(part)]
    if kind in ("tool-result", "tool-error"):
        is_error = kind == "tool-error" or part.get("isError")
        return [] if part.get("preliminary") else [_result(part, "error" if is_error else "answered")]
    is_call = "toolCallId" in part or kind.startswith("tool")
    return [Item("unread", "a part of an unknown kind that looks like a call")] * (is_call and "approval" not in kind)


def _call(part: Json) -> Item:
    arguments = as_arguments(first_of(part, ("input", "args", "rawInput")) or {})
    name, id, is_hosted = (
        string(part.get("toolName")),
        string(part.get("toolCallId")),
        bool(part.get("providerExecuted")),
    )
    return Item("call", "", name, id, arguments, served=is_hosted, hosted=is_hosted)


def _result(part: Json, status: Status) -> Item:
    value = first_of(part, ("output", "result", "errorText", "error"))
    kind = dig(value, "type")
    if kind in _OUTPUT_TYPES and value.keys() <= {"type", "value", "reason", "providerOptions"}:
        status = "error" if kind.startswith("error") else "skipped" if kind == "execution-denied" else status
        value = first_of(value, ("value", "reason"))
    if dig(value, "isError") is True:  # an MCP tool's
        status, value = "error", value.get("content")
    text = flatten(dig(value, "message") or value) if status == "error" else flatten(value)
    name, id = string(part.get("toolName")), string(part.get("toolCallId"))
    return Item("result", text, name, id, status=status, served=bool(part.get("providerExecuted")))

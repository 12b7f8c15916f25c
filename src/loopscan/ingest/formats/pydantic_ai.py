"""Pydantic AI's messages, as `all_messages_json` and `new_messages_json` write them.

Before 2.0 a failed call is answered by a retry prompt, which without a tool's name is the framework's word to go on.
"""

from contextlib import suppress
from typing import Any

from xxhash import xxh3_64_hexdigest

from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.saved_messages import Dialect, Message
from loopscan.model.events import Status, Stop, Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import (
    Json,
    amount,
    as_arguments,
    canonical,
    count,
    dig,
    flatten,
    obj,
    objects,
    stamp_of,
    string,
)

HARNESS = Harness(
    final_tools=frozenset({"final_result"}),
    texts={"not-run": (r"Tool not executed - ", r"Output tool not used - a final", r"The tool call was denied")},
    remedies={
        "cap": "Pass usage_limits=UsageLimits(request_limit=…, tool_calls_limit=…) to the run.",
        "steps": "Raise request_limit in UsageLimits if the steps were useful.",
        "tool-calls": "Raise tool_calls_limit in UsageLimits if the calls were useful.",
        "output-tokens": "Raise max_tokens in model_settings.",
        "context": "Shorten the history with a history processor, or return less from the tools.",
    },
)

_STOPS: dict[str, Stop] = {"stop": "end", "tool_call": "tools", "length": "length"}
_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("failed", "retried"), "error"),
    **dict.fromkeys(("denied", "skipped", "interrupted"), "skipped"),
}
_ACCEPTED = "Final result processed."


def _is_message(value: Json) -> bool:
    return value.get("kind") in ("request", "response") and isinstance(value.get("parts"), list)


def _read_message(value: Any) -> Message:
    message = obj(value)
    if not _is_message(message):
        return Message([Item("unread", "a message in a form that is not known")])
    parts, model = objects(message["parts"]), string(message.get("model_name"))
    items = [item for part in parts for item in _read_part(part)]
    time = stamp_of(message.get("timestamp") or next((part.get("timestamp") for part in parts), None))
    read = Message(items, time=time, conversation=string(message.get("conversation_id")))
    if message["kind"] == "response":
        stop = "aborted" if message.get("state") == "interrupted" else _STOPS.get(string(message.get("finish_reason")))
        items.insert(0, Item("text", opens_turn=True, model=model, usage=_usage(obj(message.get("usage"))), stop=stop))
        read.provider = provider_of(string(message.get("provider_url")), model)
        if isinstance(time, str) and "." in time:  # it has no id, but its time has microseconds
            read.id = time + xxh3_64_hexdigest(canonical(parts))
    else:  # results answer the calls before anything else is said
        items.sort(key=lambda item: item.kind != "result")
    return read


def _read_part(part: Json) -> list[Item]:
    kind, content = string(part.get("part_kind")), part.get("content")
    name, id, is_hosted = string(part.get("tool_name")), string(part.get("tool_call_id")), kind.startswith("builtin")
    if kind.endswith("tool-call"):
        arguments = part.get("args")
        arguments = dig(arguments, "args_json") or dig(arguments, "args_dict") or arguments  # the earliest releases
        return [Item("call", "", name, id, as_arguments(arguments or {}), served=is_hosted, hosted=is_hosted)]
    if kind.endswith("tool-return") or (kind == "retry-prompt" and name):
        status = "error" if kind == "retry-prompt" else _STATUSES.get(string(part.get("outcome")), "answered")
        result = Item("result", _text(content, status), name, id, status=status, served=is_hosted)
        result.time = stamp_of(part.get("timestamp"))
        return [result, Item("delivery")] if content == _ACCEPTED else [result]
    if kind in ("retry-prompt", "retry-feedback"):
        return [Item("continuation", _text(content, "error"))]
    if kind == "user-prompt":
        return [Item("user", "\n".join(map(string, content)) if isinstance(content, list) else string(content))]
    if kind == "speech":
        return [Item("user" if part.get("speaker") == "user" else "text", string(part.get("transcript")))]
    if kind == "text" or kind == "thinking" or kind == "compaction":
        return [Item(kind, string(content))]  # type: ignore[arg-type]
    if kind == "system-prompt":
        return [Item("instructions", string(content))]
    return [Item("unread", "a part of an unknown kind that looks like a call")] if name or id or not kind else []


def _text(content: Any, status: Status) -> str:
    """Validation errors are saved as Pydantic's list of details."""
    if status != "error" or not (errors := [each for each in objects(content) if "msg" in each and "loc" in each]):
        return flatten(content)
    return "Validation error: " + "; ".join(f"{flatten(each['loc'])} {flatten(each['msg'])}" for each in errors)


def _usage(used: Json) -> Usage | None:
    usage = Usage(
        count(used.get("input_tokens") or used.get("request_tokens")),
        count(used.get("output_tokens") or used.get("response_tokens")),
        count(used.get("cache_read_tokens") or dig(used, "details", "cached_tokens")),
        count(used.get("cache_write_tokens")),
        cache_write_hour=count(used.get("cache_write_1h_tokens")),
    )
    with suppress(ValueError, TypeError):  # a decimal, saved as text
        usage.cost = amount(float(used.get("cost") or 0))
    return usage if usage.input or usage.output else None


_DIALECT = Dialect(format="pydantic-ai", is_message=_is_message, read_message=_read_message)

FORMAT = Format(
    id="pydantic-ai",
    label="Pydantic AI",
    recognises=_DIALECT.recognises,
    reader=at_once(_DIALECT.read),
    harness=HARNESS,
)

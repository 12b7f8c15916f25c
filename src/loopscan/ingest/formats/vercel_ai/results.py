"""The Vercel AI SDK's results, steps and UI messages.

A result lists its calls under `steps`, and again under `response.messages` of every later step, so only the steps
are read. One UI message holds all the steps of a run. A bare list of model messages is read as any message list is.
"""

from itertools import groupby
from typing import Any

from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api import bodies
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.saved_messages import Dialect, Message
from loopscan.ingest.formats.vercel_ai.parts import is_model_message, read_parts
from loopscan.model.events import Stop, Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, count, dig, obj, objects, parsed, stamp_of, string

HARNESS = Harness(
    texts={"invalid-arguments": (r"Invalid (?:input|arguments) for tool",)},
    remedies={
        "cap": "Bound the run with stopWhen: stepCountIs(…) (maxSteps in version 4).",
        "steps": "Raise the count in stopWhen (maxSteps in version 4) if the steps were useful.",
        "output-tokens": "Raise maxOutputTokens (maxTokens in version 4).",
        "context": "Shorten the messages in prepareStep, for example with pruneMessages.",
        "forced-tool-choice": "Force toolChoice for one step only, in prepareStep.",
    },
)

_STEP_KEYS = frozenset({"content", "toolCalls", "warnings"})
_STOPS: dict[str, Stop] = {"stop": "end", "tool-calls": "tools", "length": "length"}


def _is_step(value: Json) -> bool:
    """People often save only some of a step's fields."""
    if "role" in value:
        return False
    is_whole = "finishReason" in value and "usage" in value and not _STEP_KEYS.isdisjoint(value)
    return is_whole or ("toolCalls" in value and "toolResults" in value) or is_model_message(value)


def _is_ui_message(value: Json) -> bool:
    if value.get("role") not in ("user", "assistant", "system"):
        return False
    parts = objects(value.get("parts"))
    # OpenTelemetry's messages have typed parts too, with `content` in place of `text`.
    is_own = any(part.get("type") == "step-start" or ("type" in part and "text" in part) for part in parts)
    return is_own or "toolInvocations" in value or any("toolCallId" in part for part in parts)


def _is_message(value: Json) -> bool:
    return _is_step(value) or _is_ui_message(value)


def _read_message(value: Any) -> Message:
    message = obj(value)
    if _is_step(message):
        return _read_step(message)
    if "parts" in message or "toolInvocations" in message:
        items = _read_ui_message(message)
    else:
        items = bodies.read_message(message)[0]
    time = stamp_of(message.get("createdAt") or dig(message, "metadata", "createdAt"))
    return Message(items, string(message.get("id")), time)


def _read_step(step: Json) -> Message:
    response = obj(step.get("response"))
    parts = objects(step.get("content")) or [
        {"type": "text", "text": step.get("text")},
        *({"type": "tool-call"} | call for call in objects(step.get("toolCalls"))),
        *({"type": "tool-result"} | result for result in objects(step.get("toolResults"))),
    ]
    said = Item("text", opens_turn=True, usage=_usage(step), stop=_STOPS.get(string(step.get("finishReason"))))
    said.model = string(response.get("modelId") or dig(step, "model", "modelId"))
    items = [*_prompt(step), said, *read_parts(parts)]
    if step.get("finishReason") == "tool-calls" and not any(item.kind == "call" for item in items):
        items.append(Item("unread", "a step whose calls were not saved"))
    elif step.get("finishReason") == "error":
        items.append(Item("error", "the step ended with an error"))
    return Message(items, string(response.get("id")), stamp_of(response.get("timestamp")))


def _prompt(step: Json) -> list[Item]:
    """Only the request holds it, where that was kept. A later step's request ends with results."""
    if len(objects(dig(step, "response", "messages"))) > 2 or step.get("stepNumber"):
        return []
    request = obj(parsed(dig(step, "request", "body")))
    last = objects(request.get("messages") or request.get("input"))[-1:]
    items = bodies.read_message(last[0])[0] if last else []
    return items if all(item.kind == "user" for item in items) else []


def _usage(step: Json) -> Usage | None:
    used = obj(step.get("usage"))
    details, cached = obj(used.get("inputTokenDetails")), obj(dig(step, "providerMetadata", "anthropic"))
    prompt, output = used.get("inputTokens") or used.get("promptTokens"), used.get("outputTokens")
    usage = Usage(count(prompt), count(output or used.get("completionTokens")))
    providers = objects(list(obj(step.get("providerMetadata")).values()))
    by_provider = sum(count(each.get("cachedPromptTokens") or each.get("cacheReadInputTokens")) for each in providers)
    usage.cache_read = count(details.get("cacheReadTokens") or used.get("cachedInputTokens")) or by_provider
    usage.cache_write = count(details.get("cacheWriteTokens") or cached.get("cacheCreationInputTokens"))
    if cached and not details:  # before version 6, Anthropic's input leaves out the cache
        usage.input += usage.cache_read + usage.cache_write
    return usage if usage.input or usage.output else None


def _read_ui_message(message: Json) -> list[Item]:
    parts = objects(message.get("parts"))
    if message.get("role") != "assistant":
        text = "\n".join(string(part.get("text")) for part in parts) or string(message.get("content"))
        return [Item("user" if message.get("role") == "user" else "instructions", text)]
    if not parts:  # early in version 4
        parts = [
            {"type": "tool-invocation", "toolInvocation": each} for each in objects(message.get("toolInvocations"))
        ]
        parts += (
            [{"type": "step-start"}, {"type": "text", "text": message["content"]}] if message.get("content") else []
        )
    items: list[Item] = []
    for step in _steps(parts):
        items += Item("text", opens_turn=True), *read_parts(step)
    if items:
        items[0].model = string(dig(message, "metadata", "model"))
    return items


def _steps(parts: list[Json]) -> list[list[Json]]:
    """Where the marks between steps were not saved, each call is taken to be a step."""
    groups = [list(group) for is_mark, group in groupby(parts, _is_mark) if not is_mark]
    if parts and _is_mark(parts[0]):
        return groups
    steps: list[list[Json]] = []
    for part in (part for group in groups for part in group):
        last = steps[-1][-1] if steps else None
        number = dig(part, "toolInvocation", "step")
        is_batch = number is not None and number == dig(last, "toolInvocation", "step")
        if last is None or (("toolCallId" in last or "toolInvocation" in last) and not is_batch):
            steps.append([])
        steps[-1].append(part)
    return steps


def _is_mark(part: Json) -> bool:
    return part.get("type") == "step-start"


_DIALECT = Dialect(format="vercel-ai", is_message=_is_message, read_message=_read_message, keys=("steps", "messages"))

FORMAT = Format(
    id="vercel-ai",
    label="Vercel AI SDK",
    recognises=_DIALECT.recognises,
    reader=at_once(_DIALECT.read),
    harness=HARNESS,
)

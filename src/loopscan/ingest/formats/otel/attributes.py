"""What a span's attributes say, in the standard, OpenInference, OpenLLMetry, LiteLLM and AI SDK spellings.

Messages are respelt as Chat Completions has them, so that the API readers can take them.
"""

from typing import Any, Literal

from loopscan.ingest.formats.api.calls import first_of
from loopscan.model.payloads import Json, amount, count, flatten, objects, parsed, string

Role = Literal["model", "tool", "agent"]

MODEL = ("gen_ai.response.model", "gen_ai.request.model", "llm.model_name", "ai.model.id")
TOOL = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
CALL_ID = ("gen_ai.tool.call.id", "ai.toolCall.id")
ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args"),
    *("tool_arguments", "traceloop.entity.input", "input.value"),
)
RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.output", "gcp.vertex.agent.tool_response", "ai.toolCall.result"),
    *("tool_response", "traceloop.entity.output", "output.value"),
)
_OPERATIONS = ("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind", "ai.operationId")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("execute_tool", "tool", "ai.toolcall"), "tool"),
    **dict.fromkeys(("chat", "generate_content", "text_completion", "llm", "call_llm"), "model"),
    **dict.fromkeys(("ai.generatetext.dogenerate", "ai.streamtext.dostream"), "model"),
    **dict.fromkeys(("invoke_agent", "agent"), "agent"),
}
_NO_CONVERSATION = ("embed", "agent", "workflow", "retriev", "rerank", "image", "speech", "transcription", "moderation")
_REASONS = ("gen_ai.response.finish_reasons", "gen_ai.completion.0.finish_reason", "llm.finish_reason")
_INPUT = ("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")
_OUTPUT = ("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")
_CACHE_READ = (
    *("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"),
    *("gen_ai.usage.input_tokens.cached", "llm.token_count.prompt_details.cache_read"),
)
_CACHE_WRITE = (
    *("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens"),
    *("gen_ai.usage.cache_write.input_tokens", "llm.token_count.prompt_details.cache_write"),
)
_COST = ("gen_ai.cost.total_cost", "gen_ai.usage.cost", "llm.cost.total", "operation.cost")


def role_of(attributes: Json) -> Role | None:
    operation = string(first_of(attributes, _OPERATIONS)).lower()
    if operation in _ROLES:
        return _ROLES[operation]
    # Instrumentations name the operation as they like: LiteLLM by the function that was called.
    is_other = any(word in operation for word in _NO_CONVERSATION)
    return "model" if "gen_ai.request.model" in attributes and not is_other else None


def indexed(attributes: Json, prefix: str) -> list[Json]:
    """`prefix.0.a`, `prefix.1.a` and so on as a list of `{"a": ...}`."""
    entries: dict[int, Json] = {}
    for key, value in attributes.items():
        if key.startswith(prefix):
            number, _, rest = key[len(prefix) + 1 :].partition(".")
            if number.isdecimal() and len(number) < 9:
                entries.setdefault(int(number), {})[rest] = value
    return [entries[number] for number in sorted(entries)]


def is_cut(attributes: Json) -> bool:
    """Exporters cut a value at a set length."""
    return string(parsed(attributes.get("gen_ai.output.messages"))).startswith("[")


def messages_sent(attributes: Json) -> list[Json]:
    listed = first_of(attributes, ("gen_ai.input.messages", "ai.prompt.messages", "gen_ai.prompt"))
    return _messages(attributes, listed, "llm.input_messages", "gen_ai.prompt")


def message_received(attributes: Json) -> Json:
    """Further messages are alternatives to the first, unless they are the items of one response."""
    messages = _messages(
        attributes, attributes.get("gen_ai.output.messages"), "llm.output_messages", "gen_ai.completion"
    )
    if messages:
        is_choices = "gen_ai.output.messages" in attributes or "gen_ai.completion.1.finish_reason" in attributes
        parts = messages[:1] if is_choices else messages
        calls = [call for message in parts for call in objects(message.get("tool_calls"))]
        return {"role": "assistant", "content": "".join(flatten(m.get("content")) for m in parts), "tool_calls": calls}
    output = parsed(first_of(attributes, ("gen_ai.output", "ai.response.toolCalls")))
    calls = [{"name": c["tool.name"], "args": c.get("tool.args")} if "tool.name" in c else c for c in objects(output)]
    return {"role": "assistant", "content": string(output) or attributes.get("ai.response.text"), "tool_calls": calls}


def _messages(attributes: Json, listed: Any, inference_prefix: str, llmetry_prefix: str) -> list[Json]:
    return (
        [each for message in objects(parsed(listed)) for each in _from_parts(message)]
        or list(map(_from_openinference, indexed(attributes, inference_prefix)))
        or list(map(_from_openllmetry, indexed(attributes, llmetry_prefix)))
    )


def _from_parts(message: Json) -> list[Json]:
    if not any("type" in part for part in objects(message.get("parts"))):
        return [message]
    parts, role = objects(message["parts"]), message.get("role")
    results = [
        {"role": "tool", "tool_call_id": part.get("id"), "content": flatten(part.get("response", part.get("result")))}
        for part in parts
        if part.get("type") == "tool_call_response"
    ]
    text = "".join(string(part.get("content")) for part in parts if part.get("type") == "text")
    calls = [part | {"arguments": part.get("arguments")} for part in parts if part.get("type") == "tool_call"]
    said = {"role": role, "content": text, "tool_calls": calls, "tool_call_id": message.get("tool_call_id")}
    return [*results, said] if text or calls or not results else results


def _from_openinference(entry: Json) -> Json:
    texts = (string(part.get("message_content.text")) for part in indexed(entry, "message.contents"))
    calls = [
        {key: call.get(f"tool_call.function.{key}") for key in ("name", "arguments")} | {"id": call.get("tool_call.id")}
        for call in indexed(entry, "message.tool_calls")
    ]
    return {
        "role": entry.get("message.role") or ("assistant" if calls else "user"),
        "content": entry.get("message.content") or "".join(texts),
        "tool_calls": calls,
        "tool_call_id": entry.get("message.tool_call_id"),
    }


def _from_openllmetry(entry: Json) -> Json:
    legacy = {key: entry.get(f"function_call.{key}") for key in ("name", "arguments")}
    content = parsed(entry.get("content"))
    return {
        "role": entry.get("role") or "user",
        "content": content if any("type" in block for block in objects(content)) else entry.get("content"),
        "tool_calls": indexed(entry, "tool_calls") or ([legacy] if legacy["name"] else []),
        "tool_call_id": entry.get("tool_call_id"),
    }


def tools_offered(attributes: Json) -> list[Json]:
    tools = objects(parsed(attributes.get("gen_ai.tool.definitions"))) + indexed(attributes, "llm.request.functions")
    return tools + objects([parsed(tool.get("tool.json_schema")) for tool in indexed(attributes, "llm.tools")])


def finish_reason(attributes: Json) -> str:
    reasons = flatten(first_of(attributes, _REASONS)).lower()
    return "length" if "length" in reasons or "max_tokens" in reasons else "tool_calls" if "tool" in reasons else ""


def usage(attributes: Json) -> Json:
    prompt, read, written = (count(first_of(attributes, names)) for names in (_INPUT, _CACHE_READ, _CACHE_WRITE))
    parts = (amount(attributes.get(f"gen_ai.usage.{side}_cost")) for side in ("input", "output"))
    return {
        # The standard counts cached tokens in the input. Where they exceed it, this exporter did not.
        "prompt_tokens": prompt if prompt >= read + written else prompt + read + written,
        "completion_tokens": first_of(attributes, _OUTPUT),
        "prompt_tokens_details": {"cached_tokens": read, "cache_write_tokens": written},
        "cost": first_of(attributes, _COST) or sum(parts),
    }

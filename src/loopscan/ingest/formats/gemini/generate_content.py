"""Requests and responses of Gemini's generateContent, also as Vertex AI and Code Assist send them."""

from loopscan.ingest.formats.api.items import Reply
from loopscan.ingest.formats.gemini.parts import either, parts_of, read_content, read_stop, read_usage
from loopscan.model.payloads import Json, dig, obj, objects, stamp_of, string

_PARTS = ("text", "functionCall", "function_call", "functionResponse", "function_response", "inlineData", "inline_data")


def is_message(value: Json) -> bool:
    """One item of `contents`. Other formats have `parts` too, but give each a type."""
    if "parts" not in value or value.get("role") not in ("user", "model", "function", "tool", None):
        return False
    parts = objects(value["parts"])
    return any("type" not in part and "part_kind" not in part and any(key in part for key in _PARTS) for part in parts)


def is_request(value: Json) -> bool:
    return "contents" in value and any(map(is_message, _contents(value)[:5]))


def is_response(value: Json) -> bool:
    """A whole response, or one piece of a stream: they look alike."""
    if "candidates" in value:
        candidates = objects(value["candidates"])
        return any("parts" in obj(c.get("content")) or "finishReason" in c or "finish_reason" in c for c in candidates)
    return "promptFeedback" in value or ("usageMetadata" in value and "modelVersion" in value)


def is_finished(response: Json) -> bool:
    """False for every piece of a stream but the last."""
    return bool(either(_candidate(response), "finishReason", "finish_reason") or _blocked(response))


def unwrapped(body: Json) -> Json:
    """Code Assist puts the body under a key of its own."""
    inner = obj(body.get("request") or body.get("response"))
    return {"model": body.get("model")} | inner if is_request(inner) or is_response(inner) else body


def read_reply(response: Json) -> Reply:
    candidate = _candidate(response)
    reason = string(either(candidate, "finishReason", "finish_reason")) or _blocked(response)
    reply = Reply(
        read_content(obj(candidate.get("content")) | {"role": "model"}),
        string(either(response, "responseId", "response_id")),
        string(either(response, "modelVersion", "model_version")).removeprefix("models/"),
        stamp_of(either(response, "createTime", "create_time")),
        read_stop(reason),
        usage=read_usage(obj(either(response, "usageMetadata", "usage_metadata"))),
    )
    if reply.stop == "error":
        reply.error = f"{reason} {string(either(candidate, 'finishMessage', 'finish_message'))}".strip()
    return reply


def joined(pieces: list[Json]) -> Json:
    """The response that a stream's pieces add up to. Each piece has new parts, and the usage so far."""
    response: Json = {}
    candidate: Json = {}
    parts: list[Json] = []
    for piece in map(unwrapped, pieces):
        response |= {key: value for key, value in piece.items() if value}
        candidate |= {key: value for key, value in _candidate(piece).items() if value}
        for part in parts_of(dig(_candidate(piece), "content", "parts")):
            _add_part(parts, part)
    return response | {"candidates": [candidate | {"content": {"role": "model", "parts": parts}}]}


def as_chat_options(request: Json) -> Json:
    """The tools, the forced choice and the output cap, under the keys that Chat Completions gives them."""
    request = obj(request.get("config")) | request  # as the SDKs take it
    tools: list[Json] = []
    for tool in objects(request.get("tools")) or [obj(request.get("tools"))]:
        declared = objects(either(tool, "functionDeclarations", "function_declarations"))
        tools += [{"name": each.get("name")} for each in declared] or [{"name": key} for key in tool]
    tool_config = obj(either(request, "toolConfig", "tool_config"))
    calling = obj(either(tool_config, "functionCallingConfig", "function_calling_config"))
    allowed = either(calling, "allowedFunctionNames", "allowed_function_names")
    choice: Json | str | None = None
    if string(calling.get("mode")).upper() == "ANY":
        choice = {"type": "allowed_tools", "mode": "required", "tools": allowed} if allowed else "required"
    generation = obj(either(request, "generationConfig", "generation_config")) or request
    cap = either(generation, "maxOutputTokens", "max_output_tokens")
    return {"tools": tools, "tool_choice": choice, "max_tokens": cap}


def _contents(request: Json) -> list[Json]:
    contents = request.get("contents")
    return [contents] if isinstance(contents, dict) else objects(contents)


def _candidate(response: Json) -> Json:
    """Further candidates are alternatives to the first, not steps."""
    return next((candidate for candidate in objects(response.get("candidates")) if not candidate.get("index")), {})


def _blocked(response: Json) -> str:
    return string(either(obj(either(response, "promptFeedback", "prompt_feedback")), "blockReason", "block_reason"))


def _add_part(parts: list[Json], part: Json) -> None:
    """Vertex AI can stream a call's arguments: a named part opens it, and nameless ones add values by their paths."""
    piece = part.get("functionCall")
    if not isinstance(piece, dict) or (piece.get("name") and not piece.get("willContinue")):
        parts.append(part)
        return
    if piece.get("name"):
        parts.append({"functionCall": piece | {"args": dict(obj(piece.get("args")))}})
    arguments = obj(dig(parts[-1], "functionCall", "args")) if parts else {}
    for each in objects(piece.get("partialArgs")):
        path = string(each.get("jsonPath")).removeprefix("$.")
        if "stringValue" in each:
            arguments[path] = string(arguments.get(path)) + string(each["stringValue"])
        else:
            arguments[path] = each.get("numberValue", each.get("boolValue"))

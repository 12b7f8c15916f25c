"""The stream events of Ollama's and Cohere's own APIs, respelt as Chat Completions chunks."""

from loopscan.ingest.formats.api.chat import is_lone_choice
from loopscan.model.payloads import Json, dig, obj, string

_COHERE_EVENTS = (
    "message-start",
    "message-end",
    "content-delta",
    "tool-plan-delta",
    "tool-call-start",
    "tool-call-delta",
)


def as_chunk(event: Json) -> Json | None:
    if "done" in event and is_lone_choice(event):
        return _from_ollama(event)
    is_cohere = string(event.get("type")) in _COHERE_EVENTS and isinstance(event.get("delta"), dict)
    return _from_cohere(event) if is_cohere else None


def _from_ollama(piece: Json) -> Json:
    message = obj(piece["message"])
    usage = {key: piece[key] for key in ("prompt_eval_count", "eval_count") if key in piece}
    reason = piece.get("done_reason") or ("stop" if piece["done"] else None)
    choice = {"delta": message | {"reasoning": message.get("thinking")}, "finish_reason": reason}
    return {"model": piece.get("model"), "created": piece.get("created_at"), "usage": usage, "choices": [choice]}


def _from_cohere(event: Json) -> Json:
    delta, call = event["delta"], obj(dig(event, "delta", "message", "tool_calls"))
    said = {
        "content": dig(delta, "message", "content", "text"),
        "tool_calls": [call | {"index": event.get("index")}] if call else [],
    }
    choice = {"delta": said, "finish_reason": delta.get("finish_reason")}
    return {"id": event.get("id"), "usage": delta.get("usage"), "choices": [choice]}

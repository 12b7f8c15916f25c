"""Tells messages, requests, responses and errors from other JSON."""

from loopscan.ingest.formats.api import chat, responses
from loopscan.model.payloads import Json, objects, string

_CONTENT_KEYS = frozenset(chat.CONTENT_KEYS + chat.CALL_KEYS)


def is_message(value: Json) -> bool:
    if chat.role_of(value) and not _CONTENT_KEYS.isdisjoint(value):
        return not is_response(value)
    return responses.is_item(value)


def is_request(value: Json) -> bool:
    history = value.get("messages", value.get("input"))
    if isinstance(history, list) and any(map(is_message, objects(history[:5]))):
        return True
    # Embeddings also send `model` and `input`.
    is_embedding = "embed" in string(value.get("model")) or "encoding_format" in value
    chained = "previous_response_id" in value or "conversation" in value
    return "input" in value and not is_embedding and (chained or (isinstance(history, str) and "model" in value))


def is_response(value: Json) -> bool:
    if value.get("object") in ("response", "chat.completion"):
        return True
    if value.get("type") == "message":
        return "stop_reason" in value or ("usage" in value and "model" in value)
    if "output" in value and "id" in value and "object" not in value and "type" not in value:
        return any(responses.is_item(item) or "role" in item for item in objects(value["output"]))
    return any("message" in choice or "text" in choice for choice in objects(value.get("choices")))


def is_error(value: Json) -> bool:
    error = value.get("error")
    return isinstance(error, dict) and "message" in error and value.keys() <= {"error", "type", "request_id"}

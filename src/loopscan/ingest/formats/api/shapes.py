"""Tells messages, requests, responses and errors from other JSON."""

from typing import Any

from loopscan.ingest.formats.api import calls, chat, converse, responses
from loopscan.ingest.formats.gemini import generate_content
from loopscan.model.payloads import Json, obj, objects, string

_CONTENT_KEYS = frozenset({*chat.CONTENT_KEYS, *calls.CALL_KEYS, "blocks"})
_HOLDERS = ("message", "data", "payload", "item")
_DEEPEST = 6


def is_message(value: Json) -> bool:
    role = chat.role_of(value)
    if role == "call" or role == "tool" or (role and not _CONTENT_KEYS.isdisjoint(value)):
        return not is_response(value) and (
            role != "call" or calls.describes_call(value) or "content" in value or "value" in value
        )
    return responses.is_item(value) or generate_content.is_message(value)


def message_in(record: Json) -> Json | None:
    """The message that a line of a log is, or that it holds beside a time and the like."""
    if is_message(record):
        return record
    for key in _HOLDERS:
        if isinstance(inner := record.get(key), dict) and not is_response(record):
            labelled = inner if "role" in inner else {"role": chat.role_of(record)} | inner
            if is_message(labelled):
                return {"timestamp": record.get("timestamp")} | labelled
    return None


def is_request(value: Json) -> bool:
    history = value.get("messages", value.get("input"))
    if isinstance(history, list) and any(map(is_message, objects(history[:5]))):
        return True
    if "input" not in value:
        return generate_content.is_request(value)
    # Embeddings and speech also send `model` and `input`.
    is_other = "embed" in string(value.get("model")) or "encoding_format" in value or "voice" in value
    chained = "previous_response_id" in value or "conversation" in value
    return not is_other and (chained or (isinstance(history, str) and "model" in value))


def is_response(value: Json) -> bool:
    if value.get("object") in ("response", "chat.completion"):
        return True
    if value.get("type") == "message":
        return "stop_reason" in value or ("usage" in value and "model" in value)
    if "output" in value and "type" not in value:
        items = objects(value["output"]) if "id" in value else []
        return any(responses.is_item(item) or "role" in item for item in items) or converse.is_response(value)
    if "choices" in value:
        return any("message" in choice or "text" in choice for choice in objects(value["choices"]))
    return generate_content.is_response(value) or chat.is_lone_choice(value)


def is_error(value: Json) -> bool:
    error = value.get("error")
    return isinstance(error, dict) and "message" in error and value.keys() <= {"error", "type", "request_id"}


def may_hold_turn(value: Any, depth: int = 0) -> bool:
    """For a record that was not understood: whether a model's message or a call seems to be somewhere in it."""
    if isinstance(value, str):
        return "tool_calls" in value or '"tool_use"' in value or '"function_call"' in value
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return False
    record = obj(value)
    if chat.role_of(record) in ("assistant", "call", "tool") or calls.has_calls(record) or calls.describes_call(record):
        return True
    inner = value if isinstance(value, list) else (each for key, each in record.items() if key not in calls.OFFER_KEYS)
    return any(may_hold_turn(each, depth + 1) for each in inner)

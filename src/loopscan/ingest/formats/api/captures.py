"""Takes the JSON that was sent from under the layers that HTTP captures and recorders add. Headers are never read."""

import base64
import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import unpack_value
from loopscan.ingest.formats.api import streams
from loopscan.ingest.formats.api.literals import pattern
from loopscan.ingest.formats.api.shapes import is_request, is_response
from loopscan.ingest.formats.gemini.generate_content import unwrapped
from loopscan.model.payloads import Json, count, dig, obj, objects, parsed, string

_BODY_KEYS = ("parsed_body", "body", "body_raw", "payload", "json", "data", "postData", "content", "__data__")
_MODEL_PATH = (
    r"(?:/chat/completions|/responses|/v1/messages|/api/chat|[gG]enerateContent|/converse|/converse-stream)/?(?:\?|$)"
)
_OTHER_PATH = r"(?:/count[_-]tokens|:countTokens|/input_tokens|/embeddings|/moderations)(?:\?|$)"


def body_of(value: Any, depth: int = 0) -> Json | str:
    """The JSON object, or else the text that is none. Both are empty if no body was recorded."""
    if isinstance(value, str):
        value = parsed(value)
    if isinstance(value, str):
        return streams.joined(list(_events(value)), closed="[DONE]" in value[-40:]) or value.strip().removeprefix(
            "null"
        )
    if isinstance(value, list):
        return streams.joined([obj(event.get("__data__")) or event for event in objects(value)])
    if not isinstance(value, dict) or depth > 4 or is_response(value) or is_request(value) or value.get("error"):
        return obj(value)
    if value.get("encoding") == "base64" or "base64_string" in value:
        return body_of(_from_base64(string(value.get("text") or value.get("base64_string"))), depth + 1)
    keys = (*_BODY_KEYS, "string", "text") if "usage" not in value else ()
    if inner := next((value[key] for key in keys if value.get(key)), None):
        return body_of(inner, depth + 1)
    is_holder = any(key in value for key in (*keys, "status", "status_code", "headers", "mimeType"))
    return {} if is_holder else unwrapped(value)


def _events(text: str) -> Iterator[Json]:
    """Server-sent events, JSON lines, or Amazon's binary frames."""
    if "\0" in text[:4]:
        yield from _frames(text)
        return
    for line in text.split("\n"):
        if line.startswith(("data:", "{")) and isinstance(event := parsed(line.removeprefix("data:")), dict):
            yield event


def _frames(text: str) -> Iterator[Json]:
    """Recorders store the frames as text, which spoils their lengths, but leaves each one's name and JSON whole."""
    for frame in pattern(r"(?s):(?:event|exception)-type\x07\x00.(\w{1,60})[^{]{0,200}").finditer(text):
        try:
            payload = obj(json.JSONDecoder().raw_decode(text, frame.end())[0])
        except ValueError, RecursionError:
            return
        # InvokeModel passes on the model's own events.
        yield obj(parsed(_from_base64(string(payload.get("bytes"))))) if frame[1] == "chunk" else {frame[1]: payload}


def _from_base64(text: str) -> str:
    pieces = parsed(text) if text.startswith("[") else [text]  # Polly stores a list
    try:
        return unpack_value(b"".join(base64.b64decode(string(piece)) for piece in pieces)).decode(errors="replace")
    except ValueError, Unreadable:
        return text


def url_of(record: Json) -> str:
    request = obj(record.get("request"))
    return string(request.get("url") or request.get("uri") or record.get("url"))


def asks_a_model(url: str) -> bool:
    return bool(url) and pattern(_MODEL_PATH).search(url) is not None


def only_looks_alike(url: str) -> bool:
    """These endpoints take a conversation or an input, and no model answers it."""
    return bool(url) and pattern(_OTHER_PATH).search(url) is not None


def model_in(url: str) -> str:
    """Bedrock and Gemini name the model in the address."""
    found = pattern(r"/model/(.{1,300})/(?:converse|invoke)|/models/([^/:?]{1,100}):").search(url) if url else None
    return unquote(found[1] or found[2]) if found else ""


def status_of(response: Any) -> int:
    status = next(filter(None, map(obj(response).get, ("status", "status_code", "code"))), 0)
    return count(dig(status, "code") or status)

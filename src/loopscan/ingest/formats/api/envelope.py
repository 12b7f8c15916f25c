"""A request with its response, and what the log says about them."""

from typing import Any

from msgspec import Struct

from loopscan.ingest.formats.api.captures import body_of, status_of
from loopscan.ingest.formats.api.shapes import is_request, is_response
from loopscan.model.payloads import Json, Stamp, flatten, obj

_BODY_WORDS = ('"messages"', '"choices"', '"contents"', '"candidates"', '"previous_response_id"', '"tool_use"')


class Envelope(Struct, gc=False):
    request: Json = {}
    response: Json = {}
    time: Stamp = None
    cost: float = 0.0
    id: str = ""
    """The session's id, where the envelope has one."""
    pair: str = ""
    """Joins a request and a response that were saved apart."""
    group: str = ""
    """Only exchanges of one group can be one conversation."""
    whole: bool = False
    """A complete conversation that no other record continues."""
    format: str = ""
    model: str = ""
    """Where the bodies do not name it."""
    provider: str = ""
    may_lack_tools: bool = False
    """The log may have cut the list of tools short."""
    unread: str = ""
    """What could not be read of it."""


def paired(sent: Any, received: Any, is_model_call: bool = False) -> Envelope | None:
    """From two bodies as they were recorded. None if this is other traffic, unless the caller knows that it is not."""
    if isinstance(sent, dict) and isinstance(received, dict) and is_response(received) and is_request(sent):
        return Envelope(sent, received)
    request, response = body_of(sent), body_of(received)
    envelope = Envelope(obj(request) if is_request(obj(request)) else {})
    is_cut = any(isinstance(body, str) and any(word in body for word in _BODY_WORDS) for body in (request, response))
    if is_response(obj(response)):
        envelope.response = obj(response)
    elif not (envelope.request or is_cut or is_model_call):
        return None
    elif obj(response).get("error"):
        envelope.response = obj(response)
    elif (status := status_of(received)) >= 400:
        envelope.response = {"error": f"HTTP {status}: {flatten(obj(response).get('message') or response or '')}"}
    elif response:
        envelope.unread = "a response that is cut off, or in a form that is not known"
    if isinstance(request, str) and request and (is_cut or is_model_call):
        envelope.unread = "a request that is cut off, or in a form that is not known"
    return envelope if envelope.request or envelope.response or envelope.unread else None

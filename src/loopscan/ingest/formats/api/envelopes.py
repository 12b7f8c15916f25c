"""Takes requests and responses out of whatever they were saved in: pairs, captures, batches, rollouts, logs."""

import base64
import binascii
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import unpack_value
from loopscan.ingest.containers.text import server_sent_events
from loopscan.ingest.formats.api import streams
from loopscan.ingest.formats.api.shapes import is_error, is_message, is_request
from loopscan.ingest.formats.api.shapes import is_response as is_response
from loopscan.ingest.formats.api.wrappers import conversations_in
from loopscan.model.payloads import Json, Stamp, amount, dig, obj, objects, parsed, stamp_of, string

_BODY_KEYS = ("parsed_body", "body", "payload", "json", "data", "postData", "content")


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


def envelopes_in(record: Json) -> Iterator[Envelope]:
    """Nothing for a record that is no API traffic. Headers are never looked at."""
    if "log" in record:
        for entry in objects(dig(record, "log", "entries")):
            yield from _pair(entry, time=stamp_of(entry.get("startedDateTime")))
    elif "custom_id" in record:
        yield from _batch_line(record)
    elif "call_type" in record or "proxy_server_request" in record:
        yield from _litellm(record)
    elif "responses_create_params" in record:
        yield Envelope(obj(record["responses_create_params"]), obj(record.get("response")), whole=True)
    elif is_response(record) or is_error(record):
        yield Envelope(response=record)
    elif "request" in record or ("response" in record and not is_request(record)):
        time = stamp_of(record.get("timestamp") or record.get("recorded_at"))
        yield from _pair(record, time=time, group=string(record.get("test_id")))
    elif record.get("type") in ("request", "response") and not is_request(record):
        yield from _half(record)
    else:
        yield from _conversation(record)


def _pair(record: Json, **details: Any) -> Iterator[Envelope]:
    request, response = _body(record.get("request")), _body(record.get("response"))
    request = request if is_request(request) else {}
    if is_response(response) or (request and response.get("error")):
        yield Envelope(request, response, **details)
    elif request:
        yield Envelope(request, **details)


def _half(record: Json) -> Iterator[Envelope]:
    """A home-made log with one record for the request and one for the response, under keys of its own."""
    for value in record.values():
        if isinstance(value, dict) and (is_request(value) or is_response(value)):
            yield Envelope(value) if record["type"] == "request" else Envelope(response=value)
            return
        if any(map(is_message, objects(value))):
            yield (
                Envelope(record | {"messages": value})
                if record["type"] == "request"
                else Envelope(response={"object": "response", "output": value})
            )
            return


def _body(value: Any, depth: int = 0) -> Json:
    """The JSON that was sent, from under the layers that captures add."""
    if isinstance(value, str):
        value = parsed(value)
    if isinstance(value, str):
        return streams.joined(objects([parsed(bytes(data).decode()) for _, data in server_sent_events(value.encode())]))
    if isinstance(value, list):
        return streams.joined([obj(event.get("__data__")) or event for event in objects(value)])
    if not isinstance(value, dict) or depth > 4 or is_response(value) or is_request(value) or value.get("error"):
        return obj(value)
    if value.get("encoding") == "base64" or "base64_string" in value:
        return _body(_from_base64(string(value.get("text") or value.get("base64_string"))), depth + 1)
    inner = next((value[key] for key in (*_BODY_KEYS, "__data__", "string", "text") if value.get(key)), None)
    return _body(inner, depth + 1) if inner else {}


def _from_base64(text: str) -> str:
    pieces = parsed(text) if text.startswith("[") else [text]  # Polly stores a list
    try:
        return unpack_value(b"".join(base64.b64decode(string(piece)) for piece in pieces)).decode(errors="replace")
    except (binascii.Error, ValueError, Unreadable):
        return ""


def _batch_line(record: Json) -> Iterator[Envelope]:
    request = obj(record.get("body") or record.get("params"))
    result = obj(record.get("result"))
    response = obj(dig(record, "response", "body") or result.get("message") or result.get("error"))
    if record.get("error"):
        response = {"error": record["error"]}
    id = str(record["custom_id"])
    if is_request(request) or is_response(response) or "error" in response:
        yield Envelope(request, response, id=id, pair=f"batch:{id}", whole=True)


def _litellm(record: Json) -> Iterator[Envelope]:
    request = _body(record.get("proxy_server_request")) or obj(record.get("model_parameters")) | {
        "messages": parsed(record.get("messages")),
        "model": record.get("model"),
    }
    response = {"error": record["error_str"]} if record.get("error_str") else _body(record.get("response"))
    request = request if is_request(request) else {}
    if request or is_response(response):
        cost = amount(record.get("response_cost") or record.get("spend"))
        yield Envelope(request, response, stamp_of(record.get("startTime")), cost)


def _conversation(record: Json) -> Iterator[Envelope]:
    if "$schemaVersion" in record and "model_responses" in record:
        yield _run_state(record)
    elif "answer_generation" in record:
        prefixes, tools = (dig(record, "answer_generation", key) for key in ("train_messages", "function"))
        if isinstance(prefixes, list) and prefixes:
            yield Envelope({"messages": prefixes[-1], "functions": tools}, whole=True)
    elif record.get("object") == "list" and any(map(is_message, objects(record.get("data")))):
        yield Envelope({"input": record["data"]}, format="page")
    elif is_request(record) and "schema_version" in record and "metadata" in record:
        request = {"messages": record["messages"], "model": dig(record, "metadata", "model")}
        yield Envelope(request, id=string(dig(record, "metadata", "id")), format="codewhale")
    elif is_request(record):
        reply = _body(record.get("response"))
        yield Envelope(record, reply if is_response(reply) else {})
    else:
        for holder, messages in conversations_in(record):
            id = f"task-{holder['task_id']}-trial-{holder['trial']}" if {"task_id", "trial"} <= holder.keys() else ""
            yield Envelope(holder | {"messages": messages}, id=id, whole=bool(id))


def _run_state(state: Json) -> Envelope:
    """The Agents SDK stores each call three times over; its list of generated items is the one with results."""
    prompt = state.get("original_input")
    items = objects(prompt) or [{"role": "user", "content": prompt}]
    generated = objects(state.get("session_items")) or objects(state.get("generated_items"))
    output = [obj(item.get("raw_item")) for item in generated]
    response = {"object": "response", "output": output, "usage": dig(state, "context", "usage")}
    turn, most = state.get("current_turn"), state.get("max_turns")
    if isinstance(turn, int) and isinstance(most, int) and turn > most:
        response["incomplete_details"] = {"reason": f"Max turns ({most}) exceeded"}
    return Envelope({"input": items}, response, whole=True)

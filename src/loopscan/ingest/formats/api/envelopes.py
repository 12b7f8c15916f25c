"""Takes requests and responses out of whatever they were saved in: pairs, captures, batches, rollouts, logs."""

from collections.abc import Iterator
from typing import Any

from loopscan.ingest.formats.api import captures, gateways
from loopscan.ingest.formats.api.bodies import messages_of
from loopscan.ingest.formats.api.envelope import Envelope, paired
from loopscan.ingest.formats.api.neighbours import other_conversations, with_output
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.shapes import is_error, is_message, is_request, is_response
from loopscan.ingest.formats.api.wrappers import NOT_RUNS, messages_in, usual_messages
from loopscan.model.payloads import Json, amount, dig, obj, objects, parsed, stamp_of, string

_DEEPEST = 5
_TRIED = 200
"""If so many values of a list or object hold no conversation, it is other data. Deeper lists get fewer tries."""
_RUN_KEYS = ("session_id", "conversation_id", "thread_id", "instance_id", "task_id", "trial", "epoch")
_TIME_KEYS = ("startedDateTime", "timestamp", "recorded_at", "time", "ts")


def envelopes_in(record: Json, depth: int = 0) -> Iterator[Envelope]:
    """Nothing for a record that was not understood, and an empty envelope for one known to hold no conversation."""
    if "log" in record and (entries := objects(dig(record, "log", "entries"))):
        yield from filter(None, map(_captured, entries))
    elif envelope := _of_known_kind(record):
        yield envelope
        if not envelope.response and is_request(record):
            yield from _beside(envelope, record, depth)
    elif messages := usual_messages(record):
        yield (envelope := _saved(record, with_output(record | {"messages": messages})))
        yield from _beside(envelope, record, depth)
    elif not (depth and is_message(record)):  # the blocks of a lone message are no conversation
        yield from _under_other_keys(record, depth)


def _beside(main: Envelope, record: Json, depth: int) -> Iterator[Envelope]:
    """The conversations of other agents, such as subagents, that a record keeps beside its own."""
    own = messages_of(main.request)
    rest = {key: value for key, value in record.items() if isinstance(value, list | dict) and value is not own}
    return other_conversations(main.request, list(_under_other_keys(rest, depth)))


def _of_known_kind(record: Json) -> Envelope | None:
    if "request" in record and (envelope := _captured(record)):
        return envelope
    if "custom_id" in record and (envelope := _batch_line(record)):
        return envelope
    if "proxy_server_request" in record or ("call_type" in record and ("messages" in record or "response" in record)):
        return gateways.from_litellm(record)
    if record.get("schemaType") == "ModelInvocationLog":
        return gateways.from_bedrock(record)
    if "responses_create_params" in record and is_response(obj(record.get("response"))):
        return Envelope(obj(record["responses_create_params"]), obj(record.get("response")), whole=True)
    if is_request(record) and ("messages" in record or not is_response(record)):
        return _request(record)
    if is_response(record) or is_error(record):
        return Envelope(response=record)
    if "response" in record and (envelope := _captured(record)):
        return envelope
    if record.get("type") in ("request", "response"):
        return _half(record)
    if "$schemaVersion" in record and "model_responses" in record:
        return _run_state(record)
    prefixes, tools = (dig(record, "answer_generation", key) for key in ("train_messages", "function"))
    if isinstance(prefixes, list) and prefixes:
        return Envelope({"messages": prefixes[-1], "functions": tools}, whole=True)
    if record.get("object") == "list" and any(map(is_message, objects(record.get("data")))):
        return Envelope({"input": record["data"]}, format="page")
    return None


def _captured(record: Json) -> Envelope | None:
    url, received = captures.url_of(record), record.get("response")
    if captures.only_looks_alike(url):
        return Envelope()
    is_model_call = captures.asks_a_model(url) and string(dig(record, "request", "method")).upper() in ("", "POST")
    envelope = paired(record.get("request"), received, is_model_call)
    if envelope:
        envelope.time, envelope.group = (
            _time(record) or _time(obj(record.get("request"))),
            string(record.get("test_id")),
        )
    if not envelope and url and "startedDateTime" in record:  # a browser's other traffic may quote anything
        return Envelope()
    if envelope and url:
        envelope.model = captures.model_in(url)
        envelope.provider = provider_of(url, string(envelope.request.get("model")) or envelope.model)
    return envelope


def _time(record: Json) -> Any:
    return stamp_of(next(filter(None, map(record.get, _TIME_KEYS)), None))


def _half(record: Json) -> Envelope | None:
    """A home-made log with one record for the request and one for the response, under keys of its own."""
    for value in record.values():
        if isinstance(value, dict) and (is_request(value) or is_response(value)):
            return Envelope(value) if record["type"] == "request" else Envelope(response=value)
        if any(map(is_message, objects(value))):
            if record["type"] == "request":
                return Envelope(record | {"messages": value})
            return Envelope(response={"object": "response", "output": value})
    return None


def _batch_line(record: Json) -> Envelope | None:
    request = obj(record.get("body") or record.get("params"))
    result = obj(record.get("result"))
    response = obj(dig(record, "response", "body") or result.get("message") or result.get("error"))
    if record.get("error"):
        response = {"error": record["error"]}
    id = str(record["custom_id"])
    if is_request(request) or is_response(response) or "error" in response:
        return Envelope(request, response, id=id, pair=f"batch:{id}", whole=True)
    return None


def _request(record: Json) -> Envelope:
    """A request, or a saved conversation that looks like one. The reply may stand beside its messages."""
    if "schema_version" in record and "metadata" in record and "messages" in record:
        request = {"messages": record["messages"], "model": dig(record, "metadata", "model")}
        return Envelope(request, id=string(dig(record, "metadata", "id")), format="codewhale")
    envelope = _saved(record, record)
    if is_response(record):
        envelope.response = record
    elif reply := _response_in(record):
        envelope.response, envelope.cost, envelope.time = reply, amount(record.get("cost")), _time(record)
    else:
        envelope.request = with_output(record)
    return envelope


def _saved(holder: Json, request: Json) -> Envelope:
    """Runs that the holder tells apart stay apart, however alike their messages are."""
    is_trial = "task_id" in holder and "trial" in holder
    id = f"task-{holder['task_id']}-trial-{holder['trial']}" if is_trial else ""
    group = "/".join(str(holder[key]) for key in _RUN_KEYS if key in holder)
    return Envelope(request, id=id, group=group, whole=is_trial)


def _response_in(record: Json) -> Json:
    for key, value in record.items():
        if key in ("response", "output", "completion", "reply", "result") or isinstance(value, dict):
            body = obj(captures.body_of(value))
            if is_response(body) or (key == "response" and is_error(body)):
                return body
            if key in ("response", "output", "completion", "reply") and body.get("role") == "assistant":
                return {"choices": [{"message": body}]}
    return {}


def _under_other_keys(record: Json, depth: int) -> Iterator[Envelope]:
    found: list[Envelope] = []
    for number, (key, value) in enumerate(record.items()):
        if number > _TRIED and not found:
            break
        if key in NOT_RUNS or not isinstance(value := parsed(value), dict | list):  # tables keep JSON as text
            continue
        if messages := messages_in(value, record):
            found.append(_saved(record, record | {"messages": messages}))
        elif depth < _DEEPEST:
            for index, inner in enumerate(value if isinstance(value, list) else [value]):
                if index > _TRIED // 5**depth + 2 and not found:
                    break
                if isinstance(inner, dict):
                    found += envelopes_in(inner, depth + 1)
                elif messages := messages_in(inner, record):
                    found.append(_saved(record, record | {"messages": messages}))
    # An error by itself is no sign of a model.
    found = [each for each in found if each.request or each.unread or not is_error(each.response)]
    yield from _joined(found, record) if len(found) == 2 else found


def _joined(both: list[Envelope], holder: Json) -> list[Envelope]:
    """A request and its response under keys of the log's own, in either order."""
    for asked, answered in both, both[::-1]:
        if asked.request and not asked.response and answered.response and not answered.request:
            asked.response, asked.time = answered.response, _time(holder)
            return [asked]
    return both


def _run_state(state: Json) -> Envelope:
    """The Agents SDK stores each call three times over; its list of generated items is the one with results."""
    prompt = state.get("original_input")
    items = objects(prompt) or [{"role": "user", "content": prompt}]
    generated = objects(state.get("session_items")) or objects(state.get("generated_items"))
    output = [obj(item.get("raw_item")) or item for item in generated]
    response = {"object": "response", "output": output, "usage": dig(state, "context", "usage")}
    turn, most = state.get("current_turn"), state.get("max_turns")
    if isinstance(turn, int) and isinstance(most, int) and turn > most:
        response["incomplete_details"] = {"reason": f"Max turns ({most}) exceeded"}
    return Envelope({"input": items}, response, whole=True)

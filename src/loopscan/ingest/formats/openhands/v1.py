"""OpenHands V1 (the agent SDK): event folders and the CLI's `--json` output. Model and usage are in a side file."""

from collections.abc import Iterator

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.openhands.event_folders import Located, conversations, fingerprint
from loopscan.ingest.formats.openhands.harness import HARNESS
from loopscan.model.events import Offer, Session, Status, Turn, Usage
from loopscan.model.payloads import (
    Json,
    amount,
    as_arguments,
    count,
    dig,
    flatten,
    obj,
    objects,
    parsed,
    stamp_of,
    string,
)

_NARRATION = ("summary", "security_risk")


def recognises(record: Json) -> bool:
    return string(record.get("kind")).endswith(("Event", "Condensation")) and "source" in record


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    for source, document, events in conversations(documents, recognises):
        context.links.add(fingerprint(events[0][2]))
        state = context.side_object(document, "base_state.json")
        session = Session(string(state.get("id")) or fingerprint(events[0][2]), source, "openhands")
        session.total = _total(state)
        builder = SessionBuilder(session, document.origin)
        _read_events(events, builder, string(dig(state, "agent", "llm", "model")))
        if state.get("execution_status") == "stuck":
            builder.marker(events[-1][1], None, "guard-stop", "OpenHands marked the conversation as stuck")
        yield session


def _total(state: Json) -> Usage | None:
    metrics = list(obj(dig(state, "stats", "usage_to_metrics")).values())
    tokens = [
        sum(count(dig(each, "accumulated_token_usage", f"{name}_tokens")) for each in metrics)
        for name in ("prompt", "completion", "cache_read", "cache_write")
    ]
    cost = sum(amount(dig(each, "accumulated_cost")) for each in metrics)
    return Usage(tokens[0], tokens[1], tokens[2], tokens[3], cost) if metrics else None


def _read_events(events: list[Located], builder: SessionBuilder, model: str) -> None:
    offer, response = None, None
    for builder.origin, at, event in events:
        kind, time = event["kind"], stamp_of(event.get("timestamp"))
        id, name = string(event.get("tool_call_id")), string(event.get("tool_name"))
        if kind == "SystemPromptEvent":
            tools = objects(event.get("tools"))
            offer = Offer(frozenset(string(t.get("title") or dig(t, "function", "name")) for t in tools), False, True)
        elif kind == "MessageEvent":
            text = flatten(dig(event, "llm_message", "content") or "")
            if event["source"] == "agent":
                builder.turn(Turn(builder.origin, at, time, model, text, "end", offer=offer))
            elif event["source"] != "user" or text.startswith("Please continue working on the task"):
                builder.marker(at, time, "nudge", text)
            else:
                builder.prompt(at, time, text)
        elif kind == "ActionEvent":
            turn = builder.last_turn
            if turn is None or not response or response != event.get("llm_response_id"):
                turn = builder.turn(
                    Turn(builder.origin, at, time, model, flatten(event.get("thought") or ""), offer=offer)
                )
            response = event.get("llm_response_id")
            arguments = parsed(dig(event, "tool_call", "arguments"))
            if isinstance(arguments, dict):
                arguments = {key: value for key, value in arguments.items() if key not in _NARRATION}
            builder.call(turn, at, name, id, as_arguments(arguments))
        elif kind == "ObservationEvent":
            seen = obj(event.get("observation"))
            code = seen.get("exit_code")
            status: Status = "running" if code == -1 else "error" if code or seen.get("is_error") else "ok"
            builder.result(at, time, id, name, flatten(seen.get("content") or ""), status)
        elif kind == "AgentErrorEvent" and builder.is_waiting(id):
            builder.result(at, time, id, name, string(event.get("error")), "error")
        elif kind == "AgentErrorEvent":
            builder.rejected(at, time, name or "(rejected call)", string(event.get("error")), model)
        elif kind == "ConversationErrorEvent":
            builder.marker(at, time, "error", f"{flatten(event.get('code'))}: {flatten(event.get('detail'))}")
        elif kind == "Condensation":
            builder.marker(at, time, "compaction")


FORMAT = Format(
    id="openhands",
    label="OpenHands",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
)

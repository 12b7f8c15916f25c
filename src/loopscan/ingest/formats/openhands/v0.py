"""OpenHands V0: event folders, saved trajectories and evaluation output.

A rejected call leaves no action, only an error with no cause. Benchmarks answer the agent as the user to spur it on.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api.chat import read_usage
from loopscan.ingest.formats.openhands.event_folders import Located, conversations, fingerprint
from loopscan.ingest.formats.openhands.harness import HARNESS
from loopscan.model.events import Offer, Session, Status, Turn, Usage
from loopscan.model.payloads import (
    Json,
    Stamp,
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

_NAMED_TOOL = re.compile(r"(?:[Ff]unction|[Tt]ool(?: call)?) '?([\w.-]{1,120})")
_COUNTERS = "prompt", "completion", "cache_read", "cache_write"
_KEEP_GOING = "Please continue working on the task"
_NOT_ARGUMENTS = ("security_risk", "confirmation_state")


def _is_event(record: Json) -> bool:
    return isinstance(record.get("id"), int) and "source" in record and ("action" in record or "observation" in record)


def recognises(record: Json) -> bool:
    return _is_event(record) or ("instance_id" in record and "history" in record)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    evaluations = [d for d in documents if "history" in d.proof]
    for source, _, events in conversations([d for d in documents if "history" not in d.proof], _is_event):
        context.links.add(fingerprint(events[0][2]))
        yield _Conversation(fingerprint(events[0][2]), source, events).builder.session
    seen = set()
    for document in evaluations:
        for at, run in document.objects():
            events = [(document.origin, at, event) for event in objects(run.get("history"))]
            key = f"{run.get('instance_id')} {fingerprint(events[0][2])}" if events else ""
            if key and key not in seen:
                seen.add(key)
                context.links.add(key)
                builder = _Conversation(string(run.get("instance_id")), document.origin.source, events).builder
                error = flatten(run.get("error"))
                if error and not any(marker.kind == "error" for r in builder.session.runs for marker in r.markers):
                    builder.marker(at, None, "error", error)
                yield builder.session


class _Conversation:
    def __init__(self, id: str, source: str, events: list[Located]) -> None:
        self.builder = SessionBuilder(Session(id, source, "openhands"), events[0][0])
        self._responses: dict[str, Turn] = {}
        self._offer: Offer | None = None
        self._model = ""
        self._total: tuple[float, ...] = (0, 0, 0, 0, 0)
        for self.builder.origin, at, event in events:
            read = self._action if "action" in event else self._observation
            read(event, at, stamp_of(event.get("timestamp")))

    def _action(self, event: Json, at: int, time: Stamp) -> None:
        builder, action, args = self.builder, event["action"], obj(event.get("args"))
        if action == "system":
            names = frozenset(string(dig(tool, "function", "name")) for tool in objects(args.get("tools")))
            self._offer = Offer(names, bool(names), True)
            builder.session.version = string(args.get("openhands_version"))
        elif action == "condensation":
            builder.marker(at, time, "compaction")
        elif action == "message" and event.get("source") == "user":
            text = string(args.get("content"))
            if text.startswith(_KEEP_GOING):
                builder.marker(at, time, "nudge", text)
            else:
                builder.prompt(at, time, text)
        elif event.get("source", "agent") != "agent":
            return
        elif action in ("message", "finish"):
            turn = self._turn(event, at, time)
            turn.said = string(args.get("content") or args.get("final_thought") or event.get("message"))
            turn.stop = "end"
        elif action not in ("recall", "change_agent_state", "null", "condensation_request"):
            metadata = obj(event.get("tool_call_metadata"))
            name = string(metadata.get("function_name") or action)
            builder.call(self._turn(event, at, time), at, name, str(event.get("id")), as_arguments(_arguments(event)))

    def _turn(self, event: Json, at: int, time: Stamp) -> Turn:
        response = obj(dig(event, "tool_call_metadata", "model_response"))
        id = string(response.get("id"))
        if not id or self._responses.get(id) is not self.builder.last_turn or id not in self._responses:
            self._model = string(response.get("model")) or self._model
            turn = Turn(self.builder.origin, at, time, self._model, offer=self._offer)
            turn.usage = self._since_last(event) or read_usage(obj(response.get("usage")))
            if any(choice.get("finish_reason") == "length" for choice in objects(response.get("choices"))):
                turn.stop = "length"
            self._responses[id] = self.builder.turn(turn)
        return self._responses[id]

    def _since_last(self, event: Json) -> Usage | None:
        """The running total also covers plain messages and rejected calls, which keep no response."""
        metrics = obj(event.get("llm_metrics"))
        tokens = [count(dig(metrics, "accumulated_token_usage", f"{name}_tokens")) for name in _COUNTERS]
        total, before = (*tokens, amount(metrics.get("accumulated_cost"))), self._total
        if not any(total):
            return None
        self._total = total
        *added, cost = (max(0, now - then) for now, then in zip(total, before, strict=True))
        fresh, output, read, written = map(int, added)
        return Usage(fresh, output, read, written, cost)

    def _observation(self, event: Json, at: int, time: Stamp) -> None:
        builder, kind, extras = self.builder, event.get("observation"), obj(event.get("extras"))
        content, cause = flatten(event.get("content")), str(event.get("cause"))
        if kind == "agent_state_changed":
            if extras.get("agent_state") == "error":
                builder.marker(at, time, "error", string(extras.get("reason")))
        elif builder.is_waiting(cause):
            code = dig(extras, "metadata", "exit_code") if "metadata" in extras else extras.get("exit_code")
            failed = kind == "error" or content.startswith("ERROR:") or (isinstance(code, int) and code != 0)
            status: Status = "running" if code == -1 else "error" if failed else "ok"
            if call := builder.result(at, time, cause, "", content, status):
                call.exit_code = code if type(code) is int else None
        elif kind == "error" and event.get("cause") is None:
            named = _NAMED_TOOL.search(content, 0, 300)
            builder.rejected(
                at, time, named[1] if named else "(rejected call)", content, self._model
            ).offer = self._offer


def _arguments(event: Json) -> object:
    """What the model wrote. The event's own `args` add its thought and filled-in defaults."""
    metadata = obj(event.get("tool_call_metadata"))
    choices = objects(dig(metadata, "model_response", "choices"))
    for call in objects(dig(choices[0], "message", "tool_calls")) if choices else ():
        if call.get("id") == metadata.get("tool_call_id"):
            written = parsed(dig(call, "function", "arguments"))
            return (
                {k: v for k, v in written.items() if k not in _NOT_ARGUMENTS} if isinstance(written, dict) else written
            )
    skipped = _NOT_ARGUMENTS if event["action"] == "think" else (*_NOT_ARGUMENTS, "thought")
    return {key: value for key, value in obj(event.get("args")).items() if key not in skipped}


FORMAT = Format(
    id="openhands",
    label="OpenHands",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
    locations=lambda: {Path.home() / ".openhands": ("sessions", "conversations")},
)

"""OpenHands V0: actions, and the observations that they caused. A rejected call leaves only an error with no cause."""

from loopscan.ingest.document import Document
from loopscan.ingest.formats.openhands.conversation import Conversation, model_of, total_of, usage_of
from loopscan.ingest.formats.openhands.harness import V0_HARNESS
from loopscan.model.events import Offer, Session, Status, Turn, Usage
from loopscan.model.payloads import Json, Stamp, as_arguments, dig, flatten, obj, objects, parsed, string

_NOT_ARGUMENTS = "security_risk", "confirmation_state"
_NOT_CALLS = "recall", "change_agent_state", "null", "condensation_request", "loop_recovery"


def is_event(record: Json) -> bool:
    kind = record.get("action") or record.get("observation")
    return isinstance(kind, str) and isinstance(record.get("id"), int) and "source" in record


class V0Conversation(Conversation):
    def __init__(self, session: Session, document: Document) -> None:
        super().__init__(session, document)
        session.harness = V0_HARNESS
        self._response = ""
        self._spent = Usage()
        self._actions: dict[str, str] = {}
        """The id of the latest action with each of the model's call ids."""

    def read(self, event: Json, at: int, time: Stamp) -> bool:
        if action := string(event.get("action")):
            self._action(action, event, at, time)
        elif observation := string(event.get("observation")):
            self._observation(observation, event, at, time)
        return bool(action or observation)

    def _action(self, action: str, event: Json, at: int, time: Stamp) -> None:
        builder, args = self.builder, obj(event.get("args"))
        if action == "system":
            names = frozenset(string(dig(tool, "function", "name")) for tool in objects(args.get("tools")))
            self.offer = Offer(names, bool(names), True)
            builder.session.version = string(args.get("openhands_version"))
        elif action == "condensation":
            builder.marker(at, time, "compaction")
        elif action == "message" and event.get("source") == "user":
            self.message(at, time, string(args.get("content")))
        elif event.get("source", "agent") != "agent" or action in _NOT_CALLS:
            return
        elif action in ("message", "finish", "reject"):
            turn = self._turn(event, at, time)
            turn.said = string(args.get("content") or args.get("final_thought") or event.get("message"))
            turn.stop = turn.stop or "end"
        else:
            metadata, id = obj(event.get("tool_call_metadata")), str(event.get("id"))
            self._actions[string(metadata.get("tool_call_id"))] = id
            name, turn = string(metadata.get("function_name")) or action, self._turn(event, at, time)
            turn.said = turn.said or ("" if action == "think" else string(args.get("thought")))
            builder.call(turn, at, name, id, as_arguments(_arguments(event)))

    def _turn(self, event: Json, at: int, time: Stamp) -> Turn:
        response = obj(dig(event, "tool_call_metadata", "model_response"))
        id, turn = string(response.get("id")), self.builder.last_turn
        if turn is None or not id or id != self._response:
            self.model = string(response.get("model")) or self.model or model_of(event.get("llm_metrics"))
            turn, self._response = self.begin_turn(at, time), id
            turn.usage = self._since_last(event) or _usage_in(response)
            if any(choice.get("finish_reason") == "length" for choice in objects(response.get("choices"))):
                turn.stop = "length"
        return turn

    def _since_last(self, event: Json) -> Usage | None:
        """The running total also covers plain messages and rejected calls, which keep no response."""
        if (now := total_of([event.get("llm_metrics")])) is None:
            return None
        before, self._spent = self._spent, now
        return Usage(
            max(0, now.input - before.input),
            max(0, now.output - before.output),
            max(0, now.cache_read - before.cache_read),
            max(0, now.cache_write - before.cache_write),
            max(0.0, now.cost - before.cost),
        )

    def _observation(self, kind: str, event: Json, at: int, time: Stamp) -> None:
        builder, extras, content = self.builder, obj(event.get("extras")), flatten(event.get("content"))
        call_id, cause = string(dig(event, "tool_call_metadata", "tool_call_id")), str(event.get("cause"))
        if call_id and event.get("cause") is None:  # as with a delegate's answer
            cause = self._actions.get(call_id, cause)
        if kind == "agent_state_changed":
            if extras.get("agent_state") == "error":
                builder.marker(at, time, "error", string(extras.get("reason")))
            elif extras.get("agent_state") == "stopped" and builder.last_turn and builder.last_turn.calls:
                builder.marker(at, time, "abort")
        elif kind == "loop_detection":
            builder.marker(at, time, "guard-stop", content)
        elif kind == "error" and cause == "None":
            self.refusal(at, time, content)
        elif call_id or builder.is_waiting(cause):  # else it answers the person, or the harness itself
            code = dig(extras, "metadata", "exit_code") if "metadata" in extras else extras.get("exit_code")
            code = code if type(code) is int else None
            failed = kind == "error" or content.startswith("ERROR:") or code or extras.get("error") is True
            status: Status = "running" if code == -1 else "error" if failed else "ok"
            builder.result(at, time, cause, "", content, "skipped" if kind == "user_rejected" else status, code)


def _usage_in(response: Json) -> Usage:
    used = obj(response.get("usage"))
    cached = {
        "cache_read_tokens": dig(used, "prompt_tokens_details", "cached_tokens"),
        "cache_write_tokens": used.get("cache_creation_input_tokens"),
    }
    return usage_of(used | cached)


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

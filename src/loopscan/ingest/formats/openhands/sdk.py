"""OpenHands V1, the agent SDK. Its events name no model and no tokens: those are in the conversation's state."""

import re

from loopscan.ingest.document import Document
from loopscan.ingest.formats.openhands.conversation import Conversation, usage_of
from loopscan.ingest.formats.openhands.harness import SDK_HARNESS
from loopscan.ingest.formats.unknown import account_for_arguments
from loopscan.model.events import Call, Offer, Session, Status, Turn
from loopscan.model.payloads import Json, Stamp, as_arguments, dig, flatten, obj, objects, parsed, string

_NARRATION = "summary", "security_risk"
_BOOKKEEPING = frozenset(
    """CondensationRequest CondensationSummaryEvent HookExecutionEvent LLMCompletionLogEvent SecurityAnalysisEvent
    StreamingDeltaEvent TokenEvent ReactionEvent MessageEditEvent AskUserAnswerEvent""".split()  # noqa: SIM905
)
_HARMLESS_ERRORS = "MarketplaceLoadError", "PluginLoadError"
_MALFORMED_CALL = r"Parameter '\w+' is |Missing required parameters for function '|Function '[^']+' not found in avail"
"""With calls written as text, the SDK reports a bad one in a message from the user."""


def is_event(record: Json) -> bool:
    return string(record.get("kind")).endswith(("Event", "Condensation")) and "source" in record


class SdkConversation(Conversation):
    def __init__(self, session: Session, document: Document) -> None:
        super().__init__(session, document)
        session.harness = SDK_HARNESS
        self._responses: list[tuple[str, Turn]] = []
        self._open_response = ""
        """Its calls are all written before any runs. Some servers give every response the same id."""
        self._relayed: dict[str, Call] = {}
        self._state: Json = {}
        """As far as events have reported it, which a remote conversation's do."""
        self._at = 0

    def read(self, event: Json, at: int, time: Stamp) -> bool:
        builder, kind, self._at = self.builder, string(event.get("kind")), at
        id, name = string(event.get("tool_call_id")), string(event.get("tool_name"))
        if kind == "ActionEvent":
            turn = self._turn(event, event, at, time)
            turn.say(flatten(event.get("thought") or ""))
            if not builder.call(turn, at, name, id, as_arguments(_arguments(event))).arguments:
                account_for_arguments(builder)
        elif kind == "ObservationEvent":
            self._open_response = ""
            builder.result(at, time, id, "", *_outcome(obj(event.get("observation"))))
        elif kind == "MessageEvent":
            self._message(event, at, time)
        elif kind == "AgentErrorEvent" and builder.is_waiting(id):
            builder.result(
                at, time, id, "", string(event.get("error")), "skipped" if event.get("cancelled") else "error"
            )
        elif kind == "AgentErrorEvent":
            self.refusal(at, time, string(event.get("error")), name)
        elif kind == "UserRejectObservation":
            status: Status = "blocked" if event.get("rejection_source") == "hook" else "skipped"
            builder.result(at, time, id, "", string(event.get("rejection_reason")), status)
        elif kind == "ACPToolCallEvent":
            self._relayed_call(event, id, at, time)
        else:
            return self._notice(kind, event, at, time)
        return True

    def _notice(self, kind: str, event: Json, at: int, time: Stamp) -> bool:
        if kind == "SystemPromptEvent":
            names = (tool.get("title") or dig(tool, "function", "name") for tool in objects(event.get("tools")))
            self.offer = Offer(frozenset(map(string, names)), False, True)
        elif kind == "ConversationErrorEvent":
            if event.get("code") not in _HARMLESS_ERRORS:
                self.builder.marker(at, time, "error", f"{flatten(event.get('code'))}: {flatten(event.get('detail'))}")
        elif kind == "Condensation":
            self.builder.marker(at, time, "compaction")
        elif kind in ("PauseEvent", "InterruptEvent"):
            self.builder.marker(at, time, "abort")
        elif kind == "ConversationStateUpdateEvent":
            key, value = string(event.get("key")), event.get("value")
            update = obj(value) if key == "full_state" else {key: value}
            self._state |= update
            self._note_stuck(update)
        else:
            return kind in _BOOKKEEPING
        return True

    def _turn(self, event: Json, reply: Json, at: int, time: Stamp) -> Turn:
        id, turn = string(event.get("llm_response_id")), self.builder.last_turn
        if turn is None or not id or id != self._open_response:
            turn, self._open_response = self.begin_turn(at, time), id
            turn.thinking = string(reply.get("reasoning_content"))
            self._responses.append((id, turn))
        return turn

    def _message(self, event: Json, at: int, time: Stamp) -> None:
        message = obj(event.get("llm_message"))
        text, source = flatten(message.get("content") or ""), event.get("source")
        if source == "agent":
            turn = self._turn(event, message, at, time)
            turn.said, turn.stop = text, "end"
        elif self.builder.session.runs and re.match(_MALFORMED_CALL, text):
            self.refusal(at, time, text)
        elif sender := string(event.get("sender")):
            run = self.builder.prompt(at, time, text)
            run.trigger, run.sender = "agent", sender
        else:
            self.message(at, time, text, source != "user")

    def _relayed_call(self, event: Json, id: str, at: int, time: Stamp) -> None:
        """Another agent's call, reported again at each change of its state."""
        arguments = as_arguments(event.get("raw_input") or event.get("title"))
        if (call := self._relayed.get(id)) is None:
            name = string(event.get("tool_kind") or event.get("title"))
            call = self._relayed[id] = self.builder.call(self.begin_turn(at, time), at, name, id, arguments)
            call.hosted = True
        call.arguments = arguments
        if (state := event.get("status")) in ("completed", "failed"):
            result = flatten(event.get("raw_output") or event.get("content"))
            self.builder.result(
                at, time, id, "", result, "error" if state == "failed" or event.get("is_error") else "ok"
            )

    def describe(self, state: Json) -> None:
        super().describe(self._state)
        super().describe(state)
        self._note_stuck(state)

    def _note_stuck(self, state: Json) -> None:
        markers = self.builder.session.runs[-1].markers if self.builder.session.runs else []
        is_stuck = "stuck" in (state.get("execution_status"), state.get("agent_status"))
        if is_stuck and not (markers and markers[-1].kind == "guard-stop"):
            self.builder.marker(self._at, None, "guard-stop", "OpenHands marked the conversation as stuck")

    def bill(self, usages: list[Json]) -> None:
        by_response: dict[str, list[Json]] = {}
        for used in reversed(usages):
            by_response.setdefault(string(used.get("response_id")), []).append(used)
        for id, turn in self._responses:
            if id and by_response.get(id):
                used = by_response[id].pop()
                turn.usage, turn.model = usage_of(used), string(used.get("model")) or turn.model


def _arguments(event: Json) -> object:
    """What the model wrote, or else what the SDK made of it."""
    call = obj(event.get("tool_call"))
    written = parsed(call.get("arguments", dig(call, "function", "arguments") or event.get("action")))
    return {key: value for key, value in written.items() if key not in _NARRATION} if type(written) is dict else written


def _outcome(seen: Json) -> tuple[str, Status, int | None]:
    """Early releases have `output` and `error` for `content` and `is_error`."""
    code = seen["exit_code"] if type(seen.get("exit_code")) is int else None
    failed = code or seen.get("is_error") or seen.get("error")
    text = flatten(seen.get("content") or seen.get("output") or string(seen.get("error")))
    return text, "running" if code == -1 else "error" if failed else "ok", code

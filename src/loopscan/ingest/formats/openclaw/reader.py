"""Reads one OpenClaw or pi session.

Entries are read in file order, because abandoned branches ran too. `isError` is unreliable, calls to unknown tools
are dropped on saving (only their results remain), and some assistant messages come from the gateway, not a model.
"""

import os
from collections.abc import Callable, Iterable
from itertools import chain

from msgspec import Raw

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Records
from loopscan.ingest.formats.openclaw.copies import opening_of
from loopscan.ingest.formats.openclaw.entries import BOOKKEEPING, SHAPE, Assistant, Custom, Entry, Result, User
from loopscan.ingest.formats.openclaw.harness import DISPATCHER, STATUS_TOOL
from loopscan.ingest.formats.openclaw.side_files import NO_DESCRIPTION, describe, printed_release
from loopscan.ingest.formats.unknown import account_for, account_for_arguments, account_for_block
from loopscan.model.events import MarkerKind, Run, Session, Status, Stop, Trigger, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, Stamp, as_arguments, dig, epoch, obj, string, text_of, value_of

_CALL_BLOCKS = frozenset({"toolCall", "toolUse", "functionCall", "tool_call", "tool_use", "function_call"})
_PROMPT_ERROR, _YIELD = _OUR_ENTRIES = "openclaw:prompt-error", "openclaw.sessions_yield"
_SYNTHETIC_MODELS = frozenset({"delivery-mirror", "gateway-injected"})
_SPECIAL_RESULTS = frozenset({DISPATCHER, STATUS_TOOL})
_ORDINARY = None, "completed"
_CLEAN_UP_SECONDS = 10
_SOURCES: dict[str, Trigger] = {
    "session_goal_resume": "continuation",
    "main_session_restart_recovery": "continuation",
    "session-companion": "person",
    "openclaw_agent_consult": "person",  # asked by voice
}
"""What sends internal messages, other than heartbeats, cron jobs and events."""
_STOPS: dict[str | None, Stop] = {
    "stop": "end",
    "toolUse": "tools",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}


class _Pieces(list[Callable[[], Records]]):
    def __call__(self) -> Records:
        return chain.from_iterable(records() for records in self)


class TranscriptReader:
    __slots__ = ("_builder", "_context", "_description", "_dispatched")

    def __init__(self, context: Context) -> None:
        self._context = context
        self._builder: SessionBuilder | None = None
        self._description = NO_DESCRIPTION
        self._dispatched: dict[str, Json] = {}
        """What the dispatcher ran, by the id of its call, until that call's result arrives."""

    def sessions(self) -> Iterable[Session]:
        return [self._builder.session] if self._builder else []

    def feed(self, document: Document) -> None:
        builder = self._builder = self._builder or self._begin(document)
        builder.origin = document.origin
        records = builder.session.records
        if (earlier := records.setdefault(document.origin, document.records)) is not document.records:
            records[document.origin] = pieces = earlier if isinstance(earlier, _Pieces) else _Pieces([earlier])
            pieces.append(document.records)
        if unknown := self._read(document, builder):
            account_for(document, unknown, self.sessions())

    def _begin(self, document: Document) -> SessionBuilder:
        main: Document = document.hints.get("fullest_copy", document)
        source = main.origin.source
        id = opening_of(main, self._context).id or os.path.basename(source).partition(".jsonl")[0]
        session = Session(id, source, "openclaw")
        self._description = describe(session, main, self._context)
        return SessionBuilder(session, document.origin)

    def _read(self, document: Document, builder: SessionBuilder) -> list[int]:
        """The hot loop of an audit, so the common entries are handled in place. Gives those that it does not know."""
        origin, unknown = document.origin, []
        offer, time_limits = self._description.offer, self._description.time_limits
        provider, model, is_synthetic = builder.session.provider, "", False
        for at, entry in document.decoded(SHAPE):
            message = entry.message
            if type(message) is Assistant:
                if message.model != model:  # the turns share one string
                    model, is_synthetic = message.model, message.model in _SYNTHETIC_MODELS
                if is_synthetic or message.openclaw_delivery_mirror:
                    builder.marker(at, entry.timestamp, "abort" if message.openclaw_abort else "delivery")
                    continue
                provider, used, usage = message.provider or provider, message.usage, None
                if used is not None:
                    read, written, cost = used.cache_read, used.cache_write, used.cost.total if used.cost else 0.0
                    usage = Usage(used.input + read + written, used.output, read, written, cost, used.cache_write1h)
                stop = _STOPS.get(message.stop_reason)
                turn = Turn(origin, at, entry.timestamp, model, "", stop, usage, NOTHING, message.error_message, offer)
                builder.turn(turn)
                content = message.content
                if not isinstance(content, list):
                    turn.said = content or ""
                    if content is None:
                        unknown.append(at)
                    continue
                for block in content:
                    kind = block.type
                    if kind == "text" and not turn.said:
                        turn.said = block.text
                    elif kind == "thinking":
                        turn.thinking = block.thinking
                    elif kind in _CALL_BLOCKS:
                        if not builder.call(turn, at, block.name, block.id, block.arguments or block.input).arguments:
                            account_for_arguments(builder)
                    elif kind == "text":
                        turn.say(block.text)
                    else:
                        account_for_block(document, at, kind, bool(block.name or block.arguments or block.input))
            elif type(message) is Result:
                status: Status = "error" if message.is_error else "ok"
                details, code = message.details, None
                if details is not None:
                    code = details.exit_code
                    if code or details.error or details.status not in _ORDINARY:
                        status = details.outcome(status)
                id, name, result = message.tool_call_id, message.tool_name, message.content
                if name in _SPECIAL_RESULTS:
                    result, status = self._special_result(message, status, builder.session)
                if status == "error" and not builder.is_waiting(id):
                    _restore_dropped_turn(at, entry.timestamp, builder)
                builder.result(at, entry.timestamp, id, name, result, status, code)
                if time_limits and _ran_out_of_time(result, entry.timestamp, time_limits):
                    builder.marker(at, entry.timestamp, "budget", "the run timed out during a call", "time")
            elif type(message) is User:
                run = builder.prompt(at, entry.timestamp, message.content)
                if message.provenance:
                    _attribute(run, obj(value_of(message.provenance)))
            elif message is not None or entry.type == "compaction" or entry.custom_type in _OUR_ENTRIES:
                self._read_rare(entry, at, builder)
            elif entry.type not in BOOKKEEPING:
                unknown.append(at)
        builder.session.provider = provider
        return unknown

    def _special_result(self, message: Result, status: Status, session: Session) -> tuple[Raw, Status]:
        """The dispatcher wraps its tool's result in JSON, which would hide an error."""
        name, result = message.tool_name, message.content
        if inner := self._dispatched.pop(message.tool_call_id, None):
            name, (result, status) = string(inner.get("toolName")), _outcome(inner)
        if name == STATUS_TOOL:
            session.version = session.version or printed_release(result)
        return result, status

    def _read_rare(self, entry: Entry[str], at: int, builder: SessionBuilder) -> None:
        time, message = entry.timestamp, entry.message
        if entry.type == "compaction":
            builder.marker(at, time, "compaction")
        elif entry.custom_type == _PROMPT_ERROR:
            error = string(dig(value_of(entry.data), "error"))
            kind: MarkerKind = "abort" if "aborted" in error else "error"
            builder.marker(at, time, kind, error)
        elif entry.custom_type == _YIELD:
            builder.marker(at, time, "delivery")
        elif isinstance(message, Custom) and message.custom_type == "openclaw.nested-tool.v1":
            self._read_nested(obj(value_of(message.details)), at, time, builder)

    def _read_nested(self, inner: Json, at: int, time: Stamp, builder: SessionBuilder) -> None:
        """A call that another tool made. The dispatcher's repeats the model's own; a script's is a further one."""
        turn = builder.last_turn or builder.turn(Turn(builder.origin, at, time, stop="tools"))
        parent, calls = string(inner.get("parentToolCallId")), builder.session.calls
        if any(call.id == parent and call.name == DISPATCHER for call in calls[len(calls) - turn.calls :]):
            self._dispatched[parent] = inner
            return
        name, id = string(inner.get("toolName")), "nested:" + string(inner.get("toolCallId"))
        builder.call(turn, at, name, id, as_arguments(inner.get("input")))
        builder.result(at, time, id, name, *_outcome(inner))


def _outcome(inner: Json) -> tuple[Raw, Status]:
    result = inner.get("result")
    failed = inner.get("isError") or dig(result, "details", "exitCode") or dig(result, "details", "status") == "error"
    return as_arguments(dig(result, "content") or result), "error" if failed else "ok"


def _restore_dropped_turn(at: int, time: Stamp, builder: SessionBuilder) -> None:
    """A reply that held only a call to an unknown tool is not saved at all. It was no part of the batch before it."""
    turn = builder.last_turn
    if turn and turn.calls and turn.stop == "tools" and builder.session.calls[-1].result_step:
        builder.turn(Turn(builder.origin, at, time, turn.model, stop="tools", offer=turn.offer))


def _ran_out_of_time(result: Raw, time: Stamp, time_limits: tuple[float, ...]) -> bool:
    now = epoch(time) if text_of(result) == "Aborted" else None
    return now is not None and any(abs(limit - now) < _CLEAN_UP_SECONDS for limit in time_limits)


def _attribute(run: Run, provenance: Json) -> None:
    kind = provenance.get("kind")
    if kind == "inter_session":
        run.trigger, run.sender = "agent", string(provenance.get("sourceSessionKey"))
    elif kind == "internal_system":
        run.trigger = _SOURCES.get(string(provenance.get("sourceTool")), "schedule")

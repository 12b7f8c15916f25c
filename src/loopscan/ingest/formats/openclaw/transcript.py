"""OpenClaw and pi transcripts.

Entries are read in file order, because abandoned branches ran too. `isError` is unreliable, calls to unknown tools
are dropped on saving (only their results remain), and some assistant messages come from the gateway, not a model.
"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Generic

from msgspec import Raw, Struct

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Shape, Word
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.openclaw.copies import sessions_among
from loopscan.ingest.formats.openclaw.harness import HARNESS
from loopscan.ingest.formats.openclaw.side_files import describe, printed_release
from loopscan.ingest.locations import folder
from loopscan.model.events import MarkerKind, Offer, Session, Status, Stop, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, Stamp, as_arguments, dig, obj, string, value_of


class _Block(Struct, Generic[Word], gc=False):
    type: Word | None = None
    text: Raw = NOTHING
    thinking: Raw = NOTHING
    id: str = ""
    name: str = ""
    arguments: Raw = NOTHING
    input: Raw = NOTHING


class _Cost(Struct, gc=False):
    total: float = 0.0


class _Usage(Struct, gc=False, rename="camel"):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: _Cost | None = None


class _Details(Struct, gc=False, rename="camel"):
    status: str | int | None = None
    exit_code: int | None = None
    error: Raw = NOTHING


class _Message(Struct, gc=False, tag_field="role", rename="camel"):
    pass


class _User(_Message, tag="user"):
    content: Raw = NOTHING
    provenance: Raw = NOTHING


class _Assistant(_Message, Generic[Word], tag="assistant"):
    content: list[_Block[Word]] | str = ""
    provider: str = ""
    model: str = ""
    usage: _Usage | None = None
    stop_reason: Word | None = None
    error_message: str = ""
    openclaw_abort: Raw = NOTHING
    openclaw_delivery_mirror: Raw = NOTHING


class _Result(_Message, tag="toolResult"):
    tool_call_id: str = ""
    tool_name: str = ""
    content: Raw = NOTHING
    details: _Details | None = None
    is_error: bool = False


class _Custom(_Message, tag="custom"):
    custom_type: str = ""
    details: Raw = NOTHING


class _Typed(_Message, tag="bashExecution"):
    """A command that the person typed, which is no call."""


class _Entry(Struct, Generic[Word], gc=False, rename="camel"):
    type: Word | None = None
    timestamp: Stamp = None
    message: _User | _Assistant[Word] | _Result | _Custom | _Typed | None = None
    custom_type: str = ""
    data: Raw = NOTHING


_SHAPE: Shape[_Entry[str]] = Shape(
    _Entry,
    """session message model_change thinking_level_change compaction custom custom_message branch_summary label
    session_info reset leaf text thinking image toolCall stop length toolUse error aborted""",
)
_ROLES = {"user", "assistant", "toolResult"}
_CALL_BLOCKS = {"toolCall", "toolUse", "functionCall", "tool_call", "tool_use", "function_call"}
_PROMPT_ERROR, _YIELD = _OUR_ENTRIES = "openclaw:prompt-error", "openclaw.sessions_yield"
_FALSE = len("false")
_SYNTHETIC_MODELS = {"delivery-mirror", "gateway-injected"}
_STOPS: dict[str | None, Stop] = {
    "stop": "end",
    "toolUse": "tools",
    "length": "length",
    "error": "error",
    "aborted": "aborted",
}
_STATUSES: dict[str | int | None, Status] = {
    "error": "error",
    "failed": "error",
    "forbidden": "error",
    "timeout": "error",
    "approval-pending": "error",  # the command has not run
    "approval-unavailable": "error",
    "running": "running",
    "blocked": "blocked",
}


def recognises(record: Json) -> bool:
    kind = record.get("type")
    if kind == "session":
        return "cwd" in record or ("id" in record and ("timestamp" in record or "version" in record))
    if kind == "message":
        return string(dig(record, "message", "role")) in _ROLES and "sessionId" not in record
    return record.get("kind") == "event" and "event_json" in obj(record.get("row"))


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    for id, copies in sessions_among(documents, context):
        main = copies[0] if len(copies) == 1 else max(copies, key=lambda copy: copy.size)
        name = id or os.path.basename(main.origin.source).partition(".jsonl")[0]
        session = Session(name, main.origin.source, "openclaw")
        builder = SessionBuilder(session, main.origin)
        offer = describe(session, main, context)
        for copy in copies:
            _read_entries(copy, builder, offer)
            session.records[copy.origin] = copy.records
        session.version = session.version or printed_release(session)
        yield session


def _read_entries(document: Document, builder: SessionBuilder, offer: Offer | None) -> None:
    """The hot loop of an audit: it runs once for each line, so the common entries are handled in place."""
    origin = builder.origin = document.origin
    last, model, is_synthetic = None, "", False
    for at, entry in document.decoded(_SHAPE):
        message = entry.message
        if type(message) is _Assistant:
            if message.model != model:  # the turns share one string
                model, is_synthetic = message.model, message.model in _SYNTHETIC_MODELS
            if is_synthetic or message.openclaw_delivery_mirror:
                builder.marker(at, entry.timestamp, "abort" if message.openclaw_abort else "delivery")
                continue
            last, used, usage = message, message.usage, None
            if used is not None:
                read, written, cost = used.cache_read, used.cache_write, used.cost
                usage = Usage(used.input + read + written, used.output, read, written, cost.total if cost else 0.0)
            stop = _STOPS.get(message.stop_reason)
            turn = Turn(origin, at, entry.timestamp, model, "", stop, usage, NOTHING, message.error_message, offer)
            builder.turn(turn)
            content = message.content
            if isinstance(content, str):
                turn.say(content)
                continue
            for block in content:
                kind = block.type
                if kind == "text":
                    turn.say(block.text)
                elif kind == "thinking":
                    turn.thinking = block.thinking
                elif kind in _CALL_BLOCKS:
                    builder.call(turn, at, block.name, block.id, block.arguments or block.input)
        elif type(message) is _Result:
            status: Status = "error" if message.is_error else "ok"
            details, code = message.details, None
            if details is not None:
                code = details.exit_code
                failed = code or len(details.error) > _FALSE
                status = _STATUSES.get(details.status) or ("error" if failed else status)
            builder.result(at, entry.timestamp, message.tool_call_id, message.tool_name, message.content, status, code)
        elif type(message) is _User:
            run = builder.prompt(at, entry.timestamp, message.content)
            if message.provenance and dig(value_of(message.provenance), "kind") == "inter_session":
                run.trigger = "agent"
        elif entry.type == "compaction" or entry.custom_type in _OUR_ENTRIES or message is not None:
            _read_other(entry, at, builder)
    if last is not None and last.provider:
        builder.session.provider = last.provider


def _read_other(entry: _Entry[str], at: int, builder: SessionBuilder) -> None:
    time, message = entry.timestamp, entry.message
    if entry.type == "compaction":
        builder.marker(at, time, "compaction")
    elif entry.custom_type == _PROMPT_ERROR:
        error = string(dig(value_of(entry.data), "error"))
        kind: MarkerKind = "abort" if "aborted" in error else "error"
        builder.marker(at, time, kind, error)
    elif entry.custom_type == _YIELD:
        builder.marker(at, time, "delivery")
    elif isinstance(message, _Custom) and message.custom_type == "openclaw.nested-tool.v1" and builder.last_turn:
        nested = obj(value_of(message.details))
        name, id = string(nested.get("toolName")), "nested:" + string(nested.get("toolCallId"))
        builder.call(builder.last_turn, at, name, id, as_arguments(nested.get("input")))
        result = as_arguments(dig(nested, "result", "content") or nested.get("result"))
        builder.result(at, time, id, name, result, "error" if nested.get("isError") else "ok")


FORMAT = Format(
    id="openclaw",
    label="OpenClaw",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
    locations=lambda: {
        **dict.fromkeys(
            (
                folder("OPENCLAW_STATE_DIR", ".openclaw"),
                *(Path.home() / name for name in (".clawdbot", ".moltbot", ".moldbot")),
            ),
            ("agents/*/sessions", "agents/*/agent/openclaw-agent.sqlite", "agents/*/session-sqlite-import-archive"),
        ),
        Path.home() / ".pi": ("agent/sessions",),
    },
)

"""Codex rollouts: Responses items, wrapped in lines that also carry events.

Token totals are cumulative and often repeated. Results have no error flag, and open with a random chunk id and a
wall time. A fork or subagent may begin with a replay of its parent.
"""

import re
from collections.abc import Iterator
from typing import Any, Generic

from msgspec import Raw, Struct
from msgspec.structs import asdict

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document, Shape, Word
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.api.items import ItemWriter
from loopscan.ingest.formats.api.responses import qualified, read_item
from loopscan.ingest.formats.codex.harness import HARNESS
from loopscan.ingest.locations import folder
from loopscan.model.events import Session, Status, Usage
from loopscan.model.payloads import (
    NOTHING,
    Json,
    Payload,
    Stamp,
    as_arguments,
    count,
    dig,
    flatten,
    head_of,
    obj,
    string,
    text_of,
    value_of,
)

_ATTACHMENT = Raw(b'"[attachment]"')


class _Total(Struct, gc=False):
    input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class _Last(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0


class _TokenCount(Struct, gc=False):
    total_token_usage: _Total | None = None
    last_token_usage: _Last | None = None


class _Part(Struct, gc=False):
    text: Raw = _ATTACHMENT


class _Payload(Struct, Generic[Word], gc=False):
    """Only the fields that are used; reasoning, instructions and echoes are skipped unparsed."""

    type: Word | None = None
    role: Word | None = None
    content: tuple[_Part, ...] | str | None = None
    name: str = ""
    namespace: str | None = None
    arguments: Raw = NOTHING
    call_id: str | None = None
    output: Raw = NOTHING
    info: _TokenCount | None = None
    input: Raw = NOTHING
    action: Any = None
    model: str = ""
    reason: str = ""
    error: Any = None
    codex_error_info: Any = None
    message: Raw = NOTHING


class _Line(Struct, Generic[Word], gc=False):
    timestamp: Stamp = None
    type: Word | None = None
    payload: _Payload[Word] | None = None
    ordinal: int | None = None


_SHAPE: Shape[_Line[str]] = Shape(
    _Line,
    """session_meta response_item event_msg turn_context compacted user assistant developer message reasoning
    function_call function_call_output custom_tool_call custom_tool_call_output local_shell_call web_search_call
    tool_search_call tool_search_output ghost_snapshot token_count task_started task_complete turn_aborted error
    user_message agent_message agent_reasoning agent_reasoning_raw_content context_compacted thread_rolled_back
    exec_command_end patch_apply_end mcp_tool_call_end web_search_end item_completed""",
)
_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_UNDECODED = "arguments", "input"
_SHORTEST_ARGUMENTS = 8
"""Anything shorter is one of the ways to write that there are none."""
_EVENTS = frozenset({"task_started", "task_complete", "turn_aborted", "error"})
_EXIT = re.compile(rb'(?:Process exited with code|Exit code:|exit_code\\+":) ?(-?\d{1,9})|Process running with session')
_HEADER = re.compile(
    rb'"Chunk ID: [^\\]{1,64}+\\nWall time: [\d.]{1,20}+ seconds\\n(?:(?=Process running with session)'
    rb"|Process exited with code (-?\d{1,9})\\n(?:Original token count: \d{1,12}+\\n)?Output:\\n)"
)
_INJECTED = re.compile(
    r'"?(?:\s|\\n){0,9}+(?:(?:<|\\u003[cC])(?:environment_context|user_instructions|turn_aborted)|# AGENTS\.md)'
)
"""Opens a message that Codex wrote as the user, decoded or not."""


def recognises(record: Json) -> bool:
    return record.get("type") in _LINE_TYPES and isinstance(record.get("payload"), dict)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    metas = [(obj(document.proof.get("payload")), document) for document in documents]
    done: set[str] = set()
    history: dict[str, _History] = {}
    # Parents before their forks, and a plain file before its packed or shorter copy.
    for meta, document in sorted(metas, key=lambda m: (string(m[0].get("timestamp")), -m[1].size, m[1].origin.source)):
        id = (string(meta.get("id")) if "cwd" in meta or "cli_version" in meta else "") or document.origin.source
        parent = string(meta.get("forked_from_id"))
        context.links.update(filter(None, (id, parent)))
        if id not in done:
            done.add(id)
            session = Session(id, document.origin.source, "codex")
            session.version, session.provider = string(meta.get("cli_version")), string(meta.get("model_provider"))
            rollout = _Rollout(document, session, history.get(parent, frozenset()))
            rollout.read(count(meta.get("subagent_history_start_ordinal")))
            if len(documents) > 1:
                history[id] = rollout.history()
            yield session


_History = frozenset[str | int]
"""The call ids and token totals of a rollout, by which a fork's replay of it is recognised."""


class _Rollout:
    __slots__ = ("_builder", "_document", "_inherited", "_task_open", "_totals", "_writer")

    def __init__(self, document: Document, session: Session, inherited: _History) -> None:
        self._document = document
        self._builder = SessionBuilder(session, document.origin)
        self._writer = ItemWriter(self._builder)
        self._inherited = inherited
        self._totals = [0]
        self._task_open = False

    def history(self) -> _History:
        return self._inherited.union(self._totals[1:], (call.id for call in self._builder.session.calls if call.id))

    def read(self, first_own: int) -> None:
        """The hot loop: the items that fill a rollout are written in place, and the rest go the general way."""
        writer, inherited = self._writer, self._inherited
        for at, line in self._document.decoded(_SHAPE):
            payload = line.payload
            if payload is None or (first_own and line.ordinal is not None and line.ordinal < first_own):
                continue
            kind = payload.type
            if line.type == "event_msg":
                if kind == "token_count":
                    self._tokens(payload.info, at, line.timestamp)
                elif kind in _EVENTS:
                    self._event(payload, at, line.timestamp)
            elif line.type != "response_item":
                if line.type == "turn_context":
                    writer.model = payload.model
                elif line.type == "compacted":
                    self._builder.marker(at, line.timestamp, "compaction")
            elif kind == "reasoning":
                writer.turn(at, line.timestamp).thinking = " "
            elif kind == "message" or kind is None:
                self._message(payload, at, line.timestamp)
            elif inherited and payload.call_id in inherited:
                continue
            elif kind == "function_call" or kind == "custom_tool_call":
                name = qualified(payload.namespace, payload.name) if payload.namespace else payload.name
                arguments = payload.arguments or payload.input
                if len(arguments) < _SHORTEST_ARGUMENTS:
                    arguments = as_arguments(value_of(arguments))
                writer.call(at, line.timestamp, name, payload.call_id or "", arguments)
            elif kind == "function_call_output" or kind == "custom_tool_call_output":
                output, status, code = _with_exit_status(payload.output)
                writer.result(at, line.timestamp, payload.call_id or "", "", output, status, code)
            else:
                fields = {key: value for key, value in asdict(payload).items() if value}
                for item in read_item(fields | {key: value_of(fields[key]) for key in _UNDECODED if key in fields}):
                    writer.write(item, at, line.timestamp)

    def _message(self, payload: _Payload[str], at: int, time: Stamp) -> None:
        parts = payload.content or ""
        text: Payload = parts if isinstance(parts, str) else _joined(parts)
        if payload.role == "assistant":
            self._writer.turn(at, time).say(text)
        elif payload.role == "user" and not _INJECTED.match(head_of(text, 50)):
            if self._task_open:
                self._builder.session.runs[-1].prompt = text
            else:
                self._builder.prompt(at, time, text)
            self._task_open = False
            self._writer.end_turn()

    def _event(self, payload: _Payload[str], at: int, time: Stamp) -> None:
        if payload.type == "task_started":
            self._builder.prompt(at, time, NOTHING)
            self._writer.end_turn()
            self._task_open = True
        elif payload.type == "turn_aborted":
            self._builder.marker(at, time, "error" if payload.reason == "budget_limited" else "abort", payload.reason)
        elif payload.type == "error" or payload.error:
            error = obj(payload.error)
            code = payload.codex_error_info or error.get("codex_error_info")
            message = dig(error, "message") or str(payload.message, "utf-8", "replace").strip('"')
            self._builder.marker(at, time, "error", f"{flatten(code)} {flatten(message)}".strip())

    def _tokens(self, info: _TokenCount | None, at: int, time: Stamp) -> None:
        if info is None:
            return
        total, last = info.total_token_usage, info.last_token_usage
        if total is None or last is None or total.total_tokens == self._totals[-1]:
            return
        self._totals.append(total.total_tokens)
        if total.total_tokens in self._inherited:
            return
        if total.input_tokens or total.output_tokens:
            self._writer.bill(Usage(last.input_tokens, last.output_tokens, last.cached_input_tokens), at, time)
        elif total.total_tokens:  # on overflow the total is overwritten with the size of the window
            self._builder.marker(at, time, "budget", "the context window is full", "context")


def _joined(parts: tuple[_Part, ...]) -> Payload:
    return parts[0].text if len(parts) == 1 else "\n".join([text_of(part.text) for part in parts])


def _with_exit_status(output: Raw) -> tuple[Raw, Status, int | None]:
    """Also drops the header, so that equal results are equal as they stand."""
    view = memoryview(output)
    if found := _HEADER.match(view):
        output = Raw(b'"' + view[found.end() :])
    elif not (found := _EXIT.search(view[-120:] if bytes(view[1:2]) == b"{" else view[:200])):
        return output, "answered", None
    if found[1] is None:
        return output, "running", None
    code = int(found[1])
    return output, "error" if code else "ok", code


FORMAT = Format(
    id="codex",
    label="Codex",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
    locations=lambda: {folder("CODEX_HOME", ".codex"): ("sessions", "archived_sessions")},
)

"""Codex rollouts: Responses items, wrapped in lines that also carry events.

Token totals are cumulative and often repeated. Results have no error flag, and open with a random chunk id and a
wall time. A fork or subagent may begin with a replay of its parent.
"""

import re
from collections.abc import Iterator
from typing import Any, TypedDict

from msgspec import Raw, Struct
from msgspec.json import Decoder

from loopscan.events import Call, Session, Usage
from loopscan.ingest.api.items import ItemWriter
from loopscan.ingest.api.responses import read_item
from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.dialect import Context
from loopscan.ingest.document import Document
from loopscan.payloads import NOTHING, Json, Stamp, dig, flatten, obj, string


class _Tokens(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0


class _TokenCount(Struct, gc=False):
    total_token_usage: _Tokens | None = None
    last_token_usage: _Tokens | None = None


class _Payload(TypedDict, total=False):
    """Only the fields that are used; reasoning, instructions and echoes are skipped unparsed."""

    type: str
    role: str
    content: Raw
    name: str
    namespace: str | None
    call_id: str | None
    arguments: Any
    input: Any
    action: Any
    output: Raw
    info: _TokenCount | None
    model: str
    reason: str
    error: Any
    codex_error_info: Any
    message: Raw


class _Line(Struct, gc=False):
    type: str = ""
    timestamp: Stamp = None
    ordinal: int | None = None
    payload: _Payload | None = None


_DECODER = Decoder(_Line)
_LINE_TYPES = ("session_meta", "response_item", "event_msg", "turn_context")
_EXIT = re.compile(rb'(?:Process exited with code|Exit code:|exit_code\\+":) ?(-?\d{1,9})|Process running with session')
_HEADER = re.compile(
    rb'"Chunk ID: \w+\\nWall time: [\d.]+ seconds\\nProcess exited with code (-?\d{1,9})\\n'
    rb"(?:Original token count: \d+\\n)?Output:\\n"
)
_INJECTED = re.compile(rb"<environment_context>|# AGENTS\.md|<user_instructions>|<turn_aborted>")


def recognises(record: Json) -> bool:
    return record.get("type") in _LINE_TYPES and isinstance(record.get("payload"), dict)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    metas = [(obj(next(filter(recognises, document.head())).get("payload")), document) for document in documents]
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
            rollout = _Rollout(document, session, history.get(parent))
            rollout.read(meta.get("subagent_history_start_ordinal"))
            history[id] = rollout.history
            yield session


_History = set[str | int]
"""The call ids and token totals of a rollout, by which a fork's replay of it is recognised."""


class _Rollout:
    def __init__(self, document: Document, session: Session, inherited: _History | None) -> None:
        self._document = document
        self._builder = SessionBuilder(session, document.origin)
        self._writer = ItemWriter(self._builder)
        self._inherited = inherited
        self.history: _History = set(inherited or ())
        self._total = 0
        self._task_open = False

    def read(self, first_own: object) -> None:
        for at, line in self._document.decoded(_DECODER):
            payload = line.payload
            if payload is None or (
                line.ordinal is not None and isinstance(first_own, int) and line.ordinal < first_own
            ):
                continue
            if line.type == "response_item":
                self._item(payload, at, line.timestamp)
            elif line.type == "event_msg":
                self._event(payload, at, line.timestamp)
            elif line.type == "turn_context":
                self._writer.model = payload.get("model", "")
            elif line.type == "compacted":
                self._builder.marker(at, line.timestamp, "compaction")

    def _item(self, payload: _Payload, at: int, time: Stamp) -> None:
        if id := payload.get("call_id"):
            if self._inherited and id in self._inherited:
                return
            self.history.add(id)
        if payload.get("role") == "user":
            content = payload.get("content", NOTHING)
            if not _INJECTED.search(content, 0, 80):
                if self._task_open:
                    self._builder.session.runs[-1].prompt = content
                else:
                    self._builder.prompt(at, time, content)
                self._task_open = False
                self._writer.end_turn()
            return
        for item in read_item(payload):
            call = self._writer.write(item, at, time)
            if call is not None and item.kind == "result":
                _read_exit_status(call)

    def _event(self, payload: _Payload, at: int, time: Stamp) -> None:
        kind = payload.get("type")
        if kind == "token_count":
            if info := payload.get("info"):
                self._tokens(info, at, time)
        elif kind == "task_started":
            self._builder.prompt(at, time, NOTHING)
            self._writer.end_turn()
            self._task_open = True
        elif kind == "turn_aborted":
            reason = payload.get("reason", "")
            self._builder.marker(at, time, "error" if reason == "budget_limited" else "abort", reason)
        elif kind == "error" or (kind == "task_complete" and payload.get("error")):
            error = obj(payload.get("error"))
            code = payload.get("codex_error_info") or error.get("codex_error_info")
            message = dig(error, "message") or str(payload.get("message", NOTHING), "utf-8", "replace").strip('"')
            self._builder.marker(at, time, "error", f"{flatten(code)} {flatten(message)}".strip())

    def _tokens(self, info: _TokenCount, at: int, time: Stamp) -> None:
        total, last = info.total_token_usage, info.last_token_usage
        if total is None or last is None or total.total_tokens == self._total:
            return
        self._total = total.total_tokens
        if self._inherited and self._total in self._inherited:
            return
        self.history.add(self._total)
        if total.input_tokens or total.output_tokens:
            self._writer.bill(Usage(last.input_tokens, last.output_tokens, last.cached_input_tokens), at, time)
        elif total.total_tokens:  # on overflow the total is overwritten with the size of the window
            self._builder.marker(at, time, "budget", "the context window is full", "context")


def _read_exit_status(call: Call) -> None:
    """Also drops the header, so that equal results are equal as they stand."""
    if isinstance(call.result, str):
        return
    output = memoryview(call.result)
    if header := _HEADER.match(output):
        call.result, code = Raw(b'"' + output[header.end() :]), header[1]
    elif found := _EXIT.search(output[-120:] if bytes(output[1:2]) == b"{" else output[:200]):
        code = found[1]
    else:
        return
    call.exit_code = None if code is None else int(code)
    call.status = "running" if code is None else "error" if call.exit_code else "ok"

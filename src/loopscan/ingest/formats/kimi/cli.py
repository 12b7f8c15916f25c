"""Kimi CLI's wire log, or its context where there is no wire log. Neither names the model or a provider's error.

Arguments may come in pieces. A subagent's events are nested in its parent's log, and newer versions also give it files
of its own.
"""

from collections.abc import Iterable
from pathlib import PurePath

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.kimi.common import read_result, read_usage, write_message, write_part
from loopscan.ingest.formats.kimi.harness import HARNESS
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.layout import Layout, split
from loopscan.ingest.locations import folder
from loopscan.model.events import Usage
from loopscan.model.payloads import Json, Stamp, as_arguments, count, dig, flatten, obj, stamp_of, string

_OWN_ROLES = ("_checkpoint", "_usage", "_system_prompt")
_BOOKKEEPING = ("Approval", "Question", "Hook", "MCP", "Btw", "Plan", "Notification", "ToolCallRequest", "Compaction")


def _is_wire(record: Json) -> bool:
    kind = dig(record, "message", "type")
    return kind in ("TurnBegin", "StepBegin", "ToolCall") and "payload" in record["message"]


def _is_header(record: Json) -> bool:
    return record.keys() == {"type", "protocol_version"}


class _Reader(TranscriptReader):
    format = "kimi-cli"

    def begin(self) -> None:
        super().begin()
        path = PurePath(self.document.origin.source)
        session, subagents, agent, _ = ("", "", "", *path.parts)[-4:]
        self._is_subagent = subagents == "subagents"
        self._id = (
            f"{session}/{agent}" if self._is_subagent else agent if path.stem in ("wire", "context") else path.stem
        )
        self._pieces: dict[str, list[str]] = {}
        """For each agent, the arguments of its last call so far."""
        self._context_size = 0

    def read(self, at: int, record: Json) -> None:
        if _is_header(record):
            self.begin()
            return
        chat = self.transcript(self._id, self._is_subagent)
        if "message" in record:
            self._event(chat, at, stamp_of(record.get("timestamp")), obj(record["message"]))
        elif record.get("role") == "_usage":
            self._meter(chat, count(record.get("token_count")))
        elif record.get("role") in ("user", "assistant", "tool"):
            write_message(chat, at, None, record)
        elif record.get("role") not in _OWN_ROLES:
            self.unknown(at, record)

    def _meter(self, chat: Transcript, size: int) -> None:
        """The context's size is noted before each response and after it."""
        turn = chat.builder.last_turn
        if self._context_size and turn and not turn.usage and size >= self._context_size:
            turn.usage, size = Usage(self._context_size, size - self._context_size), 0
        self._context_size = size

    def _event(self, chat: Transcript, at: int, time: Stamp, event: Json) -> None:
        kind, payload = string(event.get("type")), obj(event.get("payload"))
        if kind == "ToolCallPart":
            self._pieces.get(chat.session.id, []).append(string(payload.get("arguments_part")))
            return
        if len(pieces := self._pieces.get(chat.session.id, [])) > 1:
            pieces[:] = ["".join(pieces)]
            chat.session.calls[-1].arguments = as_arguments(pieces[0])
        if kind == "ToolCall":
            self._pieces[chat.session.id] = pieces = [string(dig(payload, "function", "arguments"))]
            name, id = string(dig(payload, "function", "name")), string(payload.get("id"))
            chat.call(at, time, name, id, as_arguments(pieces[0]))
        elif kind == "SubagentEvent":
            keys = ("agent_id", "parent_tool_call_id", "task_tool_call_id")
            agent = string(next(filter(None, map(payload.get, keys)), ""))
            self._event(self.transcript(f"{self._id}/{agent}", True), at, time, obj(payload.get("event")))
        elif not _write(chat, at, time, kind, payload) and not kind.startswith(_BOOKKEEPING):
            self.unknown_block(at, event)


def _write(chat: Transcript, at: int, time: Stamp, kind: str, payload: Json) -> bool:
    """False for an event of another kind."""
    if kind == "ToolResult":  # the step goes on
        value = obj(payload.get("return_value"))
        outcome = read_result(value.get("output"), string(value.get("message")), value.get("is_error"))
        chat.builder.result(at, time, string(payload.get("tool_call_id")), "", *outcome)
    elif kind in ("ContentPart", "TextPart", "ThinkPart"):
        write_part(chat, at, time, payload)
    elif kind == "StatusUpdate":
        if usage := read_usage(obj(payload.get("token_usage"))):
            turn = chat.turn(at, time)
            turn.usage, turn.stop = usage, "tools" if turn.calls else "end"
    elif kind in ("StepBegin", "TurnEnd"):
        chat.end_turn()
    elif kind == "TurnBegin":
        chat.prompt(at, time, flatten(payload.get("user_input") or ""))
    elif kind == "SteerInput":
        chat.builder.marker(at, time, "nudge", flatten(payload.get("user_input") or ""))
    elif kind == "StepRetry":
        chat.failure(at, time, f"{count(payload.get('status_code')) or ''} {string(payload.get('error_type'))}".strip())
    elif kind in ("StepInterrupted", "CompactionEnd"):
        chat.builder.marker(at, time, "abort" if kind == "StepInterrupted" else "compaction")
    else:
        return False
    return True


def _without_contexts(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    """A context has no times, and loses what was compacted."""
    wired = {split(each.origin.source)[0] for each in documents if "role" not in each.proof}
    return [[each for each in documents if "role" not in each.proof or split(each.origin.source)[0] not in wired]]


FORMAT = Format(
    id=_Reader.format,
    label="Kimi CLI",
    recognises=lambda record: record.get("role") in _OWN_ROLES or _is_wire(record) or _is_header(record),
    begins=_is_header,
    begins_mark=b'"protocol_version"',
    reader=_Reader,
    groups=_without_contexts,
    layout=Layout(
        marks=("wire.jsonl", "context.jsonl", "/context_"),
        unit=lambda folder, name: folder + "wire.jsonl" if name.startswith(("wire.", "context")) else None,
    ),
    appends=True,
    harness=HARNESS,
    locations=lambda: {
        folder("KIMI_SHARE_DIR", ".kimi"): (
            "sessions/*/*/wire.jsonl",
            "sessions/*/*/subagents/*/wire.jsonl",
            "sessions/*/*/context.jsonl",
        )
    },
)

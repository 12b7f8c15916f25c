"""goose's sessions: from its database, an export, or the files of versions before 1.10.

A call fails in two ways: the result's `status` is an error, or its value has `isError`. Text and thoughts may be saved
a word to a block. goose tells of a provider's error in a reply of its own making.
"""

import os
import re
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

from loopscan.ingest.containers.blobs import as_bytes
from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Format, Store
from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader, inclusive_usage, last_message_row
from loopscan.ingest.locations import folder
from loopscan.model.events import Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import (
    NOTHING,
    Json,
    Stamp,
    amount,
    as_arguments,
    canonical,
    count,
    dig,
    flatten,
    obj,
    objects,
    parsed,
    stamp_of,
    string,
)

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

HARNESS = Harness(
    tools=frozenset(
        """shell write edit tree read_image analyze load delegate load_skill todo__todo_write developer__shell
    developer__text_editor developer__analyze recipe__final_output""".split()  # noqa: SIM905
    ),
    effects=dict.fromkeys(("tree", "analyze", "developer__analyze", "load", "load_skill", "todo__todo_write"), "read"),
    final_tools=frozenset({"recipe__final_output"}),
    texts={
        "not-run": (r"The user has declined to run this tool", r"Let the user know the tool call was skipped"),
        "invalid-arguments": (r"Failed to parse arguments", r"Could not interpret tool use parameters"),
        "step-cap-notice": (r"I've reached the maximum number of actions I can do without user input",),
        "continuing-prompt": (r"^You MUST call the `final_output` tool",),
        "context": (r"Context limit still exceeded",),
    },
    remedies={
        "guard": "Start goose with --max-tool-repetitions, which refuses a call that is repeated unchanged.",
        "cap": "Bound unattended runs with --max-turns or GOOSE_MAX_TURNS (1,000 by default).",
        "steps": "Raise --max-turns or GOOSE_MAX_TURNS if the steps were useful, or split the task.",
        "context": "Lower GOOSE_AUTO_COMPACT_THRESHOLD, or set GOOSE_CONTEXT_LIMIT to the model's true limit.",
        "unavailable": "Switch on the extension that has the tool with `goose configure`.",
    },
)
_TOTALS = [f"accumulated_{name}_tokens" for name in ("input", "output", "cache_read", "cache_write")]
_SESSION = ["id", "session_type", "schedule_id", "provider_name", "model_config_json", "accumulated_cost", *_TOTALS]
_CALLS = ("toolRequest", "frontendToolRequest")
_BOOKKEEPING = ("image", "redactedThinking", "toolConfirmationRequest", "actionRequired", "systemNotification")
_ERROR_REPLY = (
    r"(?s)(?:Ran into this error(?: trying to compact)?: (.*?)\.?(?:\n\nPlease retry.*)?"
    r"|(.*)\n\nPlease resend your message to try again\.|(Unable to continue: Context limit.*))"
)


def _is_session(record: Json) -> bool:
    return record.keys() >= {"working_dir", "message_count", "total_tokens"} and "messages" not in record


def _recognises(record: Json) -> bool:
    message = obj(record.get("message")) or next(iter(objects(record.get("messages"))), record)
    is_message = "created" in message and "userVisible" in obj(message.get("metadata"))
    return is_message or _is_session(record)


class _Reader(TranscriptReader):
    format = "goose"

    def begin(self) -> None:
        super().begin()
        self._info: Json = self.document.hints.get("session", {})

    def read(self, at: int, record: Json) -> None:
        if _is_session(record):
            self.begin()
            self._info = record
        listed = self.numbered(at, record.get("conversation") or record.get("messages"))
        chat = self._chat()
        if message := record if "role" in record else obj(record.get("message")):
            self._message(chat, at, message)
        elif not listed:
            self.unknown(at, record)
        for place, message in listed:
            self._message(chat, place, message)

    def _chat(self) -> Transcript:
        info = self._info
        id = string(info.get("id")) or PurePath(self.document.origin.source).stem
        chat = self.transcript(id, info.get("session_type") == "sub_agent")
        if not chat.session.runs:
            tokens = [count(info.get(name)) for name in _TOTALS]
            total = Usage(tokens[0], tokens[1], tokens[2], tokens[3], amount(info.get("accumulated_cost")))
            chat.session.total, chat.session.provider = (
                total if any(tokens) else None,
                string(info.get("provider_name")),
            )
            chat.model = string(dig(parsed(info.get("model_config_json") or info.get("model_config")), "model_name"))
        return chat

    def _message(self, chat: Transcript, at: int, message: Json) -> None:
        blocks, time = objects(message.get("content")), stamp_of(message.get("created"))
        text = "".join(string(block.get("text")) for block in blocks)
        if dig(message, "metadata", "userVisible") is False:  # a summary, or the last prompt again after one
            if "previous message contains a summary" in text:
                chat.builder.marker(at, time, "compaction")
        elif message.get("role") != "assistant":
            if text:
                chat.prompt(at, time, text, "schedule" if self._info.get("schedule_id") else "person")
        elif error := re.fullmatch(_ERROR_REPLY, text) if len(text) < 10_000 else None:
            chat.failure(at, time, next(filter(None, error.groups()), text))
        elif any(block.get("type") in ("text", "thinking", "reasoning", *_CALLS) for block in blocks):
            turn = chat.response(at, time, inclusive_usage(obj(dig(message, "metadata", "usage"))))
            turn.say(text)
            turn.thinking = "".join(string(block.get("thinking")) for block in blocks) or turn.thinking
        for block in blocks:
            self._block(chat, at, time, block)

    def _block(self, chat: Transcript, at: int, time: Stamp, block: Json) -> None:
        kind, id = block.get("type"), string(block.get("id"))
        if kind in _CALLS and (call := obj(dig(block, "toolCall", "value"))):
            chat.call(at, time, string(call.get("name")), id, as_arguments(call.get("arguments") or {}))
        elif kind in _CALLS:  # what the model wrote could not be parsed, and only the error is kept
            chat.call(at, time, "(rejected call)", id, NOTHING)
            chat.builder.result(at, time, id, "", _without_code(flatten(dig(block, "toolCall", "error"))), "error")
        elif kind == "toolResponse":
            chat.answer(at, time, id, _outcome(obj(block.get("toolResult"))))
        elif kind == "contextLengthExceeded":
            chat.failure(at, time, f"Context length exceeded: {string(block.get('msg'))}")
        elif block.get("notificationType") == "creditsExhausted":
            chat.builder.marker(at, time, "budget", string(block.get("msg")), "quota")
        elif kind not in ("text", "thinking", *_BOOKKEEPING):
            self.unknown_block(at, block)


def _without_code(error: str) -> str:
    """MCP's error number stands in front."""
    return re.sub(r"^-32\d{3}: ", "", error)


def _outcome(result: Json) -> Outcome:
    if result.get("status") == "error":
        return Outcome(_without_code(flatten(dig(result, "error", "message") or result.get("error"))), "error")
    value = result.get("value")
    # A tool may answer twice: once for the model, and once for the person.
    blocks = objects(value) or objects(dig(value, "content"))
    text = flatten([block for block in blocks if dig(block, "annotations", "audience") != ["user"]] or "")
    exited = re.search(r"\s*Command exited with code (-?[0-9]{1,9})$", text[-40:])
    code = int(exited[1]) if exited else dig(value, "structuredContent", "exit_code")
    return flagged(text.removesuffix(exited[0]) if exited else text, dig(value, "isError"), code)


def _tables(columns: Mapping[str, frozenset[str]]) -> tuple[str, ...]:
    is_ours = columns.get("messages", frozenset()) >= {"id", "session_id", "content_json", "created_timestamp"}
    return ("sessions", "messages") if is_ours else ()


def _documents(database: Database) -> Iterator[Document]:
    sessions = {row[0]: row for row in database.select("sessions", " ".join(_SESSION))}
    for (id,) in list(database.select("messages", "session_id", "GROUP BY session_id")):
        document = database.document(id, partial(_messages, database, id))
        document.hints["session"] = dict(zip(_SESSION, sessions.get(id, [id]), strict=False))
        yield document


def _messages(database: Database, session: Any) -> Records:
    columns = "id role created_timestamp content_json metadata_json"
    for id, role, created, *json in database.select("messages", columns, "WHERE session_id = ? ORDER BY id", session):
        fields = (canonical(str(role)), canonical(stamp_of(created)), *(as_bytes(each or None) for each in json))
        yield count(id), b'{"role":%s,"created":%s,"content":%s,"metadata":%s}' % fields


def _locations() -> dict[Path, tuple[str, ...]]:
    """The database takes over the files of older versions, and leaves them where they are."""
    if root := os.environ.get("GOOSE_PATH_ROOT"):
        data = Path(root, "data")
    elif os.name == "nt":
        data = folder("APPDATA", "AppData/Roaming") / "Block/goose/data"
    else:
        data = folder("XDG_DATA_HOME", ".local/share") / "goose"
    return {data: ("sessions/sessions.db", "sessions/*.jsonl")}


FORMAT = Format(
    id=_Reader.format,
    label="goose",
    recognises=_recognises,
    begins=_is_session,
    begins_mark=b'"working_dir"',
    reader=_Reader,
    store=Store(tables=_tables, documents=_documents, mark=last_message_row),
    harness=HARNESS,
    locations=_locations,
)

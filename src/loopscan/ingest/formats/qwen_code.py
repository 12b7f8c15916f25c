"""Qwen Code's chats and subagents: Claude Code's envelope around Gemini's parts.

Telemetry repeats each response and call, and is the only record of a request that failed. Newer versions keep it in
a file beside the chat. A fork repeats the records of its original.
"""

import os
from pathlib import Path

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.gemini.parts import parts_of, read_model_parts, read_usage, read_user_parts
from loopscan.ingest.formats.gemini.shell_output import read_output
from loopscan.ingest.formats.outcome import Outcome
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.layout import Layout
from loopscan.ingest.locations import folder
from loopscan.model.events import Trigger
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, Stamp, dig, obj, parsed, stamp_of, string, text_of

HARNESS = Harness(
    tools=frozenset(
        """run_shell_command read_file write_file edit glob grep_search list_directory todo_write save_memory agent task
    skill web_fetch web_search ask_user_question enter_plan_mode exit_plan_mode lsp monitor task_stop tool_call
    tool_search send_message structured_output notebook_edit""".split()  # noqa: SIM905
    ),
    effects={"todo_write": "read", "skill": "read", "lsp": "read", "list_agents": "poll", "task_update": "read"},
    final_tools=frozenset({"structured_output"}),
    texts={
        "not-run": (r"\[Operation Cancelled\]", r"(?:Command|Tool call) (?:was )?cancelled by user"),
        "invalid-arguments": (r"^params(?:/\S{1,80})? must ",),
        "continuing-prompt": (r"^Please continue\.$",),
    },
    remedies={
        "cap": "Bound unattended runs with --max-tool-calls or --max-wall-time, or lower model.maxToolCallsPerTurn in "
        "settings.json; a tool hook can refuse a repeat.",
        "steps": "Raise model.maxSessionTurns in settings.json if the steps were useful, or split the task.",
        "context": "Run /compress earlier, or lower context.autoCompactThreshold in settings.json.",
        "unavailable": "Check tools.disabled and permissions.deny in settings.json, and that /tools lists the tool.",
    },
)
_TELEMETRY = ".telemetry.json"
_TRIGGERS: dict[str, Trigger] = {
    "cron": "schedule",
    "notification": "schedule",
    "goal_runtime": "continuation",
    "agent_message": "agent",
}


def _recognises(record: Json) -> bool:
    if "sessionId" not in record or "uuid" not in record:
        return False
    return "parts" in obj(record.get("message")) or "systemPayload" in record


class _Reader(TranscriptReader):
    format = "qwen-code"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._originals: set[str] = set()

    def begin(self) -> None:
        super().begin()
        self._errors_after: dict[str, list[Json]] = {}
        path = self.context.side_path(self.document, _TELEMETRY)
        for line in self.context.side_data(path)[:].splitlines() if path else ():
            if b"api_error" in line and (record := obj(parsed(line.decode(errors="replace")))):
                self._errors_after.setdefault(string(record.get("parentUuid")), []).append(record)

    def read(self, at: int, record: Json) -> None:
        kind, uuid, time = record.get("type"), string(record.get("uuid")), stamp_of(record.get("timestamp"))
        parts = parts_of(dig(record, "message", "parts"))
        if "forkedFrom" in record and uuid in self._originals:
            return
        if not self._originals:
            self.context.links.add(uuid)
        self._originals.add(uuid)
        id, agent = string(record.get("sessionId")), string(record.get("agentId"))
        chat = self.transcript(f"{id}/{agent}" if agent else id, bool(agent))
        chat.session.version = string(record.get("version"))
        if kind == "system":
            _notice(chat, at, time, record)
        elif kind == "assistant" and "parts" in obj(record.get("message")):
            self._response(chat, at, time, parts, record)
        elif kind in ("user", "tool_result") and parts:
            _user(chat, at, time, parts, record)
        else:
            self.unknown(at, record)
        for error in self._errors_after.pop(uuid, ()):
            _notice(chat, at, stamp_of(error.get("timestamp")), error)

    def _response(self, chat: Transcript, at: int, time: Stamp, parts: list[Json], record: Json) -> None:
        chat.model = string(record.get("model")) or chat.model
        turn = chat.response(at, time, read_usage(obj(record.get("usageMetadata"))))
        for item in read_model_parts(parts)[1:]:
            chat.write(item, at, time)
        turn.stop = "tools" if turn.calls else "end" if turn.said or turn.thinking else None
        for part in parts:
            if "text" not in part and "functionCall" not in part:
                self.unknown_block(at, part)


def _user(chat: Transcript, at: int, time: Stamp, parts: list[Json], record: Json) -> None:
    status, subtype = dig(record, "toolCallResult", "status"), string(record.get("subtype"))
    if subtype == "code_mode_tool_result":  # of a call inside a script, which is the call that counts
        return
    for item in read_user_parts(parts):
        text = text_of(item.content)
        if item.kind == "result":
            outcome = read_output(text, "error" in (status, item.status))
            chat.answer(at, time, item.id, Outcome(text, "skipped") if status == "cancelled" else outcome)
        elif item.kind != "user" or record["type"] != "user":
            continue
        elif subtype == "mid_turn_user_message":
            chat.builder.marker(at, time, "nudge", text)
        else:
            chat.prompt(at, time, text, _TRIGGERS.get(subtype, "person"))


def _notice(chat: Transcript, at: int, time: Stamp, record: Json) -> None:
    event = obj(dig(record, "systemPayload", "uiEvent"))
    if record.get("subtype") == "chat_compression":
        chat.builder.marker(at, time, "compaction")
    elif string(event.get("event.name")).endswith(".api_error") and _is_own_request(event):
        chat.failure(at, time, string(event.get("error_message") or event.get("error")))


def _is_own_request(event: Json) -> bool:
    """Requests for titles, by subagents and the like have prompt ids of another form."""
    return "########" in string(event.get("prompt_id")) and not event.get("subagent_name")


def _chats_before_forks(documents: list[Document], context: Context) -> list[list[Document]]:
    chats = (document for document in documents if not document.origin.source.endswith(_TELEMETRY))
    return [sorted(chats, key=lambda document: "forkedFrom" in document.proof)]


def _sides(folder: str, name: str) -> list[str]:
    stem = folder + name.removesuffix(".jsonl")
    return [stem + (".meta.json" if name.startswith("agent-") else _TELEMETRY)] if name.endswith(".jsonl") else []


def _locations() -> dict[Path, tuple[str, ...]]:
    home = Path(os.environ.get("QWEN_RUNTIME_DIR") or folder("QWEN_HOME", ".qwen"))
    return {home: ("projects/*/chats", "projects/*/subagents", "tmp/*/chats")}


FORMAT = Format(
    id=_Reader.format,
    label="Qwen Code",
    recognises=_recognises,
    reader=_Reader,
    groups=_chats_before_forks,
    layout=Layout(
        marks=("chats/", "subagents/"),
        sides=_sides,
    ),
    appends=True,
    harness=HARNESS,
    locations=_locations,
)

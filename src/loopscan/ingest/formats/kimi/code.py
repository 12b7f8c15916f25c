"""Kimi Code's wire log, one for each agent of a session.

A prompt is recorded as a turn and again as a message, among the reminders that the harness adds. Usage is recorded
on its own and again at the end of the step, in either order.
"""

from pathlib import PurePath

from loopscan.ingest.format import Format
from loopscan.ingest.formats.kimi.common import read_result, read_usage, write_message, write_part
from loopscan.ingest.formats.kimi.harness import HARNESS
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.locations import folder
from loopscan.model.events import Offer, Stop, Trigger
from loopscan.model.payloads import Json, Stamp, as_arguments, dig, flatten, obj, objects, stamp_of, string

_STOPS: dict[str, Stop] = {"end_turn": "end", "tool_use": "tools", "max_tokens": "length"}
_TRIGGERS: dict[str, Trigger] = {
    **dict.fromkeys(("cron", "cron_job", "cron_missed", "task", "background_task"), "schedule"),
    **dict.fromkeys(("system_trigger", "retry", "hook_result"), "continuation"),
    "subagent": "agent",
}
_BOOKKEEPING = ("llm.", "tools.", "tool_select.", "mcp.", "permission.", "interaction.", "task.", "profile.", "config.")


def _begins(record: Json) -> bool:
    return record.get("type") == "metadata" and "protocol_version" in record and "created_at" in record


def _recognises(record: Json) -> bool:
    return _begins(record) or record.get("type") in ("context.append_loop_event", "context.append_message")


class _Reader(TranscriptReader):
    format = "kimi-code"

    def begin(self) -> None:
        super().begin()
        path = PurePath(self.document.origin.source)
        session, agents, agent, _ = ("", "", "", *path.parts)[-4:]
        if agents != "agents":
            session, agent = path.parent.name if path.stem == "wire" else path.stem, "main"
        self._id, self._is_subagent = session if agent == "main" else f"{session}/{agent}", agent != "main"
        self._was_prompted = False

    def read(self, at: int, record: Json) -> None:
        if _begins(record):
            self.begin()
        chat = self.transcript(self._id, self._is_subagent)
        kind, time = string(record.get("type")), stamp_of(record.get("time"))
        if kind == "context.append_loop_event":
            if event := obj(record.get("event")):
                self._step_event(chat, at, time, event)
            else:
                self.document.unread(at, "a step's event in a form that is not known")
        elif kind == "usage.record":
            usage = read_usage(obj(record.get("usage")))
            if record.get("usageScope", "turn") == "turn":
                chat.turn(at, time).usage = usage
            else:
                chat.charge_aside(usage)
        elif kind in ("turn.prompt", "turn.steer"):
            self._prompt(chat, at, time, record)
        elif kind == "context.append_message":
            message = obj(record.get("message"))
            if message.get("role") != "user" or not self._was_prompted:  # as in a session taken over from Kimi CLI
                write_message(chat, at, time, message)
        elif not _notice(chat, at, time, kind, record) and not kind.startswith(_BOOKKEEPING):
            self.unknown(at, record)

    def _prompt(self, chat: Transcript, at: int, time: Stamp, record: Json) -> None:
        self._was_prompted = True
        origin, text, last = obj(record.get("origin")), flatten(record.get("input") or ""), chat.builder.last_turn
        trigger = _TRIGGERS.get(string(origin.get("name"))) or _TRIGGERS.get(string(origin.get("kind")), "person")
        if record["type"] == "turn.prompt" or not (last and last.calls):
            chat.prompt(at, time, text, trigger)
        elif trigger == "person":
            chat.builder.marker(at, time, "nudge", text)

    def _step_event(self, chat: Transcript, at: int, time: Stamp, event: Json) -> None:
        kind, id = event.get("type"), string(event.get("toolCallId"))
        if kind == "step.begin":
            chat.end_turn()
        elif kind == "content.part":
            write_part(chat, at, time, obj(event.get("part")))
        elif kind == "tool.call":
            chat.call(at, time, string(event.get("name")), id, as_arguments(event.get("args") or {}))
        elif kind == "tool.result":  # the step goes on
            result = obj(event.get("result"))
            outcome = read_result(result.get("output"), string(result.get("message")), result.get("isError"))
            chat.builder.result(at, time, id, "", *outcome)
        elif kind != "step.end":
            self.unknown_block(at, event)
        elif event.get("usage") or event.get("finishReason") in tuple(_STOPS):
            turn = chat.turn(at, time)
            turn.model = chat.model = string(event.get("model")) or chat.model
            turn.usage = read_usage(obj(event.get("usage"))) or turn.usage
            turn.stop = _STOPS.get(string(event.get("finishReason")))


def _notice(chat: Transcript, at: int, time: Stamp, kind: str, record: Json) -> bool:
    """False for a record of another kind."""
    if kind == "llm.request" and record.get("kind", "loop") == "loop":
        chat.model = string(record.get("model"))
    elif kind == "llm.tools_snapshot":  # further tools can be loaded on demand
        chat.offer = Offer(frozenset(string(tool.get("name")) for tool in objects(record.get("tools"))))
    elif kind == "turn.ended" and record.get("error"):
        chat.failure(at, time, f"{string(dig(record, 'error', 'code'))}: {string(dig(record, 'error', 'message'))}")
    elif kind == "turn.cancel" or (kind == "turn.ended" and record.get("reason") == "cancelled"):
        chat.builder.marker(at, time, "abort")
    elif kind in ("context.apply_compaction", "context.clear"):
        chat.builder.marker(at, time, "compaction")
    else:
        return False
    return True


FORMAT = Format(
    id=_Reader.format,
    label="Kimi Code",
    recognises=_recognises,
    begins=_begins,
    begins_mark=b'"protocol_version"',
    reader=_Reader,
    appends=True,
    harness=HARNESS,
    locations=lambda: {folder("KIMI_CODE_HOME", ".kimi-code"): ("sessions/*/*/agents/*/wire.jsonl",)},
)

"""Hermes Agent's sessions: from its database, an export, or the files that older versions keep.

Messages are those of Chat Completions, and most results are JSON. Tokens are known only for the whole session.
A compression may end a session and go on in a child, which is read as its sequel.
"""

import re
from collections.abc import Iterator
from pathlib import PurePath

from msgspec import Struct

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.chat import read_message
from loopscan.ingest.formats.api.usage import added
from loopscan.ingest.formats.hermes.dumps import Dump, errors_by_prompt, is_dump
from loopscan.ingest.formats.hermes.harness import HARNESS
from loopscan.ingest.formats.hermes.replays import Row, after_branching, is_summary, without_replays
from loopscan.ingest.formats.hermes.store import STORE
from loopscan.ingest.formats.outcome import Outcome, flagged
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.locations import folder
from loopscan.model.events import Session, Stop, Usage
from loopscan.model.payloads import Json, amount, count, epoch, flatten, obj, objects, parsed, stamp_of, string

_STOPS: dict[str, Stop] = {"stop": "end", "tool_calls": "tools", "length": "length"}
_GUARD_NOTE = r"\n\n\[(?:Tool loop (?:warning|hard stop)|BUDGET|Subdirectory context)"
_BLOCKS = "\0json:"


def _is_session(record: Json) -> bool:
    is_export = "started_at" in record and "tool_call_count" in record
    return "messages" in record and (is_export or record.keys() >= {"session_id", "session_start", "platform"})


class _Saved(Struct):
    info: Json
    document: Document
    rows: list[Row]

    @property
    def id(self) -> str:
        return string(self.info.get("id") or self.info.get("session_id"))


class _Reader(TranscriptReader):
    format = "hermes"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._saved: list[_Saved] = []
        self._dumps: dict[str, list[Dump]] = {}

    def begin(self) -> None:
        super().begin()
        info = self.document.hints.get("session") or {"id": PurePath(self.document.origin.source).stem}
        self._lines = _Saved(info, self.document, [])
        self._saved.append(self._lines)

    def read(self, at: int, record: Json) -> None:
        if _is_session(record):
            for info in objects(record.get("segments")) or [record]:
                self._saved.append(_Saved(info, self.document, self.numbered(at, info.get("messages"))))
        elif is_dump(record):
            self._dumps.setdefault(id := string(record["session_id"]), []).append(Dump(self.document, record))
            self.context.links.add(f"{self.format} {id}")
        elif record.get("role") == "session_meta":
            self._lines.info = {"model": record.get("model"), "source": record.get("platform")} | self._lines.info
        elif "role" in record:
            self._lines.rows.append((at, record))
        else:
            self.unknown(at, record)

    def sessions(self) -> Iterator[Session]:
        every = sorted(self._saved, key=lambda each: epoch(stamp_of(each.info.get("started_at"))) or 0)
        chains: list[list[_Saved]] = []
        found: dict[tuple[str, str], list[_Saved]] = {}
        for saved in every:
            source, settings = saved.document.origin.source, obj(parsed(saved.info.get("model_config")))
            parent = string(saved.info.get("parent_session_id"))
            self.context.links.update(f"{self.format} {id}" for id in (saved.id, parent) if id)
            chain = found.get((source, parent), [])
            if chain and "_branched_from" in settings:
                saved.rows = after_branching(saved.rows, chain[-1].rows)
            elif chain and chain[-1].info.get("end_reason") == "compression" and not _is_subagent(saved, chain[-1]):
                chain.append(saved)
                found[source, saved.id] = chain
                continue
            chains.append([saved])
            found[source, saved.id] = chains[-1]
        self._saved = []
        for chain in chains:
            self._write(chain)
        yield from super().sessions()
        # A dump whose session is not among these logs is read for the history that it holds.
        if alone := {id(dump.document): dump.document for dumps in self._dumps.values() for dump in dumps}:
            from loopscan.ingest.formats.api import exchanges  # slow to import, and seldom needed

            yield from exchanges.read(list(alone.values()), self.context)

    def _write(self, chain: list[_Saved]) -> None:
        first, self.document = chain[0], chain[0].document
        super().begin()
        chat = self.transcript(first.id, _is_subagent(first, None))
        chat.model, chat.session.provider = string(first.info.get("model")), string(first.info.get("billing_provider"))
        chat.session.channel = string(first.info.get("source") or first.info.get("platform"))
        total = added([_usage(saved.info) for saved in chain])
        chat.session.total = total if total.input or total.output else None
        rows = without_replays([row for saved in chain for row in saved.rows])
        dumps = [dump for saved in chain if saved.rows for dump in self._dumps.pop(saved.id, ())]
        errors, error = errors_by_prompt(dumps, rows), ""
        for index, (at, message) in enumerate(rows):
            _write_message(chat, at, message)
            error, turn = errors.get(index, error), chat.builder.last_turn
            if error and (index + 1 == len(rows) or rows[index + 1][1].get("role") == "user"):
                if turn is None or turn.calls:  # else a retry got through
                    chat.failure(at, stamp_of(message.get("timestamp")), error)
                error = ""


def _is_subagent(saved: _Saved, parent: _Saved | None) -> bool:
    """The sequel of a subagent is a subagent too, but not its parent's."""
    delegator = obj(parsed(saved.info.get("model_config"))).get("_delegate_from")
    return delegator == parent.id if parent else bool(delegator) or saved.info.get("source") == "subagent"


def _usage(info: Json) -> Usage:
    fresh, output, read, written = (
        count(info.get(f"{name}_tokens")) for name in ("input", "output", "cache_read", "cache_write")
    )
    cost = amount(info.get("actual_cost_usd")) or amount(info.get("estimated_cost_usd"))
    return Usage(fresh + read + written, output, read, written, cost)


def _write_message(chat: Transcript, at: int, message: Json) -> None:
    role, content, time = message.get("role"), message.get("content"), stamp_of(message.get("timestamp"))
    text = flatten(parsed(content[len(_BLOCKS) :]) if string(content).startswith(_BLOCKS) and content else content)
    if is_summary(message):
        chat.builder.marker(at, time, "compaction")
    elif role == "tool":
        chat.answer(at, time, string(message.get("tool_call_id")), _outcome(text))
    elif role == "user":
        if not text.startswith("[Your active task list"):
            chat.prompt(at, time, text, "schedule" if chat.session.channel == "cron" else "person")
    elif role == "assistant" and HARNESS.says("guard-stop").opens(text):
        chat.builder.marker(at, time, "guard-stop", text)
    elif role != "session_meta":
        said = {"role": role, "content": "" if text == "(empty)" else text, "reasoning": message.get("reasoning")}
        for item in read_message(said | {"tool_calls": message.get("tool_calls")}):
            item.stop = _STOPS.get(string(message.get("finish_reason"))) if item.kind == "text" else None
            chat.write(item, at, time)


def _outcome(text: str) -> Outcome:
    if text.startswith("<untrusted_tool_result "):
        text = text.partition("\n\n")[2].rpartition("\n</untrusted_tool_result>")[0] or text
    text = re.split(_GUARD_NOTE, text, maxsplit=1)[0] if "\n\n[" in text else text
    result = obj(parsed(text))
    error, code, status = flatten(result.get("error") or ""), result.get("exit_code"), result.get("status")
    if not result:
        return Outcome(text, "answered")
    if "guardrail" in result:
        return Outcome(error, "blocked")
    if "output" in result and "exit_code" in result:
        output = "\n".join(filter(None, (flatten(result["output"]), error)))
        if "session_id" in result and "pid" in result and status is None:
            return Outcome(output, "running")
        return flagged(output, error, None if code == -1 else code)  # with -1 the command never ran
    if status == "running":
        return Outcome(string(result.get("output_preview") or result.get("output")), "running")
    return flagged(error if error and len(result) <= 2 else text, error or result.get("success") is False)


FORMAT = Format(
    id=_Reader.format,
    label="Hermes Agent",
    recognises=lambda record: _is_session(record) or is_dump(record) or record.get("role") == "session_meta",
    begins=_is_session,
    begins_mark=b'"tool_call_count"',
    reader=_Reader,
    store=STORE,
    harness=HARNESS,
    locations=lambda: {
        folder("HERMES_HOME", ".hermes"): (
            "state.db",
            "profiles/*/state.db",
            "sessions/*.jsonl",
            "sessions/session_*.json",
        )
    },
)

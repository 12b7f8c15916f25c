"""Codex rollouts: Responses items, wrapped in lines that also carry events."""

from collections.abc import Iterator

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.codex.copies import families
from loopscan.ingest.formats.codex.harness import HARNESS
from loopscan.ingest.formats.codex.lines import BOOKKEEPING, SHAPE, Body
from loopscan.ingest.formats.codex.thread import Thread
from loopscan.ingest.formats.unknown import account_for
from loopscan.ingest.locations import folder
from loopscan.model.events import Session
from loopscan.model.payloads import Json, Stamp

_LINE_TYPES = "session_meta", "response_item", "event_msg", "turn_context"
_ENDINGS = frozenset({"task_complete", "turn_aborted", "error"})
_ECHOES = frozenset({"item_completed", "exec_command_end"})
_RANDOM_ID = 20
"""Early releases number their tasks from one."""


def _recognises(record: Json) -> bool:
    return record.get("type") in _LINE_TYPES and isinstance(record.get("payload"), dict)


class _Reader:
    """A fork replays its parent's tasks under their old ids, so a task that has been seen is skipped."""

    def __init__(self, context: Context) -> None:
        self._links = context.links
        self._threads: list[Thread] = []
        self._by_id: dict[str, Thread] = {}
        self._tasks: set[str] = set()
        self._source = ""
        # Of the last thread:
        self._lineage: set[str] = set()
        self._first_own_line = 0
        self._is_replaying = False

    def sessions(self) -> Iterator[Session]:
        sessions = [thread.builder.session for thread in self._threads]
        return (session for session in sessions if session.runs or session is sessions[0])

    def feed(self, document: Document) -> None:
        thread = self._threads[-1] if document.origin.source == self._source else None
        unknown = []
        for at, line in document.decoded(SHAPE):
            kind, body = line.type, line.payload
            if body is None:
                unknown.append(at)
            elif kind == "session_meta":
                thread = self._describe(body, thread, document)
            elif self._first_own_line and line.ordinal is not None and line.ordinal < self._first_own_line:
                continue
            else:
                thread = thread or self._describe(Body(), None, document)
                if kind == "event_msg":
                    if body.type == "token_count":
                        if self._is_replaying:
                            thread.skip_tokens(body.info)
                        else:
                            thread.tokens(body.info, at, line.timestamp)
                    elif body.type == "task_started":
                        self._start_task(thread, body.turn_id or "", at, line.timestamp)
                    elif body.type in _ECHOES:
                        thread.command_ended(body.item.exit_code if body.item else body.exit_code)
                    elif body.type in _ENDINGS and not self._is_replaying:
                        thread.ending(body, at, line.timestamp)
                elif kind == "turn_context":
                    thread.writer.model = body.model
                elif self._is_replaying or kind in BOOKKEEPING:
                    continue
                elif kind == "compacted":
                    thread.builder.marker(at, line.timestamp, "compaction")
                elif kind == "inter_agent_communication":
                    thread.hear(body, at, line.timestamp)
                elif kind != "response_item" or not thread.item(body, at, line.timestamp):
                    unknown.append(at)
        if unknown:
            account_for(document, unknown, self.sessions())

    def _start_task(self, thread: Thread, id: str, at: int, time: Stamp) -> None:
        self._is_replaying = id in self._tasks
        if not self._is_replaying:
            thread.start_task(at, time, len(id) >= _RANDOM_ID)
            if len(id) >= _RANDOM_ID:
                self._tasks.add(id)

    def _describe(self, meta: Body[str], current: Thread | None, document: Document) -> Thread:
        """A later description is the thread's own on resuming, an ancestor's in a replay, or the next log's."""
        source, parent = document.origin.source, meta.forked_from_id or ""
        id = (meta.id if meta.cwd or meta.cli_version else "") or source
        self._links.update(filter(None, (id, parent)))
        if current is not None and (id in self._lineage or id == source):
            self._lineage.add(parent)
            return current
        session = Session(id, source, "codex", version=meta.cli_version or "", provider=meta.model_provider or "")
        inherited = self._by_id[parent].history() if parent in self._by_id else frozenset()
        thread = self._by_id[id] = Thread(SessionBuilder(session, document.origin), inherited)
        self._threads.append(thread)
        self._source, self._lineage, self._is_replaying = source, {id, parent}, False
        self._first_own_line = meta.subagent_history_start_ordinal or 0
        return thread


FORMAT = Format(
    id="codex",
    label="Codex",
    recognises=_recognises,
    reader=_Reader,
    groups=families,
    appends=True,
    reports_foreign=True,
    harness=HARNESS,
    locations=lambda: {folder("CODEX_HOME", ".codex"): ("sessions", "archived_sessions")},
)

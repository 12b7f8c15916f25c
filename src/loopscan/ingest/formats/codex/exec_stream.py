"""`codex exec --json`: a lossy event stream with no clock, model or prompt."""

from collections.abc import Iterable
from typing import Any

from msgspec import Raw

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.codex.copies import captures
from loopscan.ingest.formats.codex.harness import HARNESS
from loopscan.ingest.formats.unknown import account_for
from loopscan.model.events import Session, Status, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, as_arguments, count, dig, flatten, obj, string

_ECHOES = "item.started", "item.updated", "error"
"""A completed item repeats its earlier states, and an error that no retry mends comes again as `turn.failed`."""
_COUNTERS = "input", "output", "cached_input", "cache_write_input"


def _recognises(record: Json) -> bool:
    kind = record.get("type")
    return kind == "thread.started" or (kind in ("item.started", "item.completed") and "item" in record)


class _Reader:
    def __init__(self, context: Context) -> None:
        self._links = context.links
        self._builders: dict[str, SessionBuilder] = {}
        self._current: SessionBuilder | None = None

    def sessions(self) -> Iterable[Session]:
        return [builder.session for builder in self._builders.values()]

    def feed(self, document: Document) -> None:
        document.noisy, unknown = True, []
        for at, event in document.objects():
            if self._current is None or event.get("type") == "thread.started":
                id = string(event.get("thread_id")) or document.origin.source
                self._links.add(id)
                session = Session(id, document.origin.source, "codex-exec")
                self._current = self._builders.setdefault(id, SessionBuilder(session, document.origin))
                self._current.origin = document.origin
            if not _read_event(event, at, self._current):
                unknown.append(at)
        if unknown:
            account_for(document, unknown)


def _read_event(event: Json, at: int, builder: SessionBuilder) -> bool:
    kind = event.get("type")
    if kind == "turn.started":
        builder.prompt(at, None, NOTHING)
    elif kind == "turn.failed":
        builder.marker(at, None, "error", flatten(dig(event, "error", "message")))
    elif kind == "turn.completed":
        # One figure for the whole thread so far, so no single response can be charged.
        whole, output, read, written = (count(dig(event, "usage", f"{name}_tokens")) for name in _COUNTERS)
        builder.session.total = Usage(whole, output, read, written)
    elif kind == "item.completed":
        _read_item(obj(event.get("item")), at, builder)
    else:
        return kind in _ECHOES
    return True


def _read_item(item: Json, at: int, builder: SessionBuilder) -> None:
    kind = item.get("type") or item.get("item_type")
    if kind in ("agent_message", "assistant_message"):
        builder.turn(Turn(builder.origin, at, said=string(item.get("text"))))
    elif kind not in ("reasoning", "todo_list", "error"):
        name, arguments, result = _as_call(string(kind), item)
        call = builder.call(builder.turn(Turn(builder.origin, at, stop="tools")), at, name, str(at), arguments)
        if result is not None:
            code = code if type(code := item.get("exit_code")) is int else None
            status: Status = "error" if code or item.get("status") == "failed" else "ok"
            builder.result(at, None, call.id, name, flatten(result), status, code)


def _as_call(kind: str, item: Json) -> tuple[str, Raw, Any]:
    if kind == "command_execution":
        return "shell", as_arguments({"command": item.get("command")}), item.get("aggregated_output")
    if kind == "mcp_tool_call":
        result = dig(item, "error", "message") or dig(item, "result", "content")
        return string(item.get("tool")), as_arguments(item.get("arguments")), result
    if kind == "web_search":
        return kind, as_arguments(item.get("query") or None), None
    if kind == "file_change":  # the patch is not recorded, so two changes never count as equal
        return "apply_patch", NOTHING, item.get("changes")
    # A call to another agent, or a kind from a later release: what it says of itself stands for its arguments.
    fields = {key: value for key, value in item.items() if key not in ("id", "type", "status", "agents_states")}
    return string(item.get("tool")) or kind, as_arguments(fields), item.get("agents_states", item.get("status"))


FORMAT = Format(
    id="codex-exec",
    label="Codex",
    recognises=_recognises,
    reader=_Reader,
    groups=captures,
    begins=lambda record: record.get("type") == "thread.started",
    signs=('"aggregated_output',),
    begins_mark=b'"thread.started"',
    appends=True,
    harness=HARNESS,
)

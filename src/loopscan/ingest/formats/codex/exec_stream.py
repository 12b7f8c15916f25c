"""`codex exec --json`: a lossy event stream with no clock, model or prompt."""

from collections.abc import Iterator

from loopscan.ingest.builder import SessionBuilder
from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format, at_once
from loopscan.ingest.formats.codex.harness import HARNESS
from loopscan.model.events import Session, Status, Turn, Usage
from loopscan.model.payloads import NOTHING, Json, as_arguments, count, dig, flatten, obj, string


def recognises(record: Json) -> bool:
    kind = record.get("type")
    return kind == "thread.started" or (kind in ("item.started", "item.completed") and "item" in record)


def read(documents: list[Document], context: Context) -> Iterator[Session]:
    sessions: dict[str, SessionBuilder] = {}
    for document in sorted(documents, key=lambda document: -document.size):
        document.noisy, builder, read_before = True, None, set(sessions)
        for at, event in document.objects():
            if builder is None or event.get("type") == "thread.started":
                id = string(event.get("thread_id")) or document.origin.source
                if id in read_before:
                    break
                context.links.add(id)
                session = Session(id, document.origin.source, "codex-exec")
                builder = sessions.setdefault(id, SessionBuilder(session, document.origin))
            _read_event(event, at, builder)
    return (builder.session for builder in sessions.values())


def _read_event(event: Json, at: int, builder: SessionBuilder) -> None:
    kind = event.get("type")
    if kind == "turn.started":
        builder.prompt(at, None, NOTHING)
    elif kind == "turn.failed":
        builder.marker(at, None, "error", flatten(dig(event, "error", "message")))
    elif kind == "turn.completed":
        # One figure for the whole thread so far, so no single response can be charged.
        used = obj(event.get("usage"))
        builder.session.total = Usage(*(count(used.get(f"{n}_tokens")) for n in ("input", "output", "cached_input")))
    elif kind == "item.completed":
        _read_item(obj(event.get("item")), at, builder)


def _read_item(item: Json, at: int, builder: SessionBuilder) -> None:
    kind = item.get("type")
    if kind == "agent_message":
        builder.turn(Turn(builder.origin, at, said=string(item.get("text"))))
        return
    if kind == "command_execution":
        name, arguments, result = "shell", as_arguments({"command": item.get("command")}), item.get("aggregated_output")
    elif kind == "mcp_tool_call":
        name, arguments = string(item.get("tool")), as_arguments(item.get("arguments"))
        result = dig(item, "error", "message") or dig(item, "result", "content")
    elif kind == "web_search":
        name, arguments, result = "web_search", as_arguments(item.get("query") or None), None
    elif kind == "file_change":  # the patch is not recorded, so two changes never count as equal
        name, arguments, result = "apply_patch", NOTHING, item.get("changes")
    else:
        return
    call = builder.call(builder.turn(Turn(builder.origin, at, stop="tools")), at, name, "", arguments)
    if result is not None:
        call.exit_code = code if type(code := item.get("exit_code")) is int else None
        status: Status = "error" if call.exit_code or item.get("status") == "failed" else "ok"
        builder.result(at, None, "", name, flatten(result), status)


FORMAT = Format(
    id="codex-exec",
    label="Codex",
    recognises=recognises,
    reader=at_once(read),
    harness=HARNESS,
)

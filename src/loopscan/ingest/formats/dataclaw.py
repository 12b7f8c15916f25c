"""DataClaw's exports of coding agents' sessions, one a line. Each call holds its own result, and has no id."""

from collections.abc import Iterator

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.ingest.registry import harness_of
from loopscan.model.events import Status, Usage
from loopscan.model.payloads import Json, as_arguments, count, flatten, obj, objects, stamp_of, string

_SOURCES = {"claude": "claude-code", "gemini": "gemini-cli", "kimi": "kimi-cli"}
"""Where DataClaw's name for a harness is not ours."""
# "success" is also written for what is merely answered.
_STATUSES: dict[str, Status] = {"error": "error", "failed": "error", "cancelled": "skipped"}


def recognises(record: Json) -> bool:
    return "session_id" in record and "messages" in record and "tool_uses" in obj(record.get("stats"))


def _trajectories(record: Json) -> Iterator[Trajectory]:
    if not (recognises(record) and isinstance(record["messages"], list)):
        return
    items = [item for place, message in enumerate(objects(record["messages"])) for item in _items(message, place)]
    stats, source = obj(record.get("stats")), string(record.get("source"))
    if sum(item.kind == "call" for item in items) < count(stats.get("tool_uses")):
        items.append(Item("unread", "the session counts more calls than its messages hold"))
    total = Usage(count(stats.get("input_tokens")), count(stats.get("output_tokens")))
    run = Trajectory(items, string(record.get("session_id")), string(record.get("model")))
    run.total, run.harness = total if total.input or total.output else None, harness_of(_SOURCES.get(source, source))
    yield run


def _items(message: Json, place: int) -> list[Item]:
    text, time, role = flatten(message.get("content")), stamp_of(message.get("timestamp")), message.get("role")
    if role == "user":
        return [Item("user", text, time=time)]
    if role != "assistant":
        return [] if role == "system" else [Item("unread", "a message with a role that is not known")]
    items, results = [Item("text", text, opens_turn=True, time=time)], []
    if thinking := string(message.get("thinking")):
        items.append(Item("thinking", thinking))
    for number, use in enumerate(objects(message.get("tool_uses"))):
        id, given = f"{place}.{number}", use.get("input")
        # The first releases kept only a summary of the arguments, and no results.
        is_summary = isinstance(given, str)
        call = Item("call", "", string(use.get("tool")), id, as_arguments(given), time=time, opaque=is_summary)
        items.append(call)
        if use.get("output") is not None or use.get("status") in ("success", "error"):
            results.append(_result(use, id))
    return items + results


def _result(use: Json, id: str) -> Item:
    output = use.get("output")
    fields = {key: value for key, value in obj(output).items() if key not in ("wall_time", "duration_seconds")}
    code = fields.pop("exit_code", None)
    raw = {key: value for key, value in obj(fields.pop("raw", None)).items() if key != "sourceToolAssistantUUID"}
    text = string(output) or string(fields.get("text") or fields.get("output")) or flatten(fields or raw or "")
    result = Item("result", text, id=id, status=_STATUSES.get(string(use.get("status")), "answered"))
    if type(code) is int and abs(code) < 2**31:
        result.exit_code, result.status = code, "error" if code else "ok"
    return result


FORMAT = Format(
    id="dataclaw",
    label="DataClaw export",
    recognises=recognises,
    begins=recognises,
    begins_mark=b'"stats"',
    reader=trajectory_reader("dataclaw", _trajectories),
    carries_any_harness=True,
)

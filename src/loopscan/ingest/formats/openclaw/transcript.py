"""OpenClaw and pi: how their transcripts are recognised, and where they lie."""

from pathlib import Path

from loopscan.ingest.format import Format
from loopscan.ingest.formats.openclaw.copies import sessions_among
from loopscan.ingest.formats.openclaw.harness import HARNESS
from loopscan.ingest.formats.openclaw.reader import TranscriptReader
from loopscan.ingest.formats.openclaw.store import STORE
from loopscan.ingest.layout import Layout
from loopscan.ingest.locations import folder
from loopscan.model.payloads import Json, dig, obj, string

_ROLES = {"user", "assistant", "toolResult"}
_IN_STATE_FOLDER = "agents/*/sessions", "agents/*/agent/openclaw-agent.sqlite", "agents/*/session-sqlite-import-archive"
_EARLIER_NAMES = ".clawdbot", ".moltbot", ".moldbot"


def _is_header(record: Json) -> bool:
    is_dated = "id" in record and ("timestamp" in record or "version" in record)
    return record.get("type") == "session" and ("cwd" in record or is_dated)


def _recognises(record: Json) -> bool:
    if record.get("type") == "message":
        return string(dig(record, "message", "role")) in _ROLES and "sessionId" not in record
    return _is_header(record) or (record.get("kind") == "event" and "event_json" in obj(record.get("row")))


def _unit(folder: str, name: str) -> str | None:
    """Backups, checkpoints and archives add to the name of their transcript."""
    return f"{folder}{name.partition('.jsonl')[0].partition('.checkpoint.')[0]}.jsonl" if ".jsonl" in name else None


def _sides(folder: str, name: str) -> tuple[str, str]:
    return folder + "sessions.json", f"{folder}{name.partition('.jsonl')[0]}.trajectory.jsonl"


def _locations() -> dict[Path, tuple[str, ...]]:
    home = folder("OPENCLAW_HOME", "").expanduser()
    named, profiles = folder("OPENCLAW_STATE_DIR", ".openclaw").expanduser(), sorted(home.glob(".openclaw-*"))
    states = named, home / ".openclaw", *profiles, *(home / name for name in _EARLIER_NAMES)
    return dict.fromkeys(states, _IN_STATE_FOLDER) | {Path.home() / ".pi": ("agent/sessions",)}


FORMAT = Format(
    id="openclaw",
    label="OpenClaw",
    recognises=_recognises,
    reader=TranscriptReader,
    groups=sessions_among,
    begins=_is_header,
    begins_mark=b'"session"',
    layout=Layout(marks=(".jsonl",), unit=_unit, sides=_sides, not_logs=(".trajectory.jsonl",)),
    store=STORE,
    appends=True,
    reports_foreign=True,
    harness=HARNESS,
    locations=_locations,
)

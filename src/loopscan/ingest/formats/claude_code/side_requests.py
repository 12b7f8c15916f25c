"""The requests that Claude Code makes on its own account, which it records beside a session's subagents."""

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.formats.claude_code.records import summed
from loopscan.ingest.layout import Layout
from loopscan.model.events import Usage
from loopscan.model.payloads import dig, parsed

SIDE_REQUESTS = "model-calls"
_FILE = f"subagents/{SIDE_REQUESTS}/calls.jsonl.record"


def _sides(folder: str, name: str) -> list[str]:
    return [f"{folder}{name.removesuffix('.jsonl')}/{_FILE}"] if name.endswith(".jsonl") else []


LAYOUT = Layout(marks=("projects/",), sides=_sides, not_logs=(_FILE,))


def compactions_of(document: Document, context: Context) -> list[Usage]:
    """Each sends the whole conversation to the session's own model, so it costs as much as a turn."""
    path = context.side_path(document, _FILE)
    lines = context.side_data(path)[:].decode(errors="replace").splitlines() if path else []
    records = [dig(parsed(line), "attachment") for line in lines if '"came"' in line]
    return [summed([dig(record, "came", "usage")]) for record in records if dig(record, "source") == "compact"]

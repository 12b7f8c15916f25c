"""The tasks of Cline and Roo Code. The extension keeps each in two files, of which the history is the fuller."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path, PurePath

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.cline import sdk
from loopscan.ingest.formats.cline.harness import HARNESS, ROO_HARNESS
from loopscan.ingest.formats.cline.history import opens_history, text_in, write_history
from loopscan.ingest.formats.cline.rows import Panel, is_row
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.layout import Layout, split
from loopscan.ingest.locations import folder
from loopscan.model.payloads import Json, dig, objects, parsed, string

_HISTORY, _PANEL, _METADATA = "api_conversation_history.json", "ui_messages.json", "task_metadata.json"
_EXTENSIONS = ("saoudrizwan.claude-dev", "rooveterinaryinc.roo-cline")


class _Reader(TranscriptReader):
    format = "cline"

    def begin(self) -> None:
        super().begin()
        self._panel: Panel | None = None

    def feed(self, document: Document) -> None:
        if not opens_history(document.proof):
            super().feed(document)
            return
        self.document = document
        self.begin()
        messages = [(at, each) for at, value in document.values() for each in objects(value) or objects([value])]
        chat, panel = self._task(text_in(document.proof)), self.context.side_path(document, _PANEL)
        rows = objects(parsed(self.context.side_data(panel)[:].decode(errors="replace"))) if panel else []
        write_history(chat, messages, rows, self.unknown_block)

    def read(self, at: int, record: Json) -> None:
        if sdk.is_session(record):
            self.begin()
            id = string(record.get("sessionId")) or PurePath(self.document.origin.source).name.partition(".")[0]
            messages = self.numbered(at, record["messages"])
            chat = self.transcript(id, record.get("agent", "lead") != "lead")
            chat.session.version = string(dig(record, "origin", "version"))
            for place, message in messages:
                sdk.write_message(chat, place, message, self.unknown_block)
        elif is_row(record):
            self._panel = self._panel or Panel(self._task(""), self.unknown_block)
            self._panel.read(at, record)
        else:
            self.unknown(at, record)

    def _task(self, first_request: str) -> Transcript:
        path = PurePath(self.document.origin.source)
        chat = self.transcript(path.parent.name if path.name in (_HISTORY, _PANEL) and path.parent.name else path.stem)
        if _EXTENSIONS[1] in path.parts or "\n<slug>" in first_request:
            chat.session.format, chat.session.harness = "roo-code", ROO_HARNESS
            chat.model = first_request.partition("\n<model>")[2].partition("</model>")[0][:200]
        for used in objects(self.context.side_object(self.document, _METADATA).get("model_usage"))[:1]:
            chat.model, chat.session.provider = string(used.get("model_id")), string(used.get("model_provider_id"))
        return chat


def _without_panels(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    full = {split(each.origin.source)[0] for each in documents if each.origin.source.endswith(_HISTORY)}
    sources = [split(each.origin.source) for each in documents]
    return [
        [each for each, (folder, name) in zip(documents, sources, strict=True) if name != _PANEL or folder not in full]
    ]


def _locations() -> dict[Path, tuple[str, ...]]:
    """The extension lives in VS Code or in any editor made from it."""
    if sys.platform == "darwin":
        editors = Path.home() / "Library/Application Support"
    else:
        editors = folder("APPDATA", "AppData/Roaming") if os.name == "nt" else folder("XDG_CONFIG_HOME", ".config")
    data = Path(os.environ.get("CLINE_DATA_DIR") or folder("CLINE_DIR", ".cline") / "data")
    tasks = [f"User/globalStorage/{extension}/tasks/*/{_HISTORY}" for extension in _EXTENSIONS]
    return {
        data: ("sessions/*/*.messages.json", f"tasks/*/{_HISTORY}"),
        editors: tuple(f"*/{each}" for each in tasks),
        Path.home() / ".vscode-server/data": tuple(tasks),
    }


FORMAT = Format(
    id=_Reader.format,
    label="Cline",
    variants={"roo-code": "Roo Code"},
    recognises=lambda record: is_row(record) or opens_history(record) or sdk.is_session(record),
    reader=_Reader,
    groups=_without_panels,
    signs=("api_req_started",),
    layout=Layout(
        marks=(_HISTORY, _PANEL),
        unit=lambda folder, name: folder + _HISTORY if name in (_HISTORY, _PANEL) else None,
        sides=lambda folder, name: [folder + _METADATA, *([folder + _PANEL] if name == _HISTORY else [])],
        not_logs=("data/logs/cline.log",),  # it quotes each request that failed
    ),
    harness=HARNESS,
    locations=_locations,
)

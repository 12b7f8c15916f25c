"""opencode's sessions: from its database, an export, the storage folder of older versions or `run --format json`.

The last two have each part as a record of its own. A fork repeats its original's messages under new ids.
"""

import re
from collections.abc import Iterator
from functools import partial

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.opencode.harness import HARNESS
from loopscan.ingest.formats.opencode.messages import NOTICES, write_error, write_response, write_user
from loopscan.ingest.formats.opencode.store import STORE
from loopscan.ingest.formats.transcripts import Transcript, TranscriptReader
from loopscan.ingest.layout import Layout, above
from loopscan.ingest.locations import folder
from loopscan.model.events import Session
from loopscan.model.payloads import Json, count, dig, obj, objects, stamp_of, string


def _is_session(record: Json) -> bool:
    return string(record.get("id")).startswith("ses_") and "title" in record and "time" in record


def _is_export(record: Json) -> bool:
    first = next(iter(objects(record.get("messages"))), {}) if "info" in record else {}
    return _is_message(first) or (bool(first) and _is_session(obj(record["info"])))


def _is_message(record: Json) -> bool:
    return "parts" in record and "role" in obj(record.get("info"))


def _recognises(record: Json) -> bool:
    is_loose = "sessionID" in record and ("messageID" in record or "part" in record or "role" in record)
    return is_loose or _is_export(record) or _is_message(record) or _is_session(record)


class _LooseMessage:
    def __init__(self, document: Document, at: int) -> None:
        self.document, self.at = document, at
        self.info: Json = {}
        self.parts: dict[str, Json] = {}


class _Reader(TranscriptReader):
    format = "opencode"

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._infos: dict[str, Json] = {}
        self._loose: dict[str, dict[str, _LooseMessage]] = {}
        self._written: set[int] = set()
        """When each message was made, which its copy in a fork keeps."""

    def read(self, at: int, record: Json) -> None:
        if "info" in self.document.hints:
            self._write(at, self.document.hints["info"], record)
        elif _is_export(record):
            self.begin()
            for place, message in self.numbered(at, record["messages"]):
                self._write(place, obj(record["info"]), message)
        elif _is_message(record):
            self._write(at, {"id": record["info"].get("sessionID")}, record)
        elif _is_session(record):
            self._infos[record["id"]] = record
            self.context.links.add(f"{self.format} {record['id']}")
        elif "sessionID" in record:
            self._gather(at, record)
        else:
            self.unknown_block(at, record)

    def _gather(self, at: int, record: Json) -> None:
        self.document.noisy |= "part" in record
        session, part = string(record["sessionID"]), obj(record.get("part")) or record
        id = string(part.get("messageID") or record.get("id")) or f"{self.document.origin.source}:{at}"
        message = self._loose.setdefault(session, {}).setdefault(id, _LooseMessage(self.document, at))
        if "messageID" in part:
            message.parts[string(part.get("id")) or str(len(message.parts))] = part
            message.info.setdefault("time", {"created": record.get("timestamp")})
        else:
            message.document, message.at = self.document, at
            message.info = {"time": {"created": record.get("timestamp")}} | record

    def sessions(self) -> Iterator[Session]:
        loose, self._loose = self._loose, {}
        for id in sorted(loose, key=lambda id: _is_fork(self._infos.get(id, {}))):
            self.begin()
            for message in sorted(loose[id].values(), key=lambda each: _created(each.info)):
                self.document = message.document
                record = {"info": {"role": "assistant"} | message.info, "parts": list(message.parts.values())}
                self._write(message.at, self._infos.get(id, {"id": id}), record)
        return super().sessions()

    def _write(self, at: int, session: Json, message: Json) -> None:
        info = obj(message.get("info") or message.get("data") or message) | {"type": message.get("type")}
        if _is_fork(session) and _created(info) in self._written:
            return
        self._written.add(_created(info) or -1)
        chat = self._chat(session)
        if not chat.session.runs and _created(info):
            self.context.links.add(f"{self.format} {_created(info)}")
        parts, kind = objects(message.get("parts") or info.get("content")), string(info.get("role") or info["type"])
        if kind == "assistant":
            write_response(chat, at, info, parts, partial(self.unknown_block, at))
        elif kind in ("user", "synthetic", "compaction"):
            write_user(chat, at, info, parts)
        elif kind == "idle":
            if info.get("error"):
                write_error(chat, at, stamp_of(dig(info, "time", "created")), obj(info["error"]))
        elif kind not in NOTICES:
            for block in parts or [message]:
                self.unknown_block(at, block)

    def _chat(self, session: Json) -> Transcript:
        chat = self.transcript(string(session.get("id")), bool(session.get("parentID")))
        chat.session.version, chat.builder.origin = string(session.get("version")), self.document.origin
        return chat


def _created(info: Json) -> int:
    time = dig(info, "time", "created")
    return int(time) if isinstance(time, int | float) and count(time / 1000) else 0


def _is_fork(session: Json) -> bool:
    return re.search(r"\(fork #\d{1,9}\)$", string(session.get("title"))[-20:]) is not None


def _forks_last(documents: list[Document], context: Context) -> list[list[Document]]:
    return [sorted(documents, key=lambda each: _is_fork(obj(each.hints.get("info") or each.proof.get("info"))))]


def _storage_of(folder: str, name: str) -> str | None:
    """A part's path names its message and not its session, so the whole folder is read together."""
    return above(above(folder)) + "message/" if name.startswith(("ses_", "msg_", "prt_")) else None


FORMAT = Format(
    id=_Reader.format,
    label="opencode",
    recognises=_recognises,
    begins=_is_export,
    begins_mark=b'"messages"',
    reader=_Reader,
    groups=_forks_last,
    layout=Layout(marks=("/msg_", "/ses_"), unit=_storage_of),
    store=STORE,
    harness=HARNESS,
    locations=lambda: {
        folder("XDG_DATA_HOME", ".local/share") / "opencode": (
            "opencode*.db",
            *(f"storage/{kind}" for kind in ("session", "message", "part")),
        )
    },
)

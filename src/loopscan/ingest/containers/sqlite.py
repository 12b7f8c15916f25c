"""SQLite stores as one document a session: OpenClaw's agent database and the Agents SDK's SQLiteSession.

OpenClaw keeps credentials in the same file, so the connection may read only the tables named here.
"""

import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import zstandard

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import Blob, unpack_value
from loopscan.ingest.document import Document, Records
from loopscan.model.events import Origin
from loopscan.model.payloads import Json, obj, parsed, string
from loopscan.model.problems import Problem

_OPENCLAW_TABLES = {
    "transcript_events",
    "session_windows",
    "session_nodes",
    "trajectory_runtime_events",
    "session_transcript_archives",
    "session_transcript_cold_archives",
}
_AGENTS_COLUMNS = {"id", "session_id", "message_data"}
_LARGEST_PACKED_EVENT = 4 << 20


def read_store(blob: Blob, problems: list[Problem]) -> list[Document]:
    try:
        return list(_Store(blob, problems).documents())
    except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes
        raise Unreadable("unreadable SQLite database (its schema is damaged)") from None


def _connect(blob: Blob) -> sqlite3.Connection:
    if blob.on_disk:
        # In WAL mode even a read-only connection creates files. With no -wal nobody is writing, so skip the locks.
        idle = blob.data[18:19] == b"\2" and not os.path.exists(os.path.realpath(blob.source) + "-wal")
        uri = Path(blob.source).absolute().as_uri() + ("?immutable=1" if idle else "?mode=ro")
        return sqlite3.connect(uri, uri=True, isolation_level=None)
    connection = sqlite3.connect(":memory:", isolation_level=None)
    # Bytes 18 and 19 ask for a write-ahead log, which a database in memory cannot have.
    connection.deserialize(blob.data[:18] + b"\1\1" + blob.data[20:])
    return connection


class _Store:
    def __init__(self, blob: Blob, problems: list[Problem]) -> None:
        self._source, self._problems = blob.source, problems
        self._zstd = zstandard.ZstdDecompressor()
        self._db = _connect(blob)
        self._db.text_factory = partial(str, encoding="utf-8", errors="replace")
        self._db.execute("BEGIN")  # one snapshot, while the gateway writes on
        tables = self._db.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'")
        columns = {
            name: {row[0] for row in self._db.execute("SELECT name FROM pragma_table_info(?)", (name,))}
            for (name,) in tables.fetchall()
        }
        self._columns = {
            name: found
            for name, found in columns.items()
            if name in _OPENCLAW_TABLES or (found >= _AGENTS_COLUMNS and re.fullmatch(r"\w+", name))
        }
        self._db.set_authorizer(self._authorize)

    def _authorize(self, action: int, table: str | None, *_: str | None) -> int:
        refused = action == sqlite3.SQLITE_READ and table not in self._columns
        return sqlite3.SQLITE_DENY if refused else sqlite3.SQLITE_OK

    def documents(self) -> Iterator[Document]:
        for table in self._columns.keys() - _OPENCLAW_TABLES:
            yield from self._item_lists(table)
        hints = self._hints()
        for document in (*self._transcripts(), *self._archives()):
            document.hints |= hints.get(document.hints["session_id"], {})
            yield document

    def _select(self, table: str, columns: str, rest: str = "", *values: Any) -> Iterator[Any]:
        """Columns that this schema version lacks read as null."""
        if table not in self._columns:
            return iter(())
        wanted = ", ".join(name if name in self._columns[table] else "NULL" for name in columns.split())
        return self._db.execute(f'SELECT {wanted} FROM "{table}" {rest}', values)

    def _document(self, session: Any, origin: Origin, records: Any, size: int) -> Document:
        document = Document(origin, records, size, self._problems)
        document.hints = {"session_id": str(session)}
        return document

    def _item_lists(self, table: str) -> Iterator[Document]:
        sessions: dict[Any, list[tuple[int, bytes]]] = {}
        for number, session, item in self._select(table, "id session_id message_data", "ORDER BY id"):
            sessions.setdefault(session, []).append((number, _as_bytes(item)))
        for session, rows in sessions.items():
            yield self._document(session, Origin(self._source, "seq"), rows.copy, len(rows))

    def _transcripts(self) -> Iterator[Document]:
        for (session,) in list(self._select("transcript_events", "session_id", "GROUP BY session_id")):
            # The live rows outrank any archived copy of the session.
            yield self._document(session, Origin(self._source, "seq"), partial(self._events, session), 1 << 62)

    def _events(self, session: Any) -> Records:
        rest = "WHERE session_id = ? ORDER BY seq"
        for seq, text, packed in self._select("transcript_events", "seq event_json event_zstd", rest, session):
            try:
                yield seq, _as_bytes(text) if packed is None else self._unpacked(_as_bytes(packed))
            except Unreadable:
                yield seq, b"damaged"

    def _unpacked(self, event: bytes) -> bytes:
        """Python's own zstd sets up anew for each value, which takes three times as long as unpacking an event."""
        with suppress(zstandard.ZstdError):
            if 0 < zstandard.frame_content_size(event) <= _LARGEST_PACKED_EVENT:
                return self._zstd.decompress(event, allow_extra_data=False)
        return unpack_value(event)

    def _archives(self) -> Iterator[Document]:
        for table in "session_transcript_archives", "session_transcript_cold_archives":
            for session, name, packed in self._select(table, "session_id archive_name archive_blob"):
                if packed is not None:  # else it is a file in cold/, which is found like any other
                    origin = Origin(f"{self._source}!{name or session}")
                    yield self._document(session, origin, partial(self._lines, origin, packed), len(packed))

    def _lines(self, origin: Origin, packed: Any) -> Records:
        try:
            return enumerate(unpack_value(_as_bytes(packed)).split(b"\n"), 1)
        except Unreadable as error:
            self._problems.append(Problem(origin.source, None, str(error)))
            return ()

    def _hints(self) -> dict[str, Json]:
        hints: dict[str, Json] = {}
        for session, key in self._select("session_windows", "session_id session_key"):
            hints[session] = {"key": key}
        for key, session, entry in self._select("session_nodes", "session_key current_session_id entry_json"):
            hints[session] = {"key": key, "entry": obj(parsed(entry))}
        wanted = "WHERE event_json LIKE '%\"trace.metadata\"%' OR event_json LIKE '%\"context.compiled\"%'"
        for session, event in self._select("trajectory_runtime_events", "session_id event_json", wanted):
            hints.setdefault(session, {}).setdefault("trajectory", []).append(obj(parsed(event)))
        return hints


def _as_bytes(value: Any) -> bytes:
    return value if isinstance(value, bytes) else string(value).encode()

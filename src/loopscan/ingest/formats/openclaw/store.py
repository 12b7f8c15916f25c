"""OpenClaw's agent database: live transcripts as rows, and archived ones as packed files."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import as_bytes, unpack_value
from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Store
from loopscan.ingest.formats.openclaw.side_files import RUN_DESCRIPTIONS
from loopscan.model.payloads import Json, obj, parsed
from loopscan.model.problems import Problem

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

_ARCHIVES = "session_transcript_archives", "session_transcript_cold_archives"
_TRANSCRIPTS = {"transcript_events", *_ARCHIVES}
_TABLES = {*_TRANSCRIPTS, "session_windows", "session_nodes", "trajectory_runtime_events"}


def _documents(database: Database) -> Iterator[Document]:
    hints = _hints(database)
    for document in (*_transcripts(database), *_archives(database)):
        document.hints |= hints.get(document.hints["session_id"], {})
        yield document


def _transcripts(database: Database) -> Iterator[Document]:
    for (session,) in list(database.select("transcript_events", "session_id", "GROUP BY session_id")):
        # The live rows outrank any archived copy of the session.
        document = database.document(session, partial(_events, database, session), 1 << 62)
        document.stored = partial(_rows, database, session)
        yield document


def _rows(database: Database, session: Any) -> Iterator[Any]:
    return database.select(
        "transcript_events", "seq event_json event_zstd", "WHERE session_id = ? ORDER BY seq", session
    )


def _events(database: Database, session: Any) -> Records:
    for seq, text, packed in _rows(database, session):
        try:
            yield seq, as_bytes(text) if packed is None else unpack_value(as_bytes(packed))
        except Unreadable:
            yield seq, b"damaged"


def _archives(database: Database) -> Iterator[Document]:
    for table in _ARCHIVES:
        for session, name, packed in database.select(table, "session_id archive_name archive_blob"):
            if packed is not None:  # else it is a file in cold/, which is found like any other
                member = str(name or session)
                yield database.document(session, partial(_lines, database, member, packed), len(packed), member)


def _lines(database: Database, member: str, packed: Any) -> Records:
    try:
        return enumerate(unpack_value(as_bytes(packed)).split(b"\n"), 1)
    except Unreadable as error:
        database.problems.append(Problem(f"{database.source}!{member}", None, str(error)))
        return ()


def _hints(database: Database) -> dict[str, Json]:
    hints: dict[str, Json] = {}
    for session, key in database.select("session_windows", "session_id session_key"):
        hints[session] = {"key": key}
    for key, session, entry in database.select("session_nodes", "session_key current_session_id entry_json"):
        hints[session] = {"key": key, "entry": obj(parsed(entry))}
    wanted = "WHERE " + " OR ".join(f"event_json LIKE '%\"{kind}\"%'" for kind in RUN_DESCRIPTIONS)
    for session, event in database.select("trajectory_runtime_events", "session_id event_json", wanted):
        hints.setdefault(session, {}).setdefault("trajectory", []).append(obj(parsed(event)))
    return hints


def _last_row(database: Database, session: str) -> object:
    rest = "WHERE session_id = ? ORDER BY seq DESC LIMIT 1"
    return list(database.select("transcript_events", "seq created_at", rest, session))


STORE = Store(
    tables=lambda columns: _TABLES if columns.keys() & _TRANSCRIPTS else (), documents=_documents, mark=_last_row
)

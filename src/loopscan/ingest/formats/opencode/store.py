"""opencode's database. Its `event` table repeats each call at every change of state, and others hold credentials."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from loopscan.ingest.containers.blobs import as_bytes
from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Store
from loopscan.model.payloads import canonical

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

_SESSION_TABLES = ("session", "session_v2")


def _tables(columns: Mapping[str, frozenset[str]]) -> list[str]:
    is_first = columns.get("part", frozenset()) >= {"message_id", "session_id", "data"}
    is_second = columns.get("session_message", frozenset()) >= {"session_id", "type", "data"}
    return [*_SESSION_TABLES, "message", "part", "session_message"] if is_first or is_second else []


def _documents(database: Database) -> Iterator[Document]:
    sessions = {
        id: {"id": id, "parentID": parent, "version": version, "title": title}
        for table in _SESSION_TABLES
        for id, parent, version, title in database.select(table, "id parent_id version title")
    }
    for table, records in ("message", _first_messages), ("session_message", _second_messages):
        for (id,) in list(database.select(table, "session_id", "GROUP BY session_id")):
            document = database.document(id, partial(records, database, id))
            document.hints["info"] = sessions.get(id, {"id": id})
            yield document


def _first_messages(database: Database, session: Any) -> Records:
    parts: dict[Any, list[bytes]] = {}
    for message, data in database.select("part", "message_id data", "WHERE session_id = ? ORDER BY id", session):
        parts.setdefault(message, []).append(as_bytes(data))
    rows = database.select("message", "id data", "WHERE session_id = ? ORDER BY time_created, id", session)
    for number, (id, data) in enumerate(rows, 1):
        yield number, b'{"info":%s,"parts":[%s]}' % (as_bytes(data), b",".join(parts.get(id, ())))


def _second_messages(database: Database, session: Any) -> Records:
    order = "seq" if "seq" in database.columns["session_message"] else "time_created"
    rows = database.select("session_message", "type data", f"WHERE session_id = ? ORDER BY {order}, id", session)
    for number, (kind, data) in enumerate(rows, 1):
        yield number, b'{"type":%s,"data":%s}' % (canonical(str(kind)), as_bytes(data))


def _last_changes(database: Database, session: str) -> object:
    """Rows change in place, as when a call gets its result."""
    tables = [table for table in ("message", "part", "session_message") if table in database.columns]
    if not all("time_updated" in database.columns[table] for table in tables):
        return None
    rest = "WHERE session_id = ? ORDER BY time_updated DESC, id DESC LIMIT 1"
    return [list(database.select(table, "id time_updated", rest, session)) for table in tables]


STORE = Store(tables=_tables, documents=_documents, mark=_last_changes)

"""The OpenAI Agents SDK's SQLiteSession: one item a row, in a table that the user may name."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from loopscan.ingest.containers.blobs import as_bytes
from loopscan.ingest.document import Document
from loopscan.ingest.format import Store

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database


def _tables(columns: Mapping[str, frozenset[str]]) -> list[str]:
    return [table for table, names in columns.items() if names >= {"id", "session_id", "message_data"}]


def _documents(database: Database) -> Iterator[Document]:
    for table in _tables(database.columns):
        sessions: dict[Any, list[tuple[int, bytes]]] = {}
        for number, session, item in database.select(table, "id session_id message_data", "ORDER BY id"):
            sessions.setdefault(session, []).append((number, as_bytes(item)))
        for session, rows in sessions.items():
            yield database.document(session, rows.copy, len(rows))


STORE = Store(tables=_tables, documents=_documents)

"""Hermes Agent's database, with each session as `hermes sessions export` writes it."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from loopscan.ingest.document import Document, Records
from loopscan.ingest.format import Store
from loopscan.ingest.formats.transcripts import last_message_row
from loopscan.model.payloads import Json, canonical, count

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database

_SESSION = """id source model model_config parent_session_id started_at end_reason billing_provider input_tokens
output_tokens cache_read_tokens cache_write_tokens estimated_cost_usd actual_cost_usd"""
_MESSAGE = "role content tool_call_id tool_calls timestamp finish_reason reasoning"


def _tables(columns: Mapping[str, frozenset[str]]) -> tuple[str, ...]:
    has_messages = columns.get("messages", frozenset()) >= {"id", "session_id", "tool_calls", "tool_call_id"}
    return ("sessions", "messages") if has_messages and "end_reason" in columns.get("sessions", ()) else ()


def _documents(database: Database) -> Iterator[Document]:
    for row in list(database.select("sessions", _SESSION)):
        document = database.document(row[0], partial(_messages, database, row[0]))
        document.hints["session"] = _fields(_SESSION, row)
        yield document


def _messages(database: Database, session: Any) -> Records:
    for id, *row in database.select("messages", f"id {_MESSAGE}", "WHERE session_id = ? ORDER BY id", session):
        yield count(id), canonical(_fields(_MESSAGE, row))


def _fields(names: str, row: Any) -> Json:
    return {name: value for name, value in zip(names.split(), row, strict=True) if not isinstance(value, bytes | None)}


STORE = Store(tables=_tables, documents=_documents, mark=last_message_row)

"""SQLite databases, opened so that nothing is written.

Harnesses keep credentials in the same file as transcripts, so a format may read only the tables that it names.
"""

import os
import sqlite3
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any
from urllib.parse import quote

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.document import Document, Records
from loopscan.model.events import Origin
from loopscan.model.problems import Problem


class Database:
    def __init__(self, blob: Blob, problems: list[Problem]) -> None:
        self.source, self.problems = blob.source, problems
        self._allowed: set[str] = set()
        self._db = _connect(blob)
        self._db.text_factory = partial(str, encoding="utf-8", errors="replace")
        try:
            self._db.execute("BEGIN")  # one snapshot, while the harness writes on
            tables = self._db.execute(
                "SELECT name FROM sqlite_master WHERE type = 'table' AND sql NOT LIKE '%VIRTUAL%'"
            ).fetchall()
        except UnicodeDecodeError:  # SQLite's own message quotes the damaged bytes
            raise Unreadable("unreadable SQLite database (its schema is damaged)") from None
        self.columns = {
            name: frozenset(row[0] for row in self._db.execute("SELECT name FROM pragma_table_info(?)", (name,)))
            for (name,) in tables
        }
        """Of each table."""
        self._db.set_authorizer(partial(_authorize, self._allowed))

    def allow(self, tables: Collection[str]) -> None:
        self._allowed.update(tables)

    def select(self, table: str, columns: str, rest: str = "", *values: Any) -> Iterator[Any]:
        """`columns` has spaces between names. One that this schema version lacks is null; a missing table is empty."""
        if table not in self.columns:
            return iter(())
        wanted = ", ".join(_quoted(name) if name in self.columns[table] else "NULL" for name in columns.split())
        return self._db.execute(f"SELECT {wanted} FROM {_quoted(table)} {rest}", values)

    def document(self, session: Any, records: Callable[[], Records], size: int = 0, member: str = "") -> Document:
        """One session, whose records are numbered rows, or the lines of a file that is stored under `member`."""
        origin = Origin(f"{self.source}!{member}") if member else Origin(self.source, "seq")
        document = Document(origin, records, size, self.problems)
        document.hints = {"session_id": str(session)}
        return document


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _authorize(allowed: set[str], action: int, table: str | None, *_: str | None) -> int:
    return sqlite3.SQLITE_DENY if action == sqlite3.SQLITE_READ and table not in allowed else sqlite3.SQLITE_OK


def _connect(blob: Blob) -> sqlite3.Connection:
    if blob.location:
        # In WAL mode even a read-only connection creates files. With no -wal nobody is writing, so skip the locks.
        idle = blob.data[18:19] == b"\2" and not os.path.exists(os.path.realpath(blob.location) + "-wal")
        # `Path.as_uri` would make a host of the server in a UNC path, which SQLite refuses.
        path = quote(os.fsencode(blob.location.replace(os.sep, "/")), safe="/:")
        uri = f"file://{'' if path.startswith('/') else '/'}{path}?{'immutable=1' if idle else 'mode=ro'}"
        return sqlite3.connect(uri, uri=True, isolation_level=None)
    connection = sqlite3.connect(":memory:", isolation_level=None)
    # Bytes 18 and 19 ask for a write-ahead log, which a database in memory cannot have.
    connection.deserialize(blob.data[:18] + b"\1\1" + blob.data[20:])
    return connection

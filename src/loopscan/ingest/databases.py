"""The sessions in a SQLite database, whichever format's store it is."""

from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.sqlite import Database
from loopscan.ingest.joined import Log
from loopscan.ingest.registry import formats
from loopscan.model.problems import Problem


class StoredSessions:
    """Listed once, and then read in any number of pieces."""

    def __init__(self, blob: Blob, problems: list[Problem]) -> None:
        self._database = database = Database(blob, problems)
        self._logs: dict[str, list[Log]] = {}
        for format in formats():
            if (store := format.store) and (tables := store.tables(database.columns)):
                database.allow(tables)
                for document in store.documents(database):
                    self._logs.setdefault(document.hints["session_id"], []).append((format, document))

    @property
    def ids(self) -> list[str]:
        return list(self._logs)

    def mark_of(self, session: str) -> object:
        """None if only reading the session can tell whether it has grown."""
        store = self._logs[session][0][0].store if session in self._logs else None
        return store.mark(self._database, session) if store and store.mark else None

    def logs_of(self, session: str, problems: list[Problem]) -> list[Log]:
        """What goes wrong in reading them is added to `problems`."""
        self._database.problems = problems
        logs = self._logs.get(session, [])
        for _, document in logs:
            document.problems = problems
        return logs

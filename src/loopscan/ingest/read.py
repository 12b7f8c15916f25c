"""Reads one unit: load, unpack, find the logs, and feed them to their readers."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import orjson
from msgspec import msgpack
from xxhash import xxh3_128

from loopscan.errors import LoopscanError, NotALog, Unreadable
from loopscan.ingest.containers.blobs import SQLITE_MAGIC, Blob, Unpacker, is_packed
from loopscan.ingest.context import Context
from loopscan.ingest.discover import BY_NAME, is_never_a_log, side_files
from loopscan.ingest.document import Document
from loopscan.ingest.files import Expected, File, Rows, Unit, load
from loopscan.ingest.format import Format, Reader
from loopscan.ingest.joined import Log
from loopscan.ingest.opening import WHERE_FORMATS_ARE_LISTED, logs_in_text
from loopscan.ingest.plausibility import check_reading
from loopscan.ingest.registry import harness_of, label_of, rank_of
from loopscan.model.events import Session
from loopscan.model.harness import UNKNOWN
from loopscan.model.payloads import storable
from loopscan.model.problems import FileCounts, PassedOver, Problem

if TYPE_CHECKING:
    from loopscan.ingest.databases import StoredSessions

_SMALLEST_PAGE = 512
_HASHED_AT_ONCE = 1 << 22

Shared = dict[object, Any]
"""What units that are read in a row need open or parse only once: a database, an index."""


class UnitReader:
    """After `open`, `sessions` reads lazily; the problems, counts and links are complete once it is exhausted."""

    __slots__ = ("_context", "_digest", "_unit", "files", "last_reader", "links", "logs", "may_recover", "problems")

    def __init__(self, unit: Unit, shared: Shared | None = None) -> None:
        self._unit = unit
        self._context = Context(unit.sides, shared)
        self._digest = xxh3_128() if unit.files[0].piece else None
        self.logs: list[Log] = []
        self.last_reader: Reader | None = None
        self.problems: list[Problem] = []
        self.may_recover = False
        """Whether a problem may be the moment's: a permission, a lock, a missing extra."""
        self.files = FileCounts()
        self.links = self._context.links

    @property
    def digest(self) -> bytes:
        """For pieces of a file: the same as long as their content is, whatever happens to the rest."""
        files = self._unit.files
        return self._digest.digest() if self._digest and not self.problems and all(f.piece for f in files) else b""

    def open(self) -> UnitReader:
        for file in self._unit.files:
            known, filed = len(self.problems), len(self.logs)
            try:
                self._open_file(file)
            except Exception as error:
                self._fail(file.path, error)
            if file.piece is None:
                self.files.read += len(self.logs) > filed
                self.files.failed += len(self.logs) == filed and len(self.problems) > known
        return self

    def sessions(self) -> Iterator[Session]:
        kept: dict[tuple[str, str], Format] = {}
        logs, self.logs = self.logs, []
        for format, session in self._read_all(logs, may_untangle=True):
            # A harness may store one run in two formats.
            if kept.setdefault((format.label, session.id), format) is format:
                yield session
        if self._unit.named and not (kept or self.problems):
            self.problems.append(Problem(self._unit.files[0].path, None, "the file holds no conversation"))

    def _read_all(self, logs: list[Log], may_untangle: bool) -> Iterator[tuple[Format, Session]]:
        by_format: dict[Format, list[Document]] = {}
        for format, document in logs:
            by_format.setdefault(format, []).append(document)
        logs.clear()
        for format in sorted(by_format, key=rank_of) if len(by_format) > 1 else list(by_format):
            documents = by_format.pop(format)
            try:
                for document in documents:
                    document.proof = document.proof or next(document.head(), {})
                for group in format.groups(documents, self._context):
                    yield from self._read_group(format, group, may_untangle)
            except Exception as error:
                self._fail(documents[0].origin.source, error)

    def _read_group(
        self, format: Format, group: list[Document], may_untangle: bool
    ) -> Iterator[tuple[Format, Session]]:
        known, sessions = len(self.problems), []
        try:
            reader = self.last_reader = format.reader(self._context)
            for document in group:
                reader.feed(document)
            for session in reader.sessions():
                sessions.append(labelled(session))
                for origin, at, cause in session.unread:
                    next((each for each in group if each.origin == origin), group[0]).unread(at, cause)
            if len(self.problems) == known:
                check_reading(group, sessions, format.signs)
        except Exception as error:
            self._fail(group[0].origin.source, error)
        if may_untangle and any(document.refused for document in group):
            from loopscan.ingest.untangle import read_differently

            first_reading = self.problems[known:]
            del self.problems[known:]
            if logs := read_differently(format, group):
                self.last_reader = None
                sessions.clear()
                yield from self._read_all(logs, may_untangle=False)
            else:
                self.problems[known:] = first_reading
        for session in sessions:
            yield format, session

    def _fail(self, source: str, error: Exception) -> None:
        self.problems.append(Problem(source, None, describe(error)))
        self.may_recover |= not isinstance(error, NotALog)

    def _pass_over(self, source: str, reason: str) -> None:
        self.files.passed_over += 1
        self.files.passed_over_files.append(PassedOver(storable(source), reason))

    def _open_file(self, file: File) -> None:
        if isinstance(file.piece, Rows):
            self._add_stored(stored_sessions(file, self._context.parsed, []), file.piece.session)
            return
        blob = load(file, self._unit.piped)
        if self._digest:
            self._digest.update(b"%d" % blob.first_line)
            for start in range(0, len(blob.data), _HASHED_AT_ONCE):
                self._digest.update(blob.data[start : start + _HASHED_AT_ONCE])
        if is_packed(blob.data):
            self._open_packed(blob)
        else:
            self._open_plain(blob, "no log" if file in self._unit.sides else self._unit.expected)

    def _open_packed(self, outer: Blob) -> None:
        members: list[Blob] = []
        for blob in Unpacker().unpack(outer):
            if not isinstance(blob, Blob):
                self._fail(*blob)
            elif blob.source == outer.source:
                self._open_plain(blob, self._unit.expected)
            else:
                members.append(blob)
                self._context.members[blob.source] = blob.data
        sides = {side for blob in members for side in side_files(blob.source)}
        for blob in members:
            try:
                if not is_never_a_log(blob.source):
                    self._open_plain(blob, "no log" if blob.source in sides else "anything")
                elif blob.source not in sides:
                    self._pass_over(blob.source, BY_NAME)
            except Exception as error:
                self._fail(blob.source, error)

    def _open_plain(self, blob: Blob, expected: Expected) -> None:
        if blob.data[:16] == SQLITE_MAGIC:
            self._open_database(blob, expected)
            return
        logs = logs_in_text(blob, expected, self.problems)
        if not logs:
            if expected != "no log":  # a side file is read along with its log
                self._pass_over(blob.source, "no agent log")
        elif logs[0][0].only_named and expected != "a log" and not self._unit.share:
            self._pass_over(blob.source, f"{logs[0][0].label}, which is read only if it is named")
        else:
            self.logs += logs

    def _open_database(self, blob: Blob, expected: Expected) -> None:
        from loopscan.ingest.databases import StoredSessions

        if self._context.members.get(blob.source + "-wal"):
            self._fail(blob.source, Unreadable("its newest rows are in the -wal file beside it; unpack both first"))
        stored = StoredSessions(blob, self.problems)
        for session in stored.ids:
            self._add_stored(stored, session)
        if not stored.ids and len(blob.data) % _SMALLEST_PAGE:
            raise NotALog("unreadable SQLite database (it is cut off or damaged)")
        if not stored.ids and expected == "a log":
            raise NotALog(f"this is a SQLite database with no transcripts. {WHERE_FORMATS_ARE_LISTED}")
        if not stored.ids:
            self._pass_over(blob.source, "no agent log")

    def _add_stored(self, stored: StoredSessions, session: str) -> None:
        for format, document in stored.logs_of(session, self.problems):
            if self._digest:
                if document.stored is None:
                    document = document.part(list(document.records()))
                self._digest.update(orjson.dumps(document.hints, default=repr, option=orjson.OPT_NON_STR_KEYS))
                self._digest.update(msgpack.encode(list((document.stored or document.records)())))
            self.logs.append((format, document))


def stored_sessions(file: File, shared: Shared, problems: list[Problem]) -> StoredSessions:
    from loopscan.ingest.databases import StoredSessions

    location, stored = shared.get(StoredSessions, ("", None))
    if stored is None or location != file.location:
        stored = StoredSessions(load(file), problems)
        shared[StoredSessions] = file.location, stored
    assert isinstance(stored, StoredSessions)
    return stored


def labelled(session: Session) -> Session:
    session.label = session.label or label_of(session.format)
    if session.harness is UNKNOWN:
        session.harness = harness_of(session.format)
    return session


def describe(error: BaseException) -> str:
    if isinstance(error, OSError | LoopscanError):
        return getattr(error, "strerror", None) or str(error)
    if type(error).__module__ == "sqlite3":
        return f"unreadable SQLite database ({error})"
    if isinstance(error, MemoryError | RecursionError):
        return "too large or too deeply nested to read"
    # The error's own text could quote the log.
    return f"loopscan failed on this input ({type(error).__name__}); please report it as a bug"

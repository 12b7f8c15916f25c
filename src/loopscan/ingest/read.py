"""Reads one unit: unpack, find the container, recognise the dialect, build the sessions."""

import re
from collections import deque
from collections.abc import Iterator

from loopscan.errors import LoopscanError, Unreadable
from loopscan.ingest.containers.blobs import SQLITE_MAGIC, Blob, Data, Unpacker, is_packed, load
from loopscan.ingest.containers.text import as_utf8, read_plain, read_structured, with_line_feeds
from loopscan.ingest.context import Context
from loopscan.ingest.discover import Unit
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.registry import formats, harness_of, label_of
from loopscan.model.events import Session
from loopscan.model.harness import UNKNOWN
from loopscan.model.payloads import storable
from loopscan.model.problems import FileCounts, PassedOver, Problem

_LOOKS_LIKE_A_LOG = re.compile(
    rb'"(?:role|tool_calls|call_id|parentId|parentUuid|resourceSpans|step_id|previous_response_id)"\s?:'
    rb'|"(?:object|type)":\s?"(?:response|chat\.completion|session)"|^(?:http_)?interactions:'
)


class UnitReader:
    """After `open`, `sessions` reads lazily; the problems, counts and links are complete once it is exhausted."""

    __slots__ = ("_context", "_documents", "_unit", "files", "links", "problems")

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._context = Context(unit.sides)
        self._documents: dict[tuple[int, Format], list[Document]] = {}
        self.problems: list[Problem] = []
        self.files = FileCounts()
        self.links = self._context.links

    def open(self) -> "UnitReader":
        deque(self.opening(), maxlen=0)
        return self

    def opening(self) -> Iterator[None]:
        """`open`, with a pause after each stage."""
        piped = self._unit.piped
        for file in self._unit.files:
            known, found = len(self.problems), False
            try:
                blob = Blob(file.path, piped) if piped is not None and not file.state else load(file.path, file.size)
                yield
                found = self._open_packed(blob) if is_packed(blob.data) else self._classify(blob, self._unit.named)
            except Exception as error:
                self._fail(file.path, error)
            if found:
                self.files.read += 1
            elif len(self.problems) > known:
                self.files.failed += 1
            else:
                self.files.passed_over += 1
                self.files.passed_over_files.append(PassedOver(storable(file.path), "no agent log"))
        yield

    def sessions(self) -> Iterator[Session]:
        reader_of: dict[str, int] = {}
        for rank, format in sorted(self._documents):
            documents = self._documents.pop((rank, format))
            try:
                for session in self._read(format, documents):
                    if reader_of.setdefault(session.id, rank) == rank:
                        yield session
            except Exception as error:
                self._fail(documents[0].origin.source, error)
        if self._unit.named and not (reader_of or self.problems):
            self.problems.append(Problem(self._unit.files[0].path, None, "the file holds no conversation"))

    def _read(self, format: Format, documents: list[Document]) -> Iterator[Session]:
        for group in format.groups(documents, self._context):
            reader = format.reader(self._context)
            for document in group:
                reader.feed(document)
            for session in reader.sessions():
                session.label = session.label or label_of(session.format)
                if session.harness is UNKNOWN:
                    session.harness = harness_of(session.format)
                for origin, at, cause in session.unread:
                    next((each for each in group if each.origin == origin), group[0]).unread(at, cause)
                yield session

    def _fail(self, source: str, error: Exception) -> None:
        self.problems.append(Problem(source, None, describe(error)))

    def _open_packed(self, outer: Blob) -> bool:
        found = False
        for blob in Unpacker().unpack(outer):
            if not isinstance(blob, Blob):
                self._fail(*blob)
                continue
            is_member = blob.source != outer.source
            if is_member:
                self._context.members[blob.source] = blob.data
            found |= self._classify(blob, self._unit.named and not is_member)
        return found

    def _classify(self, blob: Blob, must_be_log: bool) -> bool:
        """File the blob's documents under their dialects. False if it is no log."""
        if blob.data[:16] == SQLITE_MAGIC:
            return self._classify_store(blob, must_be_log)
        data, problems, known = with_line_feeds(as_utf8(blob.data)), self.problems, len(self.problems)
        document = None
        try:
            if b"\0" not in data[:512]:
                document = read_structured(blob.source, data, problems)
                if (document and self._file(document)) or self._file(read_plain(blob.source, data, problems)):
                    return True
            del problems[known:]
            if document and not any(True for _ in document.head()) and (must_be_log or _is_damaged_log(data)):
                for _ in document.values():  # reports why each record is unreadable
                    pass
                for problem in problems[known:]:
                    problem.fatal = True
            if must_be_log and len(problems) == known:
                raise Unreadable(_no_log(_appearance(data, document)))
        except Unreadable as error:
            if must_be_log or _is_damaged_log(data):
                self._fail(blob.source, error)
        return False

    def _classify_store(self, blob: Blob, must_be_log: bool) -> bool:
        from loopscan.ingest import moving_sdk_store
        from loopscan.ingest.containers.sqlite import Database

        try:
            database, filed = Database(blob, self.problems), []
            moving = {"chat": moving_sdk_store.STORE}
            for rank, format in enumerate(formats()):
                if (store := format.store or moving.get(format.id)) and (tables := store.tables(database.columns)):
                    database.allow(tables)
                    for document in store.documents(database):
                        document.proof = next(document.head(), {})
                        self._documents.setdefault((rank, format), []).append(document)
                        filed.append(True)
            if must_be_log and not any(filed):
                raise Unreadable(_no_log("a SQLite database with no transcripts"))
        except Exception as error:
            self._fail(blob.source, error)
            return False
        return any(filed)

    def _file(self, document: Document) -> bool:
        for record in document.head():
            for rank, format in enumerate(formats()):
                if format.recognises(record):
                    document.proof = record
                    self._documents.setdefault((rank, format), []).append(document)
                    return True
        return False


def describe(error: BaseException) -> str:
    if isinstance(error, OSError | LoopscanError):
        return getattr(error, "strerror", None) or str(error)
    if type(error).__module__ == "sqlite3":
        return f"unreadable SQLite database ({error})"
    if isinstance(error, MemoryError | RecursionError):
        return "too large or too deeply nested to read"
    # The error's own text could quote the log.
    return f"loopscan failed on this input ({type(error).__name__}); please report it as a bug"


def _is_damaged_log(data: Data) -> bool:
    start = data[:65536].lstrip()
    return start.startswith((b"{", b"[", b"interactions:")) and _LOOKS_LIKE_A_LOG.search(start) is not None


def _appearance(data: Data, document: Document | None) -> str:
    if not data[:512].strip():
        return "an empty file"
    if b"\0" in data[:512]:
        return "binary data"
    record = next(document.head(), None) if document else None
    if record is None:
        return "text with no JSON records"
    keys = [key for key in record if re.fullmatch(r"[A-Za-z_$]{1,24}", key)]
    return f"JSON with the keys {', '.join(keys[:4])}" if keys else "JSON of another kind"


def _no_log(seen: str) -> str:
    return f"this is {seen}, and loopscan reads {', '.join(dict.fromkeys(format.label for format in formats()))}"

"""A format: everything that loopscan knows of one kind of log, in one record."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from loopscan.ingest.document import Document
from loopscan.ingest.layout import Layout
from loopscan.model.events import Session
from loopscan.model.harness import UNKNOWN, Harness
from loopscan.model.payloads import Json

if TYPE_CHECKING:
    from loopscan.ingest.containers.sqlite import Database
    from loopscan.ingest.context import Context

Read = Callable[[list[Document], "Context"], Iterable[Session]]


class Reader(Protocol):
    """Is fed records, and adds their events to its sessions. It must account for each: see `Document.unread`."""

    def feed(self, document: Document) -> None:
        """The records of one source. If the format `appends`, they may be fed in any number of pieces."""

    def sessions(self) -> Iterable[Session]:
        """If the format `appends`, this may be asked between pieces, and gives the same objects as they grow."""


def all_together(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    return [documents]


@dataclass(frozen=True, eq=False, kw_only=True)
class Store:
    """How a format's sessions lie in a SQLite database."""

    tables: Callable[[Mapping[str, frozenset[str]]], Collection[str]]
    """Given each table's columns: the only tables that it may read, or none if the database is another program's."""
    documents: Callable[[Database], Iterable[Document]]
    """One for each session, holding all that the reader needs in its records and hints."""
    mark: Callable[[Database, str], object] | None = None
    """For a session's id: a value that is quick to get and changes as the session grows. It spares `watch` the rest."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Format:
    id: str
    label: str
    recognises: Callable[[Json], bool]
    """Whether a record proves that its document is in this format."""
    reader: Callable[[Context], Reader]
    groups: Callable[[list[Document], Context], Iterable[list[Document]]] = all_together
    """Divides a unit's documents among readers. Copies of one session must go to the same one."""
    begins: Callable[[Json], bool] | None = None
    """Whether a record is the first of a log, as a header or a whole run is. Logs joined in one file are cut there."""
    begins_mark: bytes = b""
    """Bytes that every such record holds and few others do. They spare parsing each record to find the cuts."""
    signs: tuple[str, ...] = ()
    """For a format without the usual roles and calls: words by which even a damaged log is known as one."""
    layout: Layout | None = None
    store: Store | None = None
    appends: bool = False
    """The harness only adds lines to a log, so a growing one can be followed without reading it again."""
    reports_foreign: bool = False
    """Its reader reports the turns of any other format that was joined to a log, so they need not be looked for."""
    explains: str = ""
    """For a server's log: the id of the format whose findings it gives the causes of."""
    only_named: bool = False
    """It repeats what other logs hold, as an export does, so it is read only if the user names the file."""
    variants: Mapping[str, str] = field(default_factory=dict)
    """Further ids that its sessions may carry, with their labels."""
    harness: Harness = UNKNOWN
    carries_any_harness: bool = False
    """Any program may stand behind such a log, so the messages of all harnesses are looked for in it."""
    locations: Callable[[], Mapping[Path, tuple[str, ...]]] = dict
    """Each folder that the harness uses on this machine, with globs for the logs in it and not its credentials."""
    is_general: bool = False
    """It also recognises some records of other formats, such as bare messages."""


class _AtOnce:
    def __init__(self, read: Read, context: Context) -> None:
        self._read, self._context = read, context
        self._documents: list[Document] = []

    def feed(self, document: Document) -> None:
        self._documents.append(document)

    def sessions(self) -> Iterable[Session]:
        return self._read(self._documents, self._context)


def at_once(read: Read) -> Callable[[Context], Reader]:
    """A reader for a format whose records mean nothing until all are in, such as spans in any order."""
    return partial(_AtOnce, read)

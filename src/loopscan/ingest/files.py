"""Files as they were found, the units in which they are read, and their bytes."""

import io
import os
from typing import Literal

from msgspec import Struct

from loopscan.errors import Unreadable
from loopscan.ingest import limits
from loopscan.ingest.containers.blobs import SQLITE_MAGIC, Blob
from loopscan.ingest.containers.remote import fetch, is_url
from loopscan.ingest.containers.window import Window, stream_of

_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
SETTLED_NS = 20_000_000
"""File times advance in ticks. A file written within the last tick could change again and look the same."""


class Span(Struct, frozen=True, gc=False, array_like=True, tag=True):
    """Whole logs in a file that holds many."""

    number: int
    start: int
    end: int
    first_line: int


class Rows(Struct, frozen=True, gc=False, array_like=True, tag=True):
    """One session in a database."""

    number: int
    session: str


Piece = Span | Rows


class File(Struct, frozen=True, gc=False):
    path: str
    """As the user gave it, which is how reports name it."""
    size: int
    state: int | str
    """With the size and `changed`, differs whenever the content may differ. Empty for a log that is in memory."""
    changed: int = 0
    """When, in nanoseconds."""
    base: str = ""
    """For a relative path: the working directory when it was found, with its separator."""
    piece: Piece | None = None
    """The only part of it that is meant."""

    @property
    def location(self) -> str:
        return self.base + self.path


class Unit(Struct, gc=False):
    """Files that must be read together, such as a transcript and its backups."""

    files: list[File]
    sides: list[File]
    """Files that only describe those, such as an index."""
    named: bool = False
    """The user named the file, so it is a problem if it is no log."""
    piped: bytes | None = None
    is_side: bool = False
    """It describes another file, so it is no problem if it only looks like a log."""
    share: int = 0
    """For a piece: about how many of its file's bytes it has."""
    known: bytes = b""
    """For a piece: the digest of the content for which there is a result already."""

    @property
    def size(self) -> int:
        files = self.files
        return self.share or (files[0].size if len(files) == 1 else sum([file.size for file in files]))

    @property
    def expected(self) -> Expected:
        return "a log" if self.named else "no log" if self.is_side else "anything"


Expected = Literal["a log", "no log", "anything"]


class Piped(Struct, frozen=True):
    """A log that is in memory."""

    name: str
    data: bytes


def local_file(path: str, stat: os.stat_result, base: str) -> File:
    return File(path, stat.st_size, stat.st_ino << 64 ^ stat.st_mtime_ns, stat.st_ctime_ns, base)


def is_database(file: File) -> bool:
    with open(file.location, "rb") as opened:
        return opened.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


def merge(units: list[Unit]) -> Unit:
    files = [file for unit in units for file in unit.files]
    return Unit(
        sorted(files, key=lambda file: (file.path, file.piece.number if file.piece else 0)),
        sorted({side for unit in units for side in unit.sides}, key=lambda side: side.path),
        piped=next((unit.piped for unit in units if unit.piped is not None), None),
        share=sum(unit.size for unit in units),
    )


def load(file: File, piped: bytes | None = None) -> Blob:
    if piped is not None and not file.state:
        return Blob(file.path, piped)
    if is_url(file.path):
        return Blob(file.path, fetch(file.path))
    location = file.location
    if isinstance(span := file.piece, Span):
        data = Window(open(location, "rb"), span.start, span.end - span.start)  # noqa: SIM115
        return Blob(file.path, data if len(data) > limits.DIVIDED_BYTES else data[:], first_line=span.first_line)
    if file.size > limits.DIVIDED_BYTES:
        opened = open(location, "rb")  # noqa: SIM115
        return Blob(file.path, Window(opened, 0, os.fstat(opened.fileno()).st_size), location)
    descriptor = os.open(location, _READ_BYTES)  # a file object would cost a small log two more system calls
    try:
        whole = os.read(descriptor, file.size + 1)
        if len(whole) != file.size:
            whole += io.FileIO(descriptor, closefd=False).readall()
        return Blob(file.path, whole, location)
    finally:
        os.close(descriptor)


def sha256_of(unit: Unit, file: File) -> str | None:
    """Of the whole file, up to the size that it had when it was found."""
    import hashlib

    try:
        stream = stream_of(load(File(file.path, file.size, file.state, base=file.base), unit.piped).data)
        digest, left = hashlib.sha256(), file.size
        while chunk := stream.read(min(left, 1 << 20)):
            digest.update(chunk)
            left -= len(chunk)
    except OSError, Unreadable:
        return None
    return digest.hexdigest()

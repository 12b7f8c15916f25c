"""Named bytes, and whatever is packed inside them."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from importlib import import_module
from typing import IO, Any

from msgspec import Struct

from loopscan.errors import Unreadable
from loopscan.ingest import limits
from loopscan.ingest.containers.window import Data, Window, stream_of

SQLITE_MAGIC = b"SQLite format 3\0"
_ZIP, _GZIP, _ZSTD = b"PK\x03\x04", b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_COMPRESSORS = {
    _GZIP: "gzip",
    _ZSTD: "compression.zstd",
    b"\xfd7zXZ\0": "lzma",
    b"BZh": "bz2",
}
_PACKERS = _ZIP, *_COMPRESSORS
_WITH_GZIP_HEADER = 16 + zlib.MAX_WBITS
_CHUNK = 1 << 20
_TAR_BLOCK, _TAR_TYPE = 512, 156

_module = cache(import_module)


class Blob(Struct, frozen=True, gc=False):
    source: str
    data: Data
    location: str = ""
    """Where it is on disk, if it is a whole file."""
    first_line: int = 1


def is_packed(data: Data) -> bool:
    head = data[:262]
    return head.startswith(_PACKERS) or head.endswith(b"ustar", 257)


class Spool:
    """Holds streams in memory at first, and then in one nameless temporary file."""

    def __init__(self) -> None:
        self._room = limits.IN_MEMORY_BYTES
        self._disk: tuple[IO[bytes], Window] | None = None

    def add(self, stream: IO[bytes], admit: Callable[[int], None] = lambda size: None) -> Data:
        chunks: list[bytes] = []
        size = 0
        while size <= self._room:
            if not (chunk := stream.read(_CHUNK)):
                self._room -= size
                return b"".join(chunks)
            admit(len(chunk))
            chunks.append(chunk)
            size += len(chunk)
        if self._disk is None:
            import tempfile

            file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
            self._disk = file, Window(file, 0, 0)
        file, whole = self._disk
        start = file.seek(0, 2)
        file.writelines(chunks)
        while chunk := stream.read(_CHUNK):
            admit(len(chunk))
            file.seek(0, 2)  # the stream may itself be read from this file
            size += file.write(chunk)
        file.flush()
        return whole.part(start, size)


class Unpacker:
    """Unpacks one input. The size limit covers all its layers and members together."""

    def __init__(self) -> None:
        self._unpacked, self._allowed = 0, limits.UNPACKED_AT_ANY_RATIO
        self._packed_read: Callable[[], int] = int
        self._spool = Spool()

    def unpack(self, blob: Blob, depth: int = 0) -> Iterator[Blob | tuple[str, Exception]]:
        """The plain files in a blob, and the members that failed with their errors."""
        if not is_packed(blob.data):
            yield blob
            return
        try:
            if depth == limits.PACKING_DEPTH:
                raise Unreadable(f"packed more than {limits.PACKING_DEPTH} layers deep")
            packed = stream_of(blob.data)
            if not depth:
                self._packed_read = packed.tell
            for name, opened in _members(blob.data, packed):
                source = f"{blob.source}!{name}" if name else blob.source
                try:
                    data = self._spool.add(opened(), self._admit)
                except Unreadable:
                    raise
                except Exception as error:  # each packer has error types of its own
                    yield source, Unreadable(f"cannot be unpacked ({error})")
                    continue
                yield from self.unpack(Blob(source, data), depth + 1)
        except Unreadable as error:
            yield blob.source, error
        except Exception as error:
            yield blob.source, Unreadable(f"damaged archive ({error})")

    def _admit(self, size: int) -> None:
        """The ratio is to what has been read so far, so that a large bomb is refused as early as a small one."""
        self._unpacked += size
        self._allowed = max(self._allowed, self._packed_read() * limits.UNPACK_RATIO)
        if self._unpacked > min(self._allowed, limits.UNPACKED_BYTES):
            raise Unreadable(f"unpacks to more than the limit for its size; stopped at {self._unpacked >> 20} MiB")


def as_bytes(value: Any) -> bytes:
    """A database value as a record."""
    return value if isinstance(value, bytes) else b"null" if value is None else str(value).encode()


def unpack_value(data: bytes) -> bytes:
    """A body or database value that may be compressed."""
    if data.startswith((_GZIP, _ZSTD)):  # a store or a capture has many, and a stream for each takes twice as long
        frame, error = _decompressor(data)
        with suppress(error):
            value: bytes = frame.decompress(data, limits.IN_MEMORY_BYTES)
            if frame.eof and not frame.unused_data and not is_packed(value):
                return value
    for blob in Unpacker().unpack(Blob("", data)):
        if not isinstance(blob, Blob):
            raise blob[1]
        return blob.data[:]
    return b""


def _decompressor(data: bytes) -> tuple[Any, type[Exception]]:
    """And the error that it raises."""
    if data.startswith(_GZIP):
        return zlib.decompressobj(_WITH_GZIP_HEADER), zlib.error
    zstd = _module(_COMPRESSORS[_ZSTD])
    return zstd.ZstdDecompressor(), zstd.ZstdError


def _members(data: Data, stream: IO[bytes]) -> Iterator[tuple[str, Callable[[], Any]]]:
    """Each member's name, and how to open it."""
    start = data[:6]
    if module := next((name for magic, name in _COMPRESSORS.items() if start.startswith(magic)), None):
        yield "", partial(_module(module).open, stream)
    elif start.startswith(_ZIP):
        with _module("zipfile").ZipFile(stream) as archive:
            yield from (
                (each.filename, partial(archive.open, each)) for each in archive.infolist() if not each.is_dir()
            )
    else:
        with _module("tarfile").open(fileobj=stream, mode="r:", ignore_zeros=True) as tar:
            end = 0
            for member in tar:
                if data[end + _TAR_TYPE : end + _TAR_TYPE + 1] != b"g":  # a header for all members, as git writes
                    _check_padding(data, end, member.offset)
                end = tar.offset
                if member.isfile():
                    yield member.name, partial(tar.extractfile, member)
            _check_padding(data, end, max(len(data), end + _TAR_BLOCK))


def _check_padding(tar: Data, start: int, end: int) -> None:
    """Only zeros stand between and after members. `tarfile` passes over a cut or damaged header in silence."""
    if end > len(tar) or any(tar[at : min(at + _CHUNK, end)].strip(b"\0") for at in range(start, end, _CHUNK)):
        raise Unreadable("the tar archive is cut off or damaged, so some of its files are missing")

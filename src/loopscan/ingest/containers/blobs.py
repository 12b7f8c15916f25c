"""The bytes of a file, URL or pipe, and of whatever is packed inside."""

import io
import mmap
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from typing import IO, Any

from msgspec import Struct

from loopscan.errors import Unreadable, missing_extra
from loopscan.ingest import limits
from loopscan.ingest.containers.mapping import mapped

Data = bytes | mmap.mmap

SQLITE_MAGIC = b"SQLite format 3\0"
_GZIP, _ZSTD, _ZIP, _XZ, _BZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04", b"\xfd7zXZ\0", b"BZh"
_PACKERS = _GZIP, _ZSTD, _ZIP, _XZ, _BZIP
_READ_BYTES = os.O_RDONLY | getattr(os, "O_BINARY", 0)
_CHUNK = 1 << 22


class Blob(Struct, frozen=True, gc=False):
    source: str
    data: Data
    on_disk: bool = False


def is_url(path: str) -> bool:
    return "://" in path


def filesystem(url: str) -> tuple[Any, str]:
    try:
        from fsspec.core import url_to_fs

        system, path = url_to_fs(url)
    except ImportError:
        raise missing_extra(f"Reading {url.partition('://')[0]}:// URLs", "remote") from None
    return system, path


def load(path: str, size: int) -> Blob:
    if is_url(path):
        system, inner = filesystem(path)
        with system.open(inner, "rb") as stream:
            return Blob(path, _spool(stream))
    file = os.open(path, _READ_BYTES)  # a file object would cost a small log two more system calls
    try:
        if size > limits.IN_MEMORY_BYTES and os.fstat(file).st_size:
            return Blob(path, mapped(file), True)
        data = os.read(file, size + 1)
        return Blob(path, data if len(data) == size else data + io.FileIO(file, closefd=False).readall(), True)
    finally:
        os.close(file)


def is_packed(data: Data) -> bool:
    return data[:6].startswith(_PACKERS) or data[257:262] == b"ustar"


class Unpacker:
    """Unpacks one input. The size limit covers all its layers and members together."""

    def __init__(self) -> None:
        self._unpacked, self._allowed = 0, limits.UNPACKED_AT_ANY_RATIO
        self._packed_read: Callable[[], int] = int

    def unpack(self, blob: Blob, depth: int = 0) -> Iterator[Blob | tuple[str, Exception]]:
        """The plain files in a blob, and the members that failed with their errors."""
        if not is_packed(blob.data):
            yield blob
            return
        try:
            if depth == limits.PACKING_DEPTH:
                raise Unreadable(f"packed more than {limits.PACKING_DEPTH} layers deep")
            packed = io.BytesIO(blob.data) if isinstance(blob.data, bytes) else _Seekable(blob.data)
            if not depth:
                self._packed_read = packed.tell
            for name, stream in _members(blob.data[:6], packed):
                source = f"{blob.source}!{name}" if name else blob.source
                try:
                    data = _spool(stream, self._admit)
                except Unreadable:
                    raise
                except Exception as error:  # each packer has error types of its own
                    yield source, Unreadable(f"damaged compressed data ({error})")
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
    for blob in Unpacker().unpack(Blob("", data)):
        if not isinstance(blob, Blob):
            raise blob[1]
        return blob.data[:]
    return b""


class _Seekable:
    """A mapping as the archive modules want a file; `mmap` has `seekable` only from Python 3.13."""

    def __init__(self, data: mmap.mmap) -> None:
        data.seek(0)
        self.read, self.seek, self.tell = data.read, data.seek, data.tell

    def seekable(self) -> bool:
        return True


def _members(start: bytes, stream: Any) -> Iterator[tuple[str, Any]]:
    import bz2
    import gzip
    import lzma
    import tarfile
    import zipfile

    if start.startswith(_GZIP):
        yield "", gzip.open(stream)  # noqa: SIM115
    elif start.startswith(_ZSTD):
        yield "", import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd").open(stream)
    elif start.startswith(_XZ):
        yield "", lzma.open(stream)  # noqa: SIM115
    elif start.startswith(_BZIP):
        yield "", bz2.open(stream)  # noqa: SIM115
    elif start.startswith(_ZIP):
        with zipfile.ZipFile(stream) as archive:
            yield from ((info.filename, archive.open(info)) for info in archive.infolist() if not info.is_dir())
    else:
        with tarfile.open(fileobj=stream, mode="r:") as tar:
            yield from ((member.name, tar.extractfile(member)) for member in tar if member.isfile())


def _spool(stream: IO[bytes], admit: Callable[[int], None] = lambda size: None) -> Data:
    """Read a stream whole. A large one goes to a nameless temporary file, so that it does not fill memory."""
    start = stream.read(_CHUNK)
    chunk = stream.read(_CHUNK)
    admit(len(start))
    if not chunk:
        return start
    import tempfile

    with tempfile.TemporaryFile() as spool:
        spool.write(start)
        while chunk:
            admit(spool.write(chunk))
            chunk = stream.read(_CHUNK)
        spool.flush()
        return mapped(spool.fileno())

"""Results of earlier audits, so that only what changed is read again.

There is one file for each set of paths and settings. It is replaced whole, so a kill or a second audit cannot tear it,
and entries for logs that are gone fall out by themselves.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, msgpack
from xxhash import xxh3_128_digest

from loopscan.errors import LoopscanError
from loopscan.ingest.files import SETTLED_NS, Rows, Unit
from loopscan.model.settings import Settings
from loopscan.scan.depth import Depth
from loopscan.scan.sealed import SealedFile
from loopscan.scan.shard import UnitResult

_UNUSED_SECONDS = 30 * 86400


class Entry(Struct, gc=False, array_like=True):
    stamp: bytes
    """Of the sizes and times of the unit's files. Empty if they were too new to be trusted."""
    depth: Depth
    result: UnitResult


def cache_folder() -> Path:
    if home := os.environ.get("XDG_CACHE_HOME"):
        return Path(home, "loopscan")
    from platformdirs import user_cache_path

    return user_cache_path("loopscan", appauthor=False)


def _key(unit: Unit) -> bytes:
    """A piece keeps its key while its file grows, or the write-ahead log beside it does."""
    text: str = unit.expected
    for file in unit.files:
        text += f"\0{file.path}"
        if piece := file.piece:
            text += f"\0{piece.session if isinstance(piece, Rows) else piece.start}"
    for side in unit.sides:
        text += "" if side.path.endswith("-wal") else repr(side)
    return xxh3_128_digest(text.encode(errors="surrogatepass"))


class Cache:
    def __init__(self, paths: list[str], settings: Settings) -> None:
        self._settled = time.time_ns() - SETTLED_NS
        name = xxh3_128_digest(msgpack.encode([os.fsencode(os.getcwd()), sorted(map(os.fsencode, paths)), settings]))
        self._file = SealedFile(cache_folder() / f"{name.hex()}.audit")
        self._old = self._file.read(dict[bytes, Entry]) or {}
        self._new: dict[bytes, Entry] = {}
        self._is_changed = False

    def get(self, unit: Unit, depth: Depth) -> tuple[Entry | None, bool]:
        """The unit's earlier result, and whether its files are as they were. If not, its digest may still match."""
        if not self._old or (entry := self._old.get(key := _key(unit))) is None or entry.depth < depth:
            return None, False
        is_current = entry.stamp == self._stamp(unit) != b""
        if is_current:
            self._new[key] = entry
        return entry, is_current

    def put(self, unit: Unit, result: UnitResult, depth: Depth) -> None:
        if depth is Depth.OUTLINES and not any(session.findings for session in result.sessions):
            depth = Depth.FINDINGS  # there is nothing to explain
        if unit.piped is None:
            self._new[_key(unit)] = Entry(self._stamp(unit), depth, result)
            self._is_changed = True

    def _stamp(self, unit: Unit) -> bytes:
        text = ""
        for file in unit.files + unit.sides:
            if file.changed >= self._settled:
                return b""
            text += f"{file.size} {file.state} {file.changed}\0"
        return xxh3_128_digest(text.encode(errors="surrogatepass"))

    def save(self) -> None:
        """Call it before any result is changed. A cache that cannot be written only costs time."""
        with suppress(OSError, LoopscanError):
            if not self._is_changed and len(self._new) == len(self._old):
                os.utime(self._file.path)
                return
            folder = self._file.path.parent
            folder.mkdir(0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
            self._file.write(self._new)
            for other in folder.glob("*.audit"):
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    other.unlink()

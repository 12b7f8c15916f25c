"""Results of earlier audits, so that only what changed is read again.

There is one file for each set of paths and settings. It is replaced whole, so a kill or a second audit cannot tear it,
and entries for logs that are gone fall out by themselves.
"""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import msgpack
from xxhash import xxh3_128_digest

from loopscan.ingest.discover import Unit
from loopscan.model.payloads import Buffer
from loopscan.model.settings import Settings

_UNUSED_SECONDS = 30 * 86400
_SETTLED_NS = 20_000_000
"""File times advance in ticks. A file written within the last tick could change again and look the same."""


_ENTRIES = msgpack.Decoder(list[tuple[bytes, memoryview]])
"""Each unit's key and result."""
_BRIEF = b"-"
"""Ends the key of a result whose findings lack their stories."""
_ARRAY_32 = b"\xdd"
"""Opens a MessagePack array. With its length known only at the end, entries can be packed as they come."""


def _folder() -> Path:
    if home := os.environ.get("XDG_CACHE_HOME"):
        return Path(home, "loopscan")
    from platformdirs import user_cache_path

    return user_cache_path("loopscan", appauthor=False)


def _code_state() -> list[tuple[str, int, int]]:
    """Changes with any new version of loopscan or its prices, released or not."""
    files = []
    for folder, _, names in os.walk(Path(__file__).parents[1]):
        files += [os.path.join(folder, name) for name in names if name.endswith((".py", ".json"))]
    return [(file, (stat := os.stat(file)).st_size, stat.st_mtime_ns) for file in sorted(files)]


def _key(unit: Unit) -> bytes:
    text = "named" if unit.named else ""
    for file in unit.files + unit.sides:
        text += f"\0{file.path}\0{file.size} {file.state} {file.changed}"
    return xxh3_128_digest(text.encode(errors="surrogatepass"))


class Cache:
    def __init__(self, paths: list[str], settings: Settings) -> None:
        self._opened = time.time_ns()
        name = xxh3_128_digest(msgpack.encode([os.fsencode(os.getcwd()), sorted(map(os.fsencode, paths)), settings]))
        self._file = _folder() / f"{name.hex()}.audit"
        self._version = repr(_code_state()).encode(errors="replace")
        self._old = self._load()
        """The stored entries that no unit has asked for yet."""
        self._entries, self._count, self._is_changed = bytearray(), 0, False
        self._pack = msgpack.Encoder().encode_into

    def hits(self, units: list[Unit], stories: bool) -> Iterator[tuple[int, memoryview]]:
        """The index and stored result of each unit that has not changed."""
        for index, unit in enumerate(units if self._old else ()):
            key = _key(unit)
            if not stories and key not in self._old:
                key += _BRIEF
            if (result := self._old.pop(key, None)) is not None:
                self._add(key, result)
                yield index, result

    def put(self, unit: Unit, result: bytes, is_whole: bool) -> None:
        for file in unit.files + unit.sides:
            if self._opened - file.changed <= _SETTLED_NS:
                return
        if unit.piped is None:
            self._is_changed = True
            self._add(_key(unit) + (b"" if is_whole else _BRIEF), result)

    def _add(self, key: bytes, result: Buffer) -> None:
        self._pack((key, result), self._entries, -1)
        self._count += 1

    def save(self) -> None:
        """A cache that cannot be written only costs time."""
        with suppress(OSError):
            if not (self._is_changed or self._old):
                os.utime(self._file)
                return
            folder = self._file.parent
            folder.mkdir(0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
            body = self._entries
            body[:0] = _ARRAY_32 + self._count.to_bytes(4)
            draft = self._file.with_suffix(f".{os.urandom(6).hex()}.audit")
            with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.writelines((self._checksum(body), body))
            draft.replace(self._file)
            for other in folder.glob("*.audit"):
                if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                    other.unlink()

    def _checksum(self, body: bytearray | memoryview) -> bytes:
        return xxh3_128_digest(xxh3_128_digest(body) + self._version)

    def _load(self) -> dict[bytes, memoryview]:
        with suppress(OSError, ValueError):
            data = memoryview(self._file.read_bytes())
            if data[:16] == self._checksum(data[16:]):
                return dict(_ENTRIES.decode(data[16:]))
        return {}

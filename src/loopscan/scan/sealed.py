"""A private file whose value is given back only if it is whole, and the code and inputs that made it are the same."""

import os
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import msgpack
from xxhash import xxh3_128_digest

from loopscan.model.payloads import Buffer
from loopscan.outputs import replacing


@cache
def code_state() -> list[tuple[str, int, int]]:
    """Changes with any new version of loopscan or its prices, released or not."""
    files = []
    for folder, _, names in os.walk(Path(__file__).parents[1]):
        files += [os.path.join(folder, name) for name in names if name.endswith((".py", ".json"))]
    return [(file, (stat := os.stat(file)).st_size, stat.st_mtime_ns) for file in sorted(files)]


class SealedFile:
    def __init__(self, path: Path, inputs: object = None) -> None:
        self.path = path
        self._version = xxh3_128_digest(msgpack.encode(inputs)) + repr(code_state()).encode(errors="replace")

    def read[T](self, type: type[T]) -> T | None:
        with suppress(OSError, ValueError):
            data = memoryview(self.path.read_bytes())
            if data[:16] == self._checksum(data[16:]):
                return msgpack.decode(data[16:], type=type)
        return None

    def write(self, value: object) -> None:
        body = msgpack.encode(value)
        with replacing(self.path) as draft, draft.open("wb") as file:
            draft.chmod(0o600)
            file.writelines((self._checksum(body), body))

    def _checksum(self, body: Buffer) -> bytes:
        return xxh3_128_digest(xxh3_128_digest(body) + self._version)

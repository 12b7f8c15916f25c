"""Keeps one result beside the cache, for work whose input is the same as last time."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from msgspec import msgpack
from xxhash import xxh3_128_digest, xxh3_128_hexdigest

from loopscan.errors import LoopscanError
from loopscan.outputs import replacing
from loopscan.scan.cache import cache_folder, code_state

T = TypeVar("T")


def remembered(paths: list[str], inputs: object, type: type[T], compute: Callable[[], T]) -> T:
    """`inputs` must hold all that `compute` depends on. Each set of paths keeps its last result."""
    name = xxh3_128_hexdigest(msgpack.encode([os.fsencode(each) for each in (os.getcwd(), *paths)]))
    file = cache_folder() / f"{name}.memo.audit"
    version = xxh3_128_digest(msgpack.encode(inputs)) + repr(code_state()).encode(errors="replace")
    with suppress(OSError, ValueError):
        data = file.read_bytes()
        if data[:16] == xxh3_128_digest(data[16:] + version):
            return msgpack.decode(data[16:], type=type)
    result = compute()
    body = msgpack.encode(result)
    with suppress(OSError, LoopscanError), replacing(file) as draft:
        draft.chmod(0o600)
        draft.write_bytes(xxh3_128_digest(body + version) + body)
    return result

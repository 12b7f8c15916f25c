"""Keeps one result beside the cache, for work whose input is the same as last time."""

import os
from collections.abc import Callable
from contextlib import suppress

from msgspec import msgpack
from xxhash import xxh3_128_hexdigest

from loopscan.errors import LoopscanError
from loopscan.scan.cache import cache_folder
from loopscan.scan.sealed import SealedFile


def remembered[T](paths: list[str], inputs: object, type: type[T], compute: Callable[[], T]) -> T:
    """`inputs` must hold all that `compute` depends on. Each set of paths keeps its last result."""
    name = xxh3_128_hexdigest(msgpack.encode([os.fsencode(each) for each in (os.getcwd(), *paths)]))
    file = SealedFile(cache_folder() / f"{name}.memo.audit", inputs)
    if (result := file.read(type)) is None:
        result = compute()
        with suppress(OSError, LoopscanError):
            file.write(result)
    return result

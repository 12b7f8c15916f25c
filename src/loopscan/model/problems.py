"""What a scan could not read, and what it passed over."""

from msgspec import Struct


class Problem(Struct, gc=False):
    source: str
    line: int | None
    message: str
    fatal: bool = True
    """False for damage that is normal, such as the half-written last line of a live file."""


class FileCounts(Struct, gc=False, array_like=True):
    read: int = 0
    passed_over: int = 0
    failed: int = 0
    cached: int = 0

"""What a scan could not read, and what it passed over."""

from msgspec import Struct


class Problem(Struct, gc=False):
    source: str
    line: int | None
    message: str
    fatal: bool = True
    """False for damage that is normal, such as the half-written last line of a live file."""


class PassedOver(Struct, gc=False, array_like=True):
    """A file in a folder or an archive that is no agent log."""

    source: str
    reason: str


class FileCounts(Struct, gc=False, array_like=True):
    read: int = 0
    passed_over: int = 0
    failed: int = 0
    cached: int = 0
    passed_over_files: list[PassedOver] = []

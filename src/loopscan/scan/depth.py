"""How far a scan goes. Each command asks for no more than it shows."""

from enum import IntEnum


class Depth(IntEnum):
    SESSIONS = 0
    """No detector runs."""
    OUTLINES = 1
    """What happened where and at what cost, with no quotes or advice."""
    FINDINGS = 2

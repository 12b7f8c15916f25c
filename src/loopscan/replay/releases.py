"""OpenClaw's releases, as far as its loop guard changed between them, and the guard's settings."""

import re
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from loopscan.model.events import Session

Version = tuple[int, int, int]

NEWEST: Version = 2026, 9, 6
HAS_GUARD: Version = 2026, 2, 17
UNKNOWN_TOOL_RULE: Version = 2026, 4, 14
STABLE_EXEC_OUTCOMES: Version = 2026, 4, 26
PER_RUN_HISTORY: Version = 2026, 4, 26
POST_COMPACTION_GUARD: Version = 2026, 5, 7
GENERIC_RULE_BLOCKS: Version = 2026, 5, 12
STABLE_SEND_OUTCOMES: Version = 2026, 6, 11
FIXED_THRESHOLDS: Version = 2026, 8, 1
"""Also brings the churn rule, the streak of exec failures, judging a message's calls together, and ending a run."""

_VERSION = re.compile(r"v?(?:(20\d\d)\.)?(\d{1,2})\.(\d{1,3})(?:-.*)?")


class Release(NamedTuple):
    version: Version
    assumed: bool = False

    def __str__(self) -> str:
        return ".".join(map(str, self.version))


def parse_release(text: str) -> Release | None:
    found = _VERSION.fullmatch(text)
    return Release((int(found[1] or 2026), int(found[2]), int(found[3]))) if found else None


def release_of(session: Session) -> Release:
    return parse_release(session.version) or Release(NEWEST, assumed=True)


class GuardSettings(Struct, frozen=True):
    enabled: bool | None = True
    """None where the config does not say: the guard is then off, and the post-compaction guard on."""
    history: int = 30
    warning: int = 10
    critical: int = 20
    breaker: int = 30
    unknown_tool: int = 10
    after_compaction: int = 3
    generic: bool = True
    polls: bool = True
    ping_pong: bool = True

    def as_honoured_by(self, version: Version) -> GuardSettings:
        if version >= FIXED_THRESHOLDS:
            return GuardSettings(self.enabled)
        critical = max(self.critical, self.warning + 1)
        return replace(self, critical=critical, breaker=max(self.breaker, critical + 1))


NUMBER_KEYS = {
    "history": "historySize",
    "warning": "warningThreshold",
    "critical": "criticalThreshold",
    "breaker": "globalCircuitBreakerThreshold",
    "unknown_tool": "unknownToolThreshold",
}

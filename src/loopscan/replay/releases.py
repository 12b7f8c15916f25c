"""OpenClaw's releases, as far as its loop guard changed between them, and the guard's settings."""

import re
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from loopscan.config import read_text
from loopscan.errors import LoopscanError
from loopscan.model.events import Session
from loopscan.model.payloads import Json, dig, obj, objects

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
"""Also brings the churn rule, the streak of exec failures, and judging a message's calls together."""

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

    def as_honoured_by(self, version: Version) -> "GuardSettings":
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
_SWITCH_KEYS = {"generic": "genericRepeat", "polls": "knownPollNoProgress", "ping_pong": "pingPong"}


def read_config(path: Path) -> dict[str, GuardSettings]:
    """The settings by agent id, with the global ones under "". Nothing else in the file is kept."""
    import json5

    try:
        config = obj(json5.loads(read_text(path)))
    except (ValueError, RecursionError) as error:
        # The parser's message can quote the file, which holds credentials.
        line = re.search(r":(\d+) ", str(error))
        raise LoopscanError(f"{path} is not valid JSON5" + (f" (line {line[1]})." if line else ".")) from None
    shared = obj(dig(config, "tools", "loopDetection"))
    settings = {"": _settings(shared)}
    for agent in objects(dig(config, "agents", "list")):
        if own := obj(dig(agent, "tools", "loopDetection")):
            detectors = obj(shared.get("detectors")) | obj(own.get("detectors"))
            settings[str(agent.get("id"))] = _settings(shared | own | {"detectors": detectors})
    return settings


def _settings(block: Json) -> GuardSettings:
    numbers = {field: block.get(key) for field, key in NUMBER_KEYS.items()}
    numbers["after_compaction"] = dig(block, "postCompactionGuard", "windowSize")
    enabled = block.get("enabled")
    return replace(
        GuardSettings(enabled if isinstance(enabled, bool) else None),
        **{field: value for field, value in numbers.items() if type(value) is int and value > 0},
        **{field: False for field, key in _SWITCH_KEYS.items() if dig(block, "detectors", key) is False},
    )

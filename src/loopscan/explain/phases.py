"""The parts into which a guard's block or a compaction divides a loop."""

from bisect import bisect_left
from typing import Literal

from loopscan.detect.verdict import verdict_on
from loopscan.explain.evidence import Quoter
from loopscan.model.events import Call
from loopscan.model.findings import Phase
from loopscan.model.harness import Harness

_MOST = 12


def phases_of(calls: list[Call], compactions: list[int], quoter: Quoter, harness: Harness) -> list[Phase]:
    """Empty for a loop of one part. `compactions` are steps."""
    phases: list[Phase] = []
    compacted_before = 0
    for call in calls:
        is_blocked = call.status != "ok" and verdict_on(call, harness) == "blocked"
        compacted = bisect_left(compactions, call.step)
        is_compacted = bool(phases) and compacted > compacted_before
        compacted_before = compacted
        if not phases or (len(phases) < _MOST and (is_compacted or is_blocked != (phases[-1].name == "blocked"))):
            name: Literal["repeating", "blocked", "after-compaction"]
            name = "blocked" if is_blocked else "after-compaction" if is_compacted else "repeating"
            phases.append(Phase(name, 0, quoter.where(call.origin, call.at)))
        phases[-1].calls += 1
    return phases if len(phases) > 1 else []

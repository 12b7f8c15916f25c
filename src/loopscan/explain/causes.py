"""Conditions in the log that bear on an incident. They state what was seen, not who is to blame."""

from bisect import bisect_right
from itertools import pairwise

from loopscan.detect.incident import Case, Incident
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Event
from loopscan.model.harness import Harness
from loopscan.model.payloads import text_of

_LONGEST_UNMARKED_ERROR = 400
"""A longer result that is not marked as a failure at most quotes one."""


def causes_of(incident: Incident, calls: list[Call], typical: Event, compactions: list[int], case: Case) -> list[str]:
    """`compactions` are steps."""
    causes = list(incident.causes)
    if len(calls) > 1 and incident.category != "silent-exit":
        causes += _in_calls(calls, typical if isinstance(typical, Call) else calls[0], case.session.harness)
    first, last = incident.events[0].step, incident.events[-1].step
    is_compacted = bisect_right(compactions, first) < bisect_right(compactions, last)
    if is_compacted and (calls or incident.kind == "context") and incident.category in ("loop", "budget"):
        causes.append("compaction")
    causes = list(dict.fromkeys(causes))
    if "guard-ignored" in causes and case.ending(incident.runs[-1]).guard_stopped_at:
        causes.remove("guard-ignored")  # the guard had the last word
    return causes


def _in_calls(calls: list[Call], typical: Call, harness: Harness) -> list[str]:
    error = text_of(typical.result) if typical.status in ("error", "answered") else ""
    if len(error) > _LONGEST_UNMARKED_ERROR and verdict_on(typical, harness) != "failed":
        error = ""
    is_one_message = calls[0].turn is calls[-1].turn  # then the cap ended the loop, and did not cause it
    blocked_turns = {c.turn.step for c in calls if c.status != "ok" and verdict_on(c, harness) == "blocked"}
    seen = {
        "forced-tool-choice": any(c.turn.offer and c.turn.offer.forced == c.name for c in calls[1:]),
        "reused-call-id": any(a.id == b.id and a.turn is not b.turn and a.id.strip("\0") for a, b in pairwise(calls)),
        "output-cap": not is_one_message and 2 * sum(c.turn.stop == "length" for c in calls) >= len(calls),
        "invalid-arguments": not typical.exit_code and harness.says("invalid-arguments").within(error),
        "missing-target": harness.says("missing-target").within(error),
        "approval-pending": harness.says("approval-pending").opens(error),
        "rate-limit": harness.says("rate-limit").within(error),
        "one-message": is_one_message and len(calls) > 2,
        "guard-ignored": len(blocked_turns) > 1,
    }
    return [cause for cause, holds in seen.items() if holds]

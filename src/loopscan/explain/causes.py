"""Conditions in the log that bear on an incident. They state what was seen, not who is to blame."""

from itertools import pairwise

from loopscan.detect.incident import Incident
from loopscan.model.events import Call, Run
from loopscan.model.harness import Harness
from loopscan.model.payloads import text_of


def causes_of(incident: Incident, calls: list[Call], runs: list[Run], was_blocked: bool, harness: Harness) -> list[str]:
    causes = list(incident.causes)
    first, last = incident.events[0].step, incident.events[-1].step
    if len(calls) > 1:
        pairs = pairwise(calls)
        error = text_of(calls[0].result) if calls[0].status in ("error", "answered") else ""
        is_one_message = calls[0].turn is calls[-1].turn  # then the cap ended the loop, and did not cause it
        seen = {
            "forced-tool-choice": any(c.turn.offer and c.turn.offer.forced == c.name for c in calls[1:]),
            "reused-call-id": any(a.id == b.id and a.turn is not b.turn and a.id.strip("\0") for a, b in pairs),
            "output-cap": not is_one_message and 2 * sum([c.turn.stop == "length" for c in calls]) >= len(calls),
            "invalid-arguments": not calls[0].exit_code and harness.says("invalid-arguments").within(error),
            "missing-target": harness.says("missing-target").within(error),
            "approval-pending": harness.says("approval-pending").opens(error),
            "rate-limit": harness.says("rate-limit").within(error),
            "one-message": is_one_message and len(calls) > 2,
            "guard-ignored": was_blocked,
        }
        causes += [cause for cause, holds in seen.items() if holds]
    is_compacted = any(m.kind == "compaction" and first < m.step < last for run in runs for m in run.markers)
    if is_compacted and (incident.category == "loop" or incident.kind == "context"):
        causes.append("compaction")
    return causes

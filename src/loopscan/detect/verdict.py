"""How a call came out, by its status and, where that is not enough, by how its result opens."""

from typing import Literal

from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import head_of, text_of

Verdict = Literal["ok", "failed", "unknown", "blocked", "unchanged", "not-run"]


def verdict_on(call: Call, harness: Harness) -> Verdict:
    status = call.status
    if status == "unanswered":
        return "unknown"
    if status == "skipped":
        return "not-run"
    if status == "blocked":
        return "blocked"
    if status == "ok" or status == "running":
        is_notice = len(call.result) < 400 and harness.says("unchanged").within(head_of(call.result, 80))
        return "unchanged" if is_notice else "ok"
    if call.exit_code:
        return "failed"
    text = text_of(call.result)
    if harness.says("not-run").opens(text):
        return "not-run"
    if harness.says("guard-block").opens(text):
        return "blocked"
    if status == "error" or harness.says("failure").opens(text) or harness.says("unknown-tool").opens(text):
        return "failed"
    return "ok"

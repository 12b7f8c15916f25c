"""Codex's hooks. They cannot end a run, give no exit code, and stay silent after a failure outside the shell."""

from msgspec import Raw

from loopscan.ingest.formats.codex.harness import HARNESS
from loopscan.ingest.formats.codex.results import outcome_of
from loopscan.ingest.locations import folder
from loopscan.live.decision import live_call
from loopscan.live.hooks.protocol import Event, Protocol, Stage, deny_or_add_context
from loopscan.model.payloads import Json, canonical, string

_STAGES: dict[str, Stage] = {
    "PreToolUse": "before",
    "PostToolUse": "after",
    "UserPromptSubmit": "prompt",
    "SessionEnd": "close",
}


def _read(event: Json) -> Event | None:
    stage = _STAGES.get(string(event.get("hook_event_name")))
    if stage is None or event.get("review_only"):
        return None
    calls = [live_call(event["tool_name"], event.get("tool_input"))] if stage in ("before", "after") else []
    if stage == "after":
        calls[0].result, calls[0].status, calls[0].exit_code = outcome_of(Raw(canonical(event.get("tool_response"))))
    return Event(stage, event["session_id"], string(event.get("agent_id")), string(event.get("turn_id")), calls)


PROTOCOL = Protocol(
    HARNESS,
    _read,
    deny_or_add_context,
    lambda: folder("CODEX_HOME", ".codex") / "hooks.json",
    tuple(_STAGES),
    hides_failures=True,
)

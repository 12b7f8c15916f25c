"""Claude Code's hooks. A missing tool, bad arguments or an edit that does not apply shows only in `PostToolBatch`."""

from typing import Any

from loopscan.ingest.formats.claude_code.harness import HARNESS
from loopscan.ingest.locations import folder
from loopscan.live.decision import Decision, live_call
from loopscan.live.hooks.protocol import Event, Protocol, Stage, deny_or_add_context
from loopscan.model.events import Call, Status
from loopscan.model.payloads import Json, dig, obj, objects, string

_STAGES: dict[str, Stage] = {
    "PreToolUse": "before",
    "PostToolUse": "after",
    "PostToolUseFailure": "after",
    "PostToolBatch": "batch",
    "UserPromptSubmit": "prompt",
    "SessionEnd": "close",
}


def _read(event: Json) -> Event | None:
    if (stage := _STAGES.get(string(event.get("hook_event_name")))) is None:
        return None
    calls = [_call(each, stage) for each in objects(event.get("tool_calls", [event])) if each.get("tool_name")]
    return Event(stage, event["session_id"], string(event.get("agent_id")), string(event.get("prompt_id")), calls)


def _call(use: Json, stage: Stage) -> Call:
    call = live_call(use["tool_name"], use.get("tool_input"), *(() if stage == "before" else _outcome(use, stage)))
    call.id = string(use.get("tool_use_id"))
    return call


def _outcome(use: Json, stage: Stage) -> tuple[Any, Status]:
    """Outside a batch the response is the tool's own object, and not the text that the model reads."""
    response = use.get("tool_response")
    fields = obj(response)
    if use.get("is_interrupt") or fields.get("interrupted"):
        return "[Request interrupted by user]", "error"
    if "error" in use:
        return use["error"], "error"
    if fields.get("backgroundTaskId"):
        return "Command running in background", "running"
    if fields.get("type") == "file_unchanged":
        return "File unchanged since last read", "ok"
    if "stdout" in fields:
        return f"{fields['stdout']}\n{string(fields.get('stderr'))}", "ok"
    return dig(fields, "file", "content") or response, "answered" if stage == "batch" else "ok"


def _answer(decision: Decision, event: Json) -> Json:
    ending = {"continue": False, "stopReason": decision.message} if decision.action == "end" else {}
    return ending | deny_or_add_context(decision, event)


PROTOCOL = Protocol(
    HARNESS, _read, _answer, lambda: folder("CLAUDE_CONFIG_DIR", ".claude") / "settings.json", tuple(_STAGES)
)

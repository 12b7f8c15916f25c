"""Gemini CLI's hooks. A call to a missing tool, or with bad arguments, reaches none of them."""

from loopscan.ingest.formats.gemini.shell_output import read_output
from loopscan.ingest.formats.gemini_cli.harness import HARNESS
from loopscan.ingest.locations import folder
from loopscan.live.decision import Decision, live_call
from loopscan.live.hooks.protocol import Event, Protocol, Stage
from loopscan.model.events import Call
from loopscan.model.payloads import Json, flatten, obj, string

_STAGES: dict[str, Stage] = {
    "BeforeTool": "before",
    "AfterTool": "after",
    "BeforeAgent": "prompt",
    "SessionEnd": "close",
}


def _read(event: Json) -> Event | None:
    if (stage := _STAGES.get(string(event.get("hook_event_name")))) is None:
        return None
    return Event(stage, event["session_id"], "", "", [_call(event, stage)] if stage in ("before", "after") else [])


def _call(event: Json, stage: Stage) -> Call:
    name, arguments, response = event["tool_name"], event.get("tool_input"), obj(event.get("tool_response"))
    if stage == "before":
        return live_call(name, arguments)
    return live_call(name, arguments, *read_output(flatten(response.get("llmContent")), bool(response.get("error"))))


def _answer(decision: Decision, event: Json) -> Json:
    name, message = event["hook_event_name"], decision.message
    ending = {"continue": False, "stopReason": message} if decision.action == "end" else {}
    if name == "BeforeTool":
        return ending | {"decision": "deny", "reason": message}
    return ending | {"hookSpecificOutput": {"hookEventName": name, "additionalContext": message}}


PROTOCOL = Protocol(
    HARNESS,
    _read,
    _answer,
    lambda: folder("GEMINI_CLI_HOME", "") / ".gemini" / "settings.json",
    tuple(_STAGES),
    timeout=10_000,
)

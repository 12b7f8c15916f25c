"""OpenClaw runs no hook commands. A plugin, `openclaw_plugin.mjs`, passes on each event with its context."""

import os
from pathlib import Path

from msgspec import json

from loopscan.ingest.formats.openclaw.entries import Details
from loopscan.ingest.formats.openclaw.harness import HARNESS
from loopscan.ingest.locations import folder
from loopscan.live.decision import Decision, live_call
from loopscan.live.hooks.protocol import Event, Protocol
from loopscan.model.events import Call
from loopscan.model.payloads import Json, canonical, obj, string


def _read(event: Json) -> Event | None:
    session, run = event.get("sessionId") or event.get("sessionKey") or event["runId"], string(event.get("runId"))
    if _has_run(event):
        return Event("after", session, "", run, [_answered(event)])
    return Event("before", session, "", run, [live_call(event["toolName"], event.get("params"))])


def _has_run(event: Json) -> bool:
    return "result" in event or "error" in event


def _answered(event: Json) -> Call:
    result = obj(event.get("result"))
    try:
        details = json.decode(canonical(result.get("details")), type=Details)
    except ValueError:  # a tool may put anything there
        details = Details()
    content = result.get("content") or event.get("error") or event.get("result")
    status = details.outcome("error" if event.get("isError") or event.get("error") else "ok")
    return live_call(event["toolName"], event.get("params"), content, status, details.exit_code)


def _answer(decision: Decision, event: Json) -> Json:
    said = {"note": decision.message} if _has_run(event) else {"block": True, "blockReason": decision.message}
    return said | ({"terminate": True} if decision.action == "end" else {})


def state_folder() -> Path:
    return folder("OPENCLAW_STATE_DIR", ".openclaw")


def _settings_file() -> Path:
    return Path(os.environ.get("OPENCLAW_CONFIG_PATH") or state_folder() / "openclaw.json")


PROTOCOL = Protocol(HARNESS, _read, _answer, _settings_file, ())

"""What the guard needs to know of a harness's hooks."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Literal, NamedTuple

from loopscan.live.decision import Decision
from loopscan.model.events import Call
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json

Stage = Literal[
    "before",
    "after",
    "batch",  # all calls of one message again, with those that were rejected before any other hook ran
    "prompt",
    "close",
]


class Event(NamedTuple):
    stage: Stage
    session: str
    agent: str
    """A subagent shares its parent's session, and has a history of its own."""
    run: str
    """Changes with each prompt, where the harness says so."""
    calls: list[Call]


class Protocol(NamedTuple):
    harness: Harness
    read: Callable[[Json], Event | None]
    answer: Callable[[Decision, Json], Json]
    """To the event as it came. It never approves a call: that stays with the harness and the user."""
    settings_file: Callable[[], Path]
    events: tuple[str, ...]
    """Those to install a command for."""
    timeout: int = 10
    """In the harness's unit."""
    hides_failures: bool = False
    """Some calls that fail get no event afterwards."""


def protocol_of(name: str) -> Protocol:
    protocol: Protocol = import_module(f"loopscan.live.hooks.{name.replace('-', '_')}").PROTOCOL
    return protocol


def deny_or_add_context(decision: Decision, event: Json) -> Json:
    """The answer that Claude Code and Codex share."""
    name, message = event["hook_event_name"], decision.message
    if name == "PreToolUse" and decision.blocks:
        said = {"permissionDecision": "deny", "permissionDecisionReason": message}
    else:
        said = {"additionalContext": message}
    return {"hookSpecificOutput": {"hookEventName": name} | said}

"""What a call does to the world."""

from typing import Any

from loopscan.detect.roles import role_of
from loopscan.detect.roles import shell_command as command_of
from loopscan.model.harness import Effect, Harness


def shell_command(name: str, arguments: Any) -> str | None:
    return command_of(name, arguments)


def effect_of(name: str, arguments: Any, harness: Harness) -> Effect:
    role = harness.effects.get(name) or role_of(name, arguments)
    return "change" if role == "action" else role

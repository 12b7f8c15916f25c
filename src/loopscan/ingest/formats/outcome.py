"""How a call came out, once the harness's wrapping is taken off its result."""

from typing import Any, NamedTuple

from loopscan.model.events import Status


class Outcome(NamedTuple):
    text: str
    status: Status = "ok"
    exit_code: int | None = None


def flagged(text: str, failed: Any, exit_code: Any = None) -> Outcome:
    """Most harnesses call a command a success whatever it exits with."""
    code = exit_code if type(exit_code) is int and abs(exit_code) < 2**31 else None
    return Outcome(text, "error" if failed or code else "ok", code)

"""What the guard answers, and the words in which it tells the model."""

import time
from typing import Any, Literal

from msgspec import Struct

from loopscan.detect.effects import shell_command
from loopscan.live.policy import Action, Rule, Ruling
from loopscan.model.events import Call, Origin, Status, Turn
from loopscan.model.payloads import as_arguments, canonical, flatten, storable, text_of
from loopscan.model.settings import Settings

_LIVE = Origin("")
_QUOTED = 120
_ADVICE: dict[Rule, str] = {
    "repeat": "Change your approach, or stop and tell the user what is in the way.",
    "no-progress": "These variations miss the cause. Change your approach, or stop and tell the user.",
    "side-effect": "Each one took effect. Check what was done before you do it again.",
    "busy-wait": "Sleep or use a long timeout between polls, or tell the user that the job is still running.",
    "unknown-tool": "Use only the tools that you were given, or tell the user which one is missing.",
}
_WOULD_HAVE: dict[Action, str] = {"warn": "warned the model", "refuse": "refused a call", "end": "ended the run"}


class Decision(Struct, frozen=True):
    action: Literal["allow", "warn", "refuse", "end"] = "allow"
    message: str = ""
    """For the model. While the guard only observes, it is for the operator instead."""
    rule: Rule | None = None
    observed: Action | None = None
    """What a guard that only observes would have done."""

    @property
    def blocks(self) -> bool:
        return self.action in ("refuse", "end")


ALLOW = Decision()


def live_call(
    name: str, arguments: Any, result: Any = None, status: Status = "unanswered", exit_code: int | None = None
) -> Call:
    """A call that is happening now."""
    turn = Turn(_LIVE, 0, time.time())
    raw = as_arguments({} if arguments is None else arguments)
    return Call(0, turn, 0, name, "", raw, status, storable(flatten(result)), exit_code)


def decision_on(ruling: Ruling | None, call: Call, settings: Settings, observe: bool) -> Decision:
    if ruling is None:
        return ALLOW
    facts = _facts(ruling, call, settings)
    if observe:
        message = f"[loopscan] Would have {_WOULD_HAVE[ruling.action]}: {facts}"
        return Decision("allow", message, ruling.rule, ruling.action)
    messages = {
        "warn": f"[loopscan] Warning: {facts} {_ADVICE[ruling.rule]} If this goes on, it will be blocked.",
        "refuse": f"[loopscan] Refused, and not run: {facts} {_ADVICE[ruling.rule]}",
        "end": f"[loopscan] Stopped a loop that went on after warnings: {facts} Make no more calls, and tell the user.",
    }
    return Decision(ruling.action, messages[ruling.action], ruling.rule)


def _facts(ruling: Ruling, call: Call, settings: Settings) -> str:
    from loopscan.redact.redactor import Redactor  # most calls get no message, and a hook has no time to spare

    redactor, tries = Redactor(settings.redact), ruling.tries
    tool = redactor.name(call.name[:_QUOTED])
    if ruling.rule == "unknown-tool":
        return f"{tries} calls went to tools that do not exist, the last to {_in_quotes(tool)}."
    arguments = redactor.value(call.decoded_arguments())
    command = shell_command(arguments)
    asked = canonical(arguments).decode() if command is None else command
    subject = f"{tool} {_shortened(asked) if command is None else _in_quotes(_shortened(asked))}"
    if ruling.rule == "side-effect":
        return f"{subject} has gone through {'twice' if tries == 2 else f'{tries} times'}."
    if ruling.rule == "busy-wait":
        return f"{subject} was polled {tries} times in quick succession, with nothing new."
    # The state holds no text, so what came back can be quoted only beside a result.
    result = redactor.quote(text_of(call.result), _QUOTED)
    outcome = f"the same {'error' if ruling.failed else 'result'}" + (f": {_in_quotes(result)}" if result else "")
    if ruling.rule == "no-progress":
        return f"{tries} calls like {subject} all got {outcome}."
    return f"{subject} was called {tries} times and got {outcome}."


def _shortened(text: str) -> str:
    return text if len(text) <= _QUOTED else text[:_QUOTED] + "…"


def _in_quotes(text: str) -> str:
    """Escaped, so that a tool's output cannot pass for the guard's own words."""
    return canonical(text).decode().replace("<", "\\u003c")

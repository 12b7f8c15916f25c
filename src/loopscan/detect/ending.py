"""How a run ended."""

from msgspec import Struct

from loopscan.detect.effects import effect_of
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Run
from loopscan.model.harness import Harness
from loopscan.model.payloads import is_blank, text_of

_SPEAKING = "message", "send", "reply", "spawn", "tts"


class Ending(Struct, frozen=True, gc=False):
    """The last step in a run at which each thing happened, or 0."""

    answered_at: int
    delivered_at: int
    """An answer went out by tool or through the gateway."""
    guard_stopped_at: int
    hook_stopped_at: int
    cut_at: int
    """An abort or an error."""


def ending_of(run: Run, harness: Harness) -> Ending:
    marked = {marker.kind: marker.step for marker in run.markers}
    last = run.turns[-1] if run.turns else None
    errors = [(marker.step, text_of(marker.text)) for marker in run.markers if marker.kind == "error"]
    if last and (last.error or last.stop in ("aborted", "error")):
        errors.append((last.step + last.calls, last.error))
    guard_stops = [step for step, text in errors if harness.says("guard-stop").within(text)]
    sent = next((call.step for call in reversed(run.calls) if is_message(call, harness)), 0)
    return Ending(
        answered_at=last.step + last.calls if last and has_answer(run, harness) else 0,
        delivered_at=max(sent, marked.get("delivery", 0)),
        guard_stopped_at=max([marked.get("guard-stop", 0), *guard_stops]),
        hook_stopped_at=marked.get("hook-stop", 0),
        cut_at=max([marked.get("abort", 0), *(step for step, _ in errors)]),
    )


def has_answer(run: Run, harness: Harness) -> bool:
    if not run.turns:
        return False
    last = run.turns[-1]
    if last.calls:
        return bool(run.calls) and harness.is_final(run.calls[-1].name)
    return last.stop not in ("error", "aborted", "length") and not is_blank(last.said)


def is_message(call: Call, harness: Harness) -> bool:
    """Whether the call told a person or another agent something."""
    name = call.name.lower()
    return (
        any(word in name for word in _SPEAKING)
        and effect_of(call.name, call.decoded_arguments(), harness) != "read"
        and verdict_on(call, harness) == "ok"
    )


def ended_in_silence(run: Run) -> bool:
    """The model stopped of its own accord, having said nothing."""
    last = run.turns[-1] if run.turns else None
    return last is not None and last.stop == "end" and not last.calls and is_blank(last.said)

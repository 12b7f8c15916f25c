"""How a run ended."""

from msgspec import Struct

from loopscan.detect.effects import effect_of
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Run
from loopscan.model.findings import Outcome
from loopscan.model.harness import Harness
from loopscan.model.payloads import is_blank, text_of

_FINAL_TOOLS = frozenset({"finish", "Finish", "final_result", "final_answer", "mark_task_complete"})
_MOVED_ON = 3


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
    errors = [(m.step, text_of(m.text)) for m in run.markers if m.kind == "error"]
    if last and (last.error or last.stop in ("aborted", "error")):
        errors.append((last.step + last.calls, last.error))
    guard_stops = [step for step, text in errors if harness.says("guard-stop").within(text)]
    sent = next((call.step for call in reversed(run.calls) if _is_message(call, harness)), 0)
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
        return run.calls[-1].name in _FINAL_TOOLS | harness.final_tools if run.calls else False
    return last.stop not in ("error", "aborted", "length") and not is_blank(last.said)


def delivered_otherwise(run: Run, harness: Harness, after: int = 0) -> bool:
    """Whether an answer went out by tool or through the gateway."""
    if any(marker.kind == "delivery" and marker.step > after for marker in run.markers):
        return True
    return any(call.step > after and _is_message(call, harness) for call in run.calls)


def _is_message(call: Call, harness: Harness) -> bool:
    speaks = call.name == "tts" or any(word in call.name.lower() for word in ("message", "send", "reply", "spawn"))
    return (
        speaks
        and effect_of(call.name, call.decoded_arguments(), harness) != "read"
        and verdict_on(call, harness) == "ok"
    )


def ended_in_silence(run: Run) -> bool:
    """The model stopped of its own accord, having said nothing."""
    last = run.turns[-1] if run.turns else None
    return last is not None and last.stop == "end" and not last.calls and is_blank(last.said)


def outcome_of(run: Run, after: int, is_last_run: bool, met_budget: bool, harness: Harness) -> Outcome:
    """What became of the run after the event at this step."""
    last = run.turns[-1] if run.turns else None
    if met_budget and not (has_answer(run, harness) and last and not harness.says("step-cap-notice").opens(last.text)):
        return "budget"
    if has_answer(run, harness) and last and last.step > after:
        return "recovered"
    markers = [marker for marker in run.markers if marker.step > after]
    errors = [str(marker.text) for marker in markers if marker.kind == "error"] + [last.error if last else ""]
    if any(marker.kind == "guard-stop" for marker in markers) or any(map(harness.says("guard-stop").within, errors)):
        return "blocked"
    if run.calls and run.calls[-1].step >= after and verdict_on(run.calls[-1], harness) == "blocked":
        return "blocked"
    if ended_in_silence(run):
        return "recovered" if delivered_otherwise(run, harness, after) else "silent"
    was_cut = (last and last.stop in ("aborted", "error")) or any(m.kind in ("abort", "error") for m in markers)
    if is_last_run and not was_cut:
        return "unfinished"
    # An abort long after the agent had moved on is not how the incident ended.
    moved_on = sum(call.step > after and call.status == "ok" for call in run.calls[-50:]) >= _MOVED_ON
    return "recovered" if moved_on else "interrupted"

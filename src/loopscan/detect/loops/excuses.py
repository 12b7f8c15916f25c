"""What happened between two steps that gave the agent reason to expect another outcome."""

from loopscan.detect.loops.steps import Step
from loopscan.detect.loops.weights import Weights
from loopscan.model.settings import Thresholds

_SLACK = 1.35
"""A little excuse costs nothing, so that three tries with a look between them still count as three."""
_MOST_CHANGES = 2
"""After more than so many, next to nothing is left even of a failure's worth."""
_LONG_PAUSE_SECONDS, _PAUSE_WHEN_ASKED_SECONDS = 600, 30
_PATIENT = 1e-9
"""Enough to count the polls of a long wait, and never enough for a loop."""


def left_after(earlier: Step, between: list[Step], messages: int, weights: Weights) -> float:
    """How much is left of a repeat's worth, from 1 for no excuse to 0."""
    answer, spoke = earlier.answer, messages > earlier.messages
    if answer == "final":
        return float(earlier.was_sent_back and not spoke)
    if answer == "malformed":
        return weights.message_after_failure**spoke
    looks, runs, changes = _new_work(between, _MOST_CHANGES * earlier.failed)
    if earlier.is_duplicate:
        is_fair = between if earlier.outcome.launched else (changes or runs) and earlier.attempt.is_command
        return float(not (spoke or is_fair))
    if earlier.failed:
        left = weights.news_after_failure**looks * weights.run_after_failure**runs
        left *= weights.change_after_failure**changes * weights.message_after_failure**spoke
    elif answer == "waiting":
        return (not changes) * weights.message_after_failure**spoke
    elif changes or ((looks or runs) and answer in ("receipt", "reading", "unrecorded")):
        return 0.0  # checking on a change is no repeat, and a receipt says nothing of the effect
    else:
        left = weights.news_after_success**looks * weights.run_after_success**runs
        left *= weights.message_after_success**spoke
    return min(1.0, left * _SLACK)


def worth_after_pauses(
    earlier: Step, step: Step, between: list[Step], worth: float, thresholds: Thresholds, weights: Weights
) -> float:
    """After a pause a failure is a fair retry, and anything else is a poll."""
    gap = step.time - earlier.time if step.time and earlier.time else None
    slept = earlier.attempt.pauses or any(each.attempt.pauses for each in between)
    long_pause = _PAUSE_WHEN_ASKED_SECONDS if step.messages > earlier.messages else _LONG_PAUSE_SECONDS
    paused = slept or (gap is not None and gap > long_pause)
    if step.failed:
        return worth * weights.pause if paused or step.answer == "rate-limit" else worth
    if step.answer == "waiting" or (paused and step.answer != "final"):
        is_patient = slept if gap is None else gap >= thresholds.busy_wait_seconds
        return _PATIENT if is_patient else 1 / (thresholds.busy_wait - 1)
    return worth


def _new_work(steps: list[Step], most_changes: int) -> tuple[int, int, int]:
    """How many were new looks, runs of unknown effect, and changes."""
    looks = runs = changes = 0
    for step in steps:
        if step.is_new and (effect := step.attempt.effect) != "wait":
            # A command that writes a file and then fails has still written it.
            took_effect = step.verdict != "failed" or (effect == "change" and step.attempt.is_command)
            changes += took_effect and effect in ("change", "send")
            runs += took_effect and effect == "run"
            looks += not took_effect or effect in ("read", "poll")
            if changes > most_changes:
                break
    return looks, runs, changes

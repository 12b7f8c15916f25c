"""Runs as reports count them. Where the harness sent the agent back to the same task, the run goes on."""

from itertools import accumulate

from loopscan.detect.triggers import trigger_of
from loopscan.model.events import Session, Trigger, Turn

Ends = tuple[Turn, Turn]
"""A run's first and last turn."""


def run_numbers(session: Session, triggers: list[Trigger] | None = None) -> list[int]:
    """For each of `session.runs`, from 1. Pass the triggers if they are known already."""
    triggers = triggers or [trigger_of(run, session.harness) for run in session.runs]
    return list(accumulate(int(not index or trigger != "continuation") for index, trigger in enumerate(triggers)))


def ends_of_runs(session: Session, numbers: list[int]) -> dict[int, Ends]:
    """By number, for the runs that have a turn."""
    ends: dict[int, Ends] = {}
    for number, run in zip(numbers, session.runs, strict=True):
        if turns := run.turns:
            ends[number] = ends[number][0] if number in ends else turns[0], turns[-1]
    return ends

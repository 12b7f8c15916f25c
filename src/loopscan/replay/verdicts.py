"""What a guard did to a recorded call, whichever guard it is."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from loopscan.detect.incident import Incident


class Verdict(NamedTuple):
    position: int
    """Among the session's calls, from 1."""
    run: int
    step: int
    action: Literal["warn", "refuse", "end"]
    rule: str
    message_step: int | None = None
    """Set if the whole message was refused, with the calls that stand before this one: the step of its first call."""

    @property
    def blocks(self) -> bool:
        return self.action != "warn"


def loops_among(incidents: Iterable[Incident]) -> list[Incident]:
    """The incidents that a guard on tool calls could cut short."""
    kinds = "loop", "unknown-tool"
    return [each for each in incidents if each.category in kinds and each.severity != "info" and len(each.calls()) > 1]


def runs_of(loops: Iterable[Incident]) -> set[int]:
    return {run for loop in loops for run in range(loop.run, (loop.last_run or loop.run) + 1)}


def stop_of(loop: Incident, verdicts: list[Verdict]) -> Verdict | None:
    """The first refusal of one of the loop's calls, or else the end of its run before the loop was over."""
    steps = {call.step for call in loop.calls()}
    last_run, last_step = loop.last_run or loop.run, max(steps)
    refusals = (each for each in verdicts if each.blocks and each.step in steps)
    endings = (each for each in verdicts if each.action == "end" and each.run == last_run and each.step < last_step)
    return next(refusals, None) or next(endings, None)

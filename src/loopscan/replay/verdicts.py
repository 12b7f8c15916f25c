"""What a guard did to a recorded call, whichever guard it is."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from loopscan.detect.incident import Incident


class Verdict(NamedTuple):
    position: int
    """Among the session's calls, from 1."""
    run: int
    step: int
    action: Literal["warn", "refuse", "end"]
    rule: str
    cut_from: int | None = None
    """The step from which calls do not run, if not its own: earlier for a whole message, later once it has run."""

    @property
    def blocks(self) -> bool:
        return self.action != "warn"

    @property
    def first_cut(self) -> int:
        return self.cut_from or self.step


def loops_among(incidents: Iterable[Incident]) -> list[Incident]:
    """The incidents that a guard on tool calls could cut short."""
    kinds = "loop", "unknown-tool"
    return [each for each in incidents if each.category in kinds and each.severity != "info" and len(each.calls()) > 1]


def runs_of(loops: Iterable[Incident]) -> set[int]:
    return {run for loop in loops for run in loop.runs}


def by_loop(loops: list[Incident], verdicts: Iterable[Verdict]) -> Iterator[tuple[Incident, list[Verdict]]]:
    """Each loop with the verdicts that bear on it: those during it, and an ending of its last run that came earlier."""
    ordered = sorted(verdicts, key=lambda each: each.step)
    steps, endings = [each.step for each in ordered], {each.run: each for each in ordered if each.action == "end"}
    for loop in loops:
        calls, ending = loop.calls(), endings.get(loop.runs[-1])
        during = ordered[bisect_left(steps, calls[0].step) : bisect_right(steps, calls[-1].step)]
        yield loop, [ending, *during] if ending and ending.step < calls[0].step else during


def stop_of(loop: Incident, verdicts: list[Verdict]) -> Verdict | None:
    """The first refusal of one of the loop's calls, or else the end of its run before the loop was over."""
    steps = {call.step for call in loop.calls()}
    last_run, last_step = loop.runs[-1], max(steps)
    refusals = (each for each in verdicts if each.blocks and each.step in steps and each.first_cut <= last_step)
    endings = (each for each in verdicts if each.action == "end" and each.run == last_run and each.step < last_step)
    return next(refusals, None) or next(endings, None)

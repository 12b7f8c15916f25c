"""Runs that trigger one another far faster than any schedule."""

from collections.abc import Iterator
from itertools import groupby

from loopscan.detect.incident import Case, Incident
from loopscan.detect.triggers import is_automatic
from loopscan.model.events import Run
from loopscan.model.harness import Harness
from loopscan.model.payloads import epoch


def detect(case: Case) -> Iterator[Incident]:
    runs, harness, thresholds = case.session.runs, case.session.harness, case.settings.thresholds
    size, limit = thresholds.storm_runs, thresholds.storm_seconds
    if len(runs) < size or not _may_hold_one(runs, max(1, (size - 1) // 2), limit, harness):
        return
    moments = [epoch(run.time) for run in runs]

    def follows_at_once(index: int) -> bool:
        before, now = moments[index - 1], moments[index]
        return bool(before and now and 0 <= now - before < limit) and is_automatic(runs[index], harness)

    for is_storm, group in groupby(range(1, len(runs)), follows_at_once):
        indexes = list(group)
        if is_storm and is_automatic(runs[indexes[0] - 1], harness):
            indexes.insert(0, indexes[0] - 1)
        # Requests that fail at once and are retried are an outage, not a storm.
        turns = [turn for index in indexes for turn in runs[index].turns if turn.stop != "error"] if is_storm else []
        if len(indexes) >= size and len(turns) >= size:
            pace = ((moments[indexes[-1]] or 0) - (moments[indexes[0]] or 0)) / (len(indexes) - 1)
            yield Incident(
                detector="storm",
                category="loop",
                kind="storm",
                run=indexes[0],
                last_run=indexes[-1],
                events=turns,
                count=len(indexes),
                summary=f"{len(indexes):,} automatic runs followed one another, about every {pace:.0f} s",
                wasted=[turn for turn in turns if turn.step > runs[indexes[1]].step],
                outcome="unfinished" if indexes[-1] == len(runs) - 1 else "recovered",
            )


def _may_hold_one(runs: list[Run], block: int, limit: float, harness: Harness) -> bool:
    """Every storm covers a whole block of half its least size, so timing the blocks rules out nearly all sessions."""
    before = None
    for run in runs[::block]:
        now = epoch(run.time)
        if before and now and now - before < limit * block and is_automatic(run, harness):
            return True
        before = now
    return False

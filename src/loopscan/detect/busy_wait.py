"""Polling that is too dense and too long to be patience."""

from collections.abc import Iterator
from itertools import pairwise

from loopscan.detect.activity import Activity, grouped
from loopscan.detect.incident import Incident
from loopscan.detect.loops.case import LoopCase
from loopscan.detect.streaks import streaks_in
from loopscan.model.payloads import dig, epoch, text_of

_WORTH_KNOWING = 15
_JOB_FIELDS = ("sessionId", "session_id", "task_id", "bash_id", "job_id", "id")
_ENDLESS = 4
"""A wait that never ends is a loop at any pace, from this many times the threshold."""


def detect(case: LoopCase) -> Iterator[Incident]:
    least = min(_WORTH_KNOWING, case.settings.thresholds.busy_wait)
    for run, calls in case.busy:
        if len(calls) < least:
            continue
        activity = case.activity(run)
        for job, polls in _quiet_polls(activity, case, least).items():
            indexes = [index for index in sorted(polls) if activity.calls[index].step not in case.claimed]
            if len(indexes) >= least:
                yield _judge(run, job, indexes, activity, case)


def _quiet_polls(activity: Activity, case: LoopCase, least: int) -> dict[object, set[int]]:
    """For each job, the polls whose answer came more than once."""
    jobs: dict[object, set[int]] = {}
    for streak in streaks_in(activity, case.settings.thresholds):
        if streak.waiting and activity.role(streak.indexes[0]) != "wait":
            jobs.setdefault(_job(streak.indexes[0], activity), set()).update(streak.indexes)
    alive = [index for index, call in enumerate(activity.calls) if call.status == "running"]
    if len(alive) < least:
        return jobs
    for alike in grouped(alive, lambda index: text_of(activity.calls[index].result), 2):
        polls = [index for index in alike if activity.role(index) == "poll" and not activity.may_repeat(index)]
        for indexes in grouped(polls, lambda index: _job(index, activity), 2):
            jobs.setdefault(_job(indexes[0], activity), set()).update(indexes)
    return jobs


def _job(index: int, activity: Activity) -> object:
    """Polls of one job are one wait, whatever their timeouts and offsets."""
    arguments = activity.arguments(index)
    return next((str(id) for field in _JOB_FIELDS if (id := dig(arguments, field))), activity.first_of.get(index))


def _judge(run: int, job: object, indexes: list[int], activity: Activity, case: LoopCase) -> Incident:
    thresholds, calls = case.settings.thresholds, [activity.calls[index] for index in indexes]
    moments = [moment for call in calls if (moment := epoch(call.time)) is not None]
    gaps = sorted(later - earlier for earlier, later in pairwise(moments))
    pace = gaps[len(gaps) // 2] if gaps else None
    later = range(indexes[-1] + 1, min(indexes[-1] + 20, len(activity.calls)))
    asked_later = (i for i in later if _job(i, activity) == job and activity.role(i) == activity.role(indexes[0]))
    ended = any(activity.calls[i].result_step and not activity.is_waiting(i) for i in asked_later)
    is_dense = pace < thresholds.busy_wait_seconds if pace is not None else not ended
    is_loop = len(calls) >= thresholds.busy_wait * (2 if ended else 1) and is_dense
    is_loop |= not ended and len(calls) >= _ENDLESS * thresholds.busy_wait
    spacing = "" if pace is None else f", about every {pace:.0f} s,"
    return Incident(
        detector="busy-wait",
        category="loop",
        kind="busy-wait",
        run=run,
        events=calls,
        count=len(calls),
        summary=f"{calls[0].name} polled {len(calls):,} times{spacing} with nothing new"
        + (" until the job ended" if ended else ""),
        tool=calls[0].name,
        severity=None if is_loop else "info",
    )

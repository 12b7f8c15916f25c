"""Stretches in which one call kept coming out the same while nothing relevant changed.

The repeat and busy-wait detectors each judge their own kind of streak.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from loopscan.detect.activity import Activity, Gap, Streak
from loopscan.detect.roles import measures, steps_on
from loopscan.detect.volatile import is_bare_value
from loopscan.model import wording
from loopscan.model.payloads import text_of
from loopscan.model.settings import Thresholds

_STRAYS = 2
"""New calls that may stand between two repeats of a look that succeeded."""
_SLOWLY = 3
"""Repeats that may be progress are a loop only from this many times the threshold."""


def streaks_in(activity: Activity, thresholds: Thresholds) -> list[Streak]:
    if activity.streaks is None:
        groups = [g for g in activity.groups if len(g) >= thresholds.repeat and not activity.may_repeat(g[0])]
        groups = [group for group in groups if activity.undisturbed(group, thresholds.repeat)]
        flooded = _flooded_turns(activity, thresholds) if groups else set()
        activity.streaks = [streak for g in groups for streak in _streaks_of(g, activity, flooded, thresholds)]
    return activity.streaks


def _flooded_turns(activity: Activity, thresholds: Thresholds) -> set[int]:
    """A few equal calls in one message are a fan-out. Many are a loop inside the message."""
    calls = activity.calls
    duplicates = Counter(
        step
        for group in activity.groups
        for earlier, later in pairwise(group)
        if (step := calls[later].turn.step) == calls[earlier].turn.step
    )
    return {step for step, count in duplicates.items() if count >= thresholds.parallel_duplicates}


def _is_excused(gap: Gap, index: int, activity: Activity) -> bool:
    if gap.changed:
        return True
    if not gap.strays or activity.verdict(index) in ("failed", "blocked", "not-run"):
        return False  # only a change excuses repeating what failed
    role = activity.role(index)
    if role == "poll":
        return False
    if gap.moved or gap.strays > _STRAYS or role == "wait" or activity.verdict(index) == "unknown":
        return True
    # An acknowledgement says nothing of the effect; the calls around it do.
    return role != "read" and wording.ACKNOWLEDGEMENT.opens(text_of(activity.calls[index].result)) is not None


def _streaks_of(group: list[int], activity: Activity, flooded: set[int], thresholds: Thresholds) -> Iterator[Streak]:
    by_outcome: dict[int, list[int]] = {}
    for index in group:
        by_outcome.setdefault(activity.outcomes[index], []).append(index)
    by_outcome.pop(-1, None)
    for indexes in by_outcome.values():
        if len(indexes) < thresholds.repeat:
            continue
        current, waits, strays = [indexes[0]], 0, 0
        for index in indexes[1:]:
            gap = activity.gap(current[-1], index)
            # One stray call does not end a loop that is under way.
            tolerated = gap.strays == 1 and len(current) >= 2 * thresholds.repeat * (strays + 1)
            if _is_excused(gap, index, activity) and not tolerated:
                yield from _if_long_enough(current, waits, strays, activity, flooded, thresholds)
                current, waits, strays = [], 0, 0
            else:
                waits, strays = waits + gap.waited, strays + bool(gap.strays)
            current.append(index)
        yield from _if_long_enough(current, waits, strays, activity, flooded, thresholds)


def _if_long_enough(
    indexes: list[int], waits: int, strays: int, activity: Activity, flooded: set[int], thresholds: Thresholds
) -> Iterator[Streak]:
    if len(indexes) < thresholds.repeat:
        return
    steps = [activity.calls[index].turn.step for index in indexes]
    attempts = len(set(steps) - flooded) + sum(step in flooded for step in steps)
    verdict = activity.verdict(indexes[0])
    needed = thresholds.repeat_without_results if verdict == "unknown" else thresholds.repeat
    if strays and verdict == "ok":
        needed += 1  # going back to one file now and then is how anyone reads
    if attempts < needed or (attempts < _SLOWLY * thresholds.repeat and _may_be_progress(indexes, activity)):
        return
    in_flood = steps[-1] in flooded
    yield Streak(indexes, not in_flood and (2 * waits >= len(indexes) - 1 or activity.is_waiting(indexes[0])))


def _may_be_progress(indexes: list[int], activity: Activity) -> bool:
    calls, verdict = activity.calls, activity.verdict(indexes[0])
    first, after = calls[indexes[0]], indexes[-1] + 1
    if len(first.result) > 1000 or (first.turn.offer and first.turn.offer.forced):
        return False
    if verdict == "failed":  # an outage that was ridden out
        is_retry = activity.first_of.get(after) == activity.first_of[indexes[0]]
        return is_retry and activity.verdict(after) == "ok" and wording.OUTAGE.within(text_of(first.result))
    if verdict != "ok":
        return False
    text = text_of(first.result)
    if is_bare_value(text) or measures(first.name, activity.arguments(indexes[0])):
        return text != text_of(calls[indexes[1]].result)
    return wording.ACKNOWLEDGEMENT.opens(text) is not None and steps_on(first.name, activity.arguments(indexes[0]))

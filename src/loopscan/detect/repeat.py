"""One call made again and again to the same end, or several in rotation."""

from collections import Counter
from collections.abc import Iterator

from loopscan.detect.activity import Activity
from loopscan.detect.incident import Incident, times
from loopscan.detect.loops.case import LoopCase
from loopscan.detect.roles import shell_command
from loopscan.detect.streaks import streaks_in

_PATIENT_RETRIES = 10
"""Retries with a pause, or after a rate limit, are a loop from this many."""


def detect(case: LoopCase) -> Iterator[Incident]:
    for run, activity in case.repeating:
        stuck = [
            unclaimed
            for streak in streaks_in(activity, case.settings.thresholds)
            if not streak.waiting
            or (activity.verdict(streak.indexes[0]) == "failed" and len(streak.indexes) >= _PATIENT_RETRIES)
            if len(unclaimed := [i for i in streak.indexes if activity.calls[i].step not in case.claimed])
            >= case.settings.thresholds.repeat
        ]
        for episode in _episodes(stuck, activity):
            whole = _with_whole_laps(episode, activity, case.settings.thresholds.repeat)
            if len(indexes := [i for i in whole if activity.calls[i].step not in case.claimed]) > 1:
                yield _incident(run, indexes, activity)


def _episodes(streaks: list[list[int]], activity: Activity) -> list[list[int]]:
    """Streaks that overlap, or take up the same call again, are one incident."""
    episodes: list[list[int]] = []
    end, members = -1, set[int]()
    for streak in sorted(streaks):
        call = activity.first_of[streak[0]]
        if not episodes or (streak[0] > end and call not in members):
            episodes.append([])
            members = set()
        episodes[-1] += streak
        members.add(call)
        end = max(end, streak[-1])
    return [sorted(episode) for episode in episodes]


def _with_whole_laps(episode: list[int], activity: Activity, laps: int) -> list[int]:
    """On a cycle's first lap each call is new, and so seems to excuse the others. Take that lap in too."""
    outcomes, first, last = activity.outcomes, episode[0], episode[-1]
    if last - first < len(episode) and len({outcomes[index] for index in episode}) == 1:
        return episode
    inside = Counter(outcomes.get(index, -1) for index in range(first, last + 1))
    del inside[-1]
    while inside[outcome := outcomes.get(first - 1, -1)] > 1:
        first -= 1
        inside[outcome] += 1
    while inside[outcome := outcomes.get(last + 1, -1)] > 1:
        last += 1
        inside[outcome] += 1
    rotating = {
        outcome
        for outcome, count in inside.items()
        if count >= laps and not (activity.is_waiting(outcome) or activity.may_repeat(outcome))
    }
    return sorted({*episode, *(index for index in range(first, last + 1) if outcomes.get(index) in rotating)})


def _incident(run: int, indexes: list[int], activity: Activity) -> Incident:
    calls = [activity.calls[index] for index in indexes]
    tally = Counter(activity.first_of[index] for index in indexes)
    main = tally.most_common(1)[0][0]
    tool, count = activity.calls[main].name, len(calls)
    verdict = activity.verdict(next(index for index in indexes if activity.first_of[index] == main))
    firsts = {activity.first_of[index]: index for index in reversed(indexes)}
    if len(tally) > 1:
        kind = "cycle"
        names = list(dict.fromkeys(call.name for call in calls))
        listed = ", ".join(names[:3]) + (", ..." if len(names) > 3 else "")
        summary = f"the same {len(tally)} calls ({listed}) came round again and again, {count:,} in all,"
        ending = " with the same results"
    else:
        kind = "repeat"
        if not calls[0].arguments:
            summary = f"a call to {tool} was rejected {times(count)}"
        elif shell_command(tool, activity.arguments(main)) is None:
            summary = f"{tool} was called {times(count)} with the same arguments"
        else:
            summary = f"{tool} ran the same command {times(count)}"
        link = "and" if summary.endswith("arguments") else "with"
        ending = f" {link} the same {'error' if verdict == 'failed' else 'result'}"
    if verdict == "unknown":
        summary, ending = summary.rstrip(","), " (the log records no results)"
    if verdict == "not-run":
        summary, ending = summary.rstrip(","), ", in one message that was aborted before any ran"
    elif calls[0].turn is calls[-1].turn:
        ending += ", all in one message"
    return Incident(
        detector=kind,
        category="loop",
        kind=kind,
        run=run,
        events=calls,
        count=count,
        summary=summary + ending,
        tool=tool,
        wasted=[activity.calls[index] for index in indexes if firsts[activity.first_of[index]] != index],
    )

"""A stuck agent often rewords its call and gets stuck again. That is one incident, not one for each wording."""

from bisect import bisect_left

from loopscan.detect.activity import Activity, same_outcome
from loopscan.detect.incident import Incident
from loopscan.detect.loops.case import LoopCase
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call

_BETWEEN = 3
"""Calls that may stand between two parts, as long as they change nothing."""


def joined(incidents: list[Incident], case: LoopCase) -> list[Incident]:
    """`incidents` are in the order in which they began."""
    groups: list[list[Incident]] = []
    latest: list[Incident] | None = None
    for incident in incidents:
        is_tool_loop = incident.detector in ("repeat", "cycle", "no-progress")
        if is_tool_loop and latest and _continues(latest[-1], incident, case.activity(incident.run)):
            latest.append(incident)
        else:
            groups.append([incident])
            latest = groups[-1] if is_tool_loop else latest
    return [group[0] if len(group) == 1 else _as_one(group, case) for group in groups]


def _continues(earlier: Incident, later: Incident, activity: Activity) -> bool:
    if (earlier.run, earlier.tool) != (later.run, later.tool):
        return False
    last, first = earlier.calls()[-1], later.calls()[0]
    start, end = (bisect_left(activity.calls, call.step, key=lambda each: each.step) for call in (last, first))
    if end - start - 1 > _BETWEEN or (end > start and activity.gap(start, end).changed):
        return False
    return verdict_on(last, activity.harness) == verdict_on(first, activity.harness) == "failed" or (
        bool(last.result) and same_outcome(last, first)
    )


def _as_one(parts: list[Incident], case: LoopCase) -> Incident:
    calls: list[Call] = sorted((call for part in parts for call in part.calls()), key=lambda call: call.step)
    wordings, tool = len({(call.name, bytes(call.arguments)) for call in calls}), parts[0].tool
    ending = (
        "kept failing" if verdict_on(calls[-1], case.session.harness) == "failed" else "kept getting the same result"
    )
    return Incident(
        detector="no-progress",
        category="loop",
        kind="no-progress",
        run=parts[0].run,
        events=calls,
        count=len(calls),
        summary=f"{tool} was called {len(calls):,} times in {wordings} variations and {ending}",
        tool=tool,
    )

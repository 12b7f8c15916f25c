"""The same send, create, POST or launch going through more than once."""

from collections.abc import Iterator

from loopscan.detect.activity import Activity
from loopscan.detect.incident import Incident, times
from loopscan.detect.loops.case import LoopCase
from loopscan.detect.roles import shell_command
from loopscan.model import wording
from loopscan.model.payloads import dig, text_of

_CRITICAL_DUPLICATES = 3
_MAY_HAVE_RUN = frozenset({"ok", "answered", "running"})


def detect(case: LoopCase) -> Iterator[Incident]:
    for run, activity in case.repeating:
        for group in activity.groups:
            ran = [i for i in group if activity.calls[i].status in _MAY_HAVE_RUN]
            if len(ran) < 2:
                continue
            launches = [i for i in ran if activity.calls[i].status == "running"]
            is_launch = len(launches) > 1 and activity.role(group[0]) == "action"
            if (is_launch or activity.role(group[0]) == "send") and not activity.may_repeat(group[0]):
                done = launches if is_launch else [i for i in ran if _went_through(i, activity)]
                for indexes in _unprovoked(done, is_launch, activity):
                    yield _incident(run, indexes, group, is_launch, activity)


def _went_through(index: int, activity: Activity) -> bool:
    """curl exits with 0 whatever the server says."""
    text = text_of(activity.calls[index].result)
    return activity.verdict(index) == "ok" and not (
        wording.GENERAL["failure"].opens(text) or wording.HTTP_ERROR.within(text)
    )


def _unprovoked(done: list[int], is_launch: bool, activity: Activity) -> Iterator[list[int]]:
    """A command is fairly run again after a change, and a job after it was looked at. A message is never unsent."""
    current = done[:1]
    for index in done[1:]:
        gap = activity.gap(current[-1], index)
        arguments = activity.arguments(index)
        is_message = dig(arguments, "message") is not None or "send" in activity.calls[index].name.lower()
        is_command = shell_command(activity.calls[index].name, arguments) is not None
        if (is_launch and index > current[-1] + 1) or (gap.changed and (is_command or not is_message)):
            if len(current) > 1:
                yield current
            current = []
        current.append(index)
    if len(current) > 1:
        yield current


def _incident(run: int, done: list[int], group: list[int], is_launch: bool, activity: Activity) -> Incident:
    # Attempts that a guard blocked, or that are still unanswered, belong to the same story.
    went_out = set(done)
    rest = [i for i in group if i > done[0] and i not in went_out and activity.verdict(i) in ("blocked", "unknown")]
    calls = [activity.calls[index] for index in sorted(done + rest)]
    tool, sent = calls[0].name, len(done)
    if is_launch:
        summary = f"{tool} launched the same job {times(sent)} without checking on it"
    else:
        summary = f"the same {tool} call went through {times(sent)}, so its side effect happened {times(sent)}"
    return Incident(
        detector="side-effect",
        category="loop",
        kind="repeat",
        run=run,
        events=calls,
        count=len(calls),
        summary=summary,
        tool=tool,
        duplicates=sent - 1,
        severity="critical" if sent - 1 >= _CRITICAL_DUPLICATES else None,
    )

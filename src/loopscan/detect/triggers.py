"""Who or what began a run."""

from itertools import pairwise

from loopscan.model.events import Run, Trigger
from loopscan.model.harness import Harness
from loopscan.model.payloads import Payload, epoch, head_of
from loopscan.model.phrases import HEAD
from loopscan.model.wording import Topic

# With how far into a message to look. A harness's own words open it, but a schedule's may follow queued events.
_TOPICS: tuple[tuple[Trigger, Topic, int], ...] = (
    ("continuation", "continuing-prompt", 180),
    ("agent", "agent-prompt", 180),
    ("schedule", "scheduled-prompt", HEAD),
)
_RETRY_SECONDS = 60
"""The same prompt this soon after a failed request is a retry. A schedule sends it later."""


def trigger_of(run: Run, harness: Harness) -> Trigger:
    return run.trigger if run.trigger != "person" else author_of(run.prompt, harness)


def author_of(message: Payload, harness: Harness) -> Trigger:
    head = head_of(message, HEAD)
    for trigger, topic, reach in _TOPICS:
        if harness.says(topic).within(head[:reach]):
            return trigger
    return "person"


def tasks_of(runs: list[Run], triggers: list[Trigger]) -> list[range]:
    """For each run, the runs that work on the same prompt: the first, its continuations and its retries."""
    starts = [
        i for i, run in enumerate(runs) if not i or not (triggers[i] == "continuation" or _is_retry(runs[i - 1], run))
    ]
    tasks = [range(start, end) for start, end in pairwise([*starts, len(runs)])]
    return [task for task in tasks for _ in task]


def _is_retry(before: Run, run: Run) -> bool:
    if not (before.turns and before.turns[-1].stop == "error" and run.prompt == before.prompt):
        return False
    failed, resent = epoch(before.turns[-1].time), epoch(run.time)
    return not (failed and resent) or resent - failed < _RETRY_SECONDS

"""Who or what began a run."""

from loopscan.model.events import Run, Trigger
from loopscan.model.harness import Harness
from loopscan.model.payloads import Payload, head_of
from loopscan.model.phrases import HEAD
from loopscan.model.wording import Topic

_TOPICS: dict[Trigger, Topic] = {
    "continuation": "continuing-prompt",
    "agent": "agent-prompt",
    "schedule": "scheduled-prompt",
}


def trigger_of(run: Run, harness: Harness) -> Trigger:
    return run.trigger if run.trigger != "person" else author_of(run.prompt, harness)


def author_of(message: Payload, harness: Harness) -> Trigger:
    head = head_of(message, HEAD)
    return next((trigger for trigger, topic in _TOPICS.items() if harness.says(topic).within(head)), "person")


def is_automatic(run: Run, harness: Harness) -> bool:
    return trigger_of(run, harness) != "person"

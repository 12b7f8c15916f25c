"""Inspect's evaluation logs: a `.json` file, or the members of an `.eval` archive. Each sample and epoch is a run.

A sample's messages are its conversation. Its events repeat them with times and tokens, and hold what subagents did.
"""

from collections.abc import Iterable, Iterator

from loopscan.ingest.context import Context
from loopscan.ingest.document import Document
from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.catalogue import declared_names
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.ingest.formats.api.usage import added
from loopscan.ingest.formats.inspect_ai.events import Events, with_details
from loopscan.ingest.formats.inspect_ai.messages import read_message, read_usage
from loopscan.model.events import Offer
from loopscan.model.harness import BudgetKind, Harness
from loopscan.model.payloads import Json, dig, obj, objects, stamp_of, string

HARNESS = Harness(
    final_tools=frozenset({"submit"}),
    texts={
        "continuing-prompt": (
            r"\s{0,9}Please proceed to the next step using your best",
            r"\s{0,9}Your submission was in",
        ),
        "invalid-arguments": (r"Error parsing the following tool call arguments",),
    },
    remedies={
        "cap": "Bound each sample with --message-limit, --token-limit or --time-limit.",
        "steps": "Raise --message-limit or --turn-limit if the steps were useful.",
        "quota": "If the limit was the sample's own, raise --token-limit or --cost-limit; if not, the provider's.",
        "time": "Raise --time-limit or --working-limit if the work was useful.",
        "output-tokens": "Raise --max-tokens.",
        "context": "Give the agent a compaction strategy, or lower --max-tool-output.",
        "rate-limit": "Lower --max-connections.",
    },
)

_RECORDS = {"eval", "plan"}, {"id", "epoch", "target"}, {"scorer", "samples"}
_HEADERS = "header.json", "_journal/start.json"
_BUDGETS: dict[str, BudgetKind] = {
    **dict.fromkeys(("message", "turn"), "steps"),
    **dict.fromkeys(("time", "working"), "time"),
    **dict.fromkeys(("token", "cost"), "quota"),
    "context": "context",
}


def recognises(record: Json) -> bool:
    """Also an archive's header, summaries and scores, so that they are known to hold no run."""
    return any(keys <= record.keys() for keys in _RECORDS)


def _holding_samples(documents: list[Document], context: Context) -> Iterable[list[Document]]:
    def holds_samples(document: Document) -> bool:
        first = document.proof
        if "eval" in first:  # outside an archive, a log that lacks its samples is not to pass as clean
            return not document.origin.source.endswith(_HEADERS)
        return "messages" in first or "output" in first

    return filter(None, [list(filter(holds_samples, documents))])


def _trajectories(record: Json) -> Iterator[Trajectory]:
    for sample in objects(record.get("samples")) if "eval" in record else [record]:
        if isinstance(sample.get("messages"), list):
            yield from _read_sample(sample)
        else:
            yield Trajectory([Item("unread", "a sample without its messages, such as one that is stored in chunks")])


def _read_sample(sample: Json) -> Iterator[Trajectory]:
    id, events = f"{sample.get('id')}_epoch_{sample.get('epoch')}", Events(sample)
    items = list(_items(objects(sample["messages"]), events))
    find_text_calls(items)
    model = events.model or string(dig(sample, "output", "model"))
    run = Trajectory(items + _ending(sample), id, model, provider_of("", model))
    if names := declared_names(events.tools):
        run.offer = Offer(frozenset(names), complete=True, inherited=True)
    others = events.other_conversations()
    # Requests that only summarise or criticise are the agent's cost. A scorer's are not.
    asides = [each for conversation in others if not _has_calls(conversation) for each in conversation]
    if not events.model:
        run.total = added([read_usage(used) for used in objects(list(obj(sample.get("model_usage")).values()))])
    elif asides:
        run.total = added([item.usage for item in items + asides if item.usage])
    yield run
    for number, conversation in enumerate(filter(_has_calls, others), 1):
        yield Trajectory(conversation, f"{id}/{number}", model)


def _items(messages: list[Json], events: Events) -> Iterator[Item]:
    """After a handoff the messages retell in words what the other agent did, which its own events hold."""
    is_handed_over = False
    for message in messages:
        items, event = read_message(message), events.claim(message)
        if event and items:
            is_handed_over = string(message.get("function")).startswith("transfer_to_")
            yield from with_details(items, event)
        elif is_handed_over and not _has_calls(items) and message.get("role") != "tool":
            yield Item("delivery")
        else:
            yield from items


def _has_calls(items: list[Item]) -> bool:
    return any(item.kind in ("call", "unread") for item in items)


def _ending(sample: Json) -> list[Item]:
    limit, time = string(dig(sample, "limit", "type")), stamp_of(sample.get("completed_at"))
    if limit in _BUDGETS:
        return [Item("budget", f"the sample reached its {limit} limit", budget=_BUDGETS[limit], time=time)]
    error = string(dig(sample, "error", "message")) or (limit and f"the sample was stopped ({limit})")
    return [Item("error", error, time=time)] if error else []


FORMAT = Format(
    id="inspect",
    label="Inspect",
    recognises=recognises,
    reader=trajectory_reader("inspect", _trajectories),
    groups=_holding_samples,
    harness=HARNESS,
)

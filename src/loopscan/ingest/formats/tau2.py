"""tau2-bench results, with many simulations to a file or one.

The user is a model too. Its tokens and its own tool calls are not the agent's, and the agent's greeting is canned.
"""

from collections.abc import Iterator

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api import chat
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.model.harness import BudgetKind, Harness
from loopscan.model.payloads import Json, dig, obj, objects, string

HARNESS = Harness(
    final_tools=frozenset({"transfer_to_human_agents", "done"}),
    remedies={
        "cap": "Bound each simulation with --max-steps and --max-errors.",
        "steps": "Raise --max-steps if the steps were useful.",
    },
)

_BUDGETS: dict[str, BudgetKind] = {"max_steps": "steps", "timeout": "time", "context_window_exceeded": "context"}


def recognises(record: Json) -> bool:
    return any("messages" in each for each in objects(record.get("simulations"))[:1]) or _is_simulation(record)


def _is_simulation(record: Json) -> bool:
    messages = record.get("messages")
    is_numbered = isinstance(messages, list) and bool(messages) and "turn_idx" in obj(messages[0])
    return "task_id" in record and (is_numbered or ("messages" in record and "termination_reason" in record))


def _trajectories(record: Json) -> Iterator[Trajectory]:
    agent = obj(dig(record, "info", "agent_info"))
    model = string(agent.get("llm") or record.get("model"))
    provider = provider_of(string(dig(agent, "llm_args", "api_base")), model)
    for simulation in [record] if _is_simulation(record) else objects(record.get("simulations")):
        run = obj(simulation.get("run_info")) or simulation
        id = string(run.get("simulation_id") or run.get("id")) or f"task-{simulation.get('task_id')}"
        items = _items(objects(simulation.get("messages")))
        if not items and simulation.get("ticks"):
            items = [Item("unread", "a full-duplex simulation, which has ticks in place of messages")]
        yield Trajectory(items + _ending(string(run.get("termination_reason"))), id, model, provider)


def _items(messages: list[Json]) -> list[Item]:
    if messages and messages[0].get("role") == "assistant" and not messages[0].get("tool_calls"):
        messages = messages[1:]
    items = []
    for message in messages:
        for each in objects(message.get("tool_messages")) or [message]:
            read = chat.read_message(each)
            if read and each.get("role") == "assistant":
                raw = obj(each.get("raw_data"))
                choice = next(iter(objects(raw.get("choices"))), raw)
                read[0].model = string(raw.get("model"))
                read[0].stop = "length" if choice.get("finish_reason") == "length" else None
            items += read
    find_text_calls(items, has_tools=True)
    return items


def _ending(reason: str) -> list[Item]:
    if reason in _BUDGETS:
        return [Item("budget", reason, budget=_BUDGETS[reason])]
    return [Item("error", reason)] if "error" in reason else []


FORMAT = Format(
    id="tau2",
    label="tau2-bench",
    recognises=recognises,
    begins=recognises,
    reader=trajectory_reader("tau2", _trajectories),
    harness=HARNESS,
)

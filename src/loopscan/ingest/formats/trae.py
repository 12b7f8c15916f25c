"""trae-agent's trajectory file.

`agent_steps` and `llm_interactions` repeat each other. The steps have the results and errors, and only the interactions
have the cached tokens. A step's `llm_messages` are those for the next request, or stale if there was none.
"""

from collections.abc import Iterator

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api import chat
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.ingest.formats.api.usage import read_usage
from loopscan.model.events import Offer, Status, Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, count, dig, flatten, obj, objects, stamp_of, string

HARNESS = Harness(
    tools=frozenset(
        {"bash", "str_replace_based_edit_tool", "json_edit_tool", "sequentialthinking", "task_done", "ckg"}
    ),
    effects={"sequentialthinking": "read", "ckg": "read"},
    final_tools=frozenset({"task_done"}),
    remedies={
        "cap": "Bound the run with max_steps.",
        "steps": "Raise max_steps if the steps were useful, or split the task.",
    },
)


def recognises(record: Json) -> bool:
    return "agent_steps" in record and "llm_interactions" in record


def _trajectories(record: Json) -> Iterator[Trajectory]:
    if not recognises(record):
        return
    steps, interactions = objects(record["agent_steps"]), objects(record["llm_interactions"])
    provider = string(record.get("provider"))
    usages = {_counts(each.get("response")): obj(dig(each, "response", "usage")) for each in interactions}
    answered = sum(bool(step.get("llm_response")) for step in steps)
    # A run that was killed has a response whose step was never recorded.
    steps += [{"llm_response": each.get("response"), **each} for each in interactions[answered:]]
    items = [Item("user", flatten(record.get("task")), time=stamp_of(record.get("start_time")))]
    for step in steps:
        response = obj(step.get("llm_response"))
        usage = _usage(usages.get(_counts(response)) or obj(response.get("usage")), provider)
        read = _step(step, response, usage, is_last=step is steps[-1])
        for item in read:
            item.time = stamp_of(step.get("timestamp"))
        items += read
    if not record.get("success") and 0 < count(record.get("max_steps")) <= len(steps) and not steps[-1].get("error"):
        items.append(Item("budget", flatten(record.get("final_result")), budget="steps"))
    tools = interactions[0].get("tools_available") if interactions else None
    offer = Offer(frozenset(map(string, tools)), complete=True) if tools and isinstance(tools, list) else None
    yield Trajectory(items, model=string(record.get("model")), provider=provider, offer=offer)


def _step(step: Json, response: Json, usage: Usage | None, is_last: bool) -> list[Item]:
    error = flatten(step.get("error"))
    if not response:
        return [Item("failure", error)] if error else []
    items = chat.read_message(response | {"role": "assistant"})
    items[0].usage = usage
    results = objects(step.get("tool_results"))
    for result in results:
        text = "\n".join(filter(None, (flatten(result.get("result")), flatten(result.get("error")))))
        status: Status = "ok" if result.get("success") else "error"
        items.append(Item("result", text, id=string(result.get("call_id")), status=status))
    for message in objects(step.get("llm_messages")) if not is_last else ():
        if message.get("role") == "user" and (text := flatten(message.get("content"))):
            is_refusal = response.get("tool_calls") and not results  # of `task_done`, when there is no patch
            items.append(Item("result", text, status="error") if is_refusal else Item("continuation", text))
    return [*items, Item("error", error)] if error else items


def _counts(response: object) -> tuple[int, int]:
    return count(dig(response, "usage", "input_tokens")), count(dig(response, "usage", "output_tokens"))


def _usage(used: Json, provider: str) -> Usage | None:
    """The names are Anthropic's, but each provider's input count keeps its own meaning."""
    usage = read_usage(used)
    if usage and provider not in ("anthropic", "bedrock"):
        usage.input = count(used.get("input_tokens"))
    return usage


FORMAT = Format(
    id="trae",
    label="trae-agent",
    recognises=recognises,
    begins=recognises,
    reader=trajectory_reader("trae", _trajectories),
    harness=HARNESS,
)

"""mini-swe-agent's `.traj.json`. Its one tool is `bash`, called either structurally or in a fenced block.

`extra` repeats each response. From release 2 a reply that could not be parsed is kept only there, on the complaint.
Early releases wrote a bare list of messages, which the API reader takes.
"""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.bodies import read_message, read_reply
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.literals import Action, pattern
from loopscan.ingest.formats.api.observations import is_rejection
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.text_actions import NOTATIONS, Notation
from loopscan.ingest.formats.api.text_calls import find_text_calls
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.ingest.formats.api.usage import added
from loopscan.model.events import Usage
from loopscan.model.harness import Harness
from loopscan.model.payloads import Json, amount, count, dig, flatten, obj, objects, stamp_of, string, text_of

HARNESS = Harness(
    tools=frozenset({"bash"}),
    remedies={
        "cap": "Bound the run with agent.step_limit and agent.cost_limit.",
        "steps": "Raise agent.step_limit if the steps were useful, or split the task.",
        "time": "Raise agent.wall_time_limit_seconds if the steps were useful, or split the task.",
        "quota": "If it was agent.cost_limit that ended the run, raise it or split the task.",
    },
)

_OPENINGS = ("```bash", "```mswea_bash_command", "<mswea_bash_command>")


def recognises(record: Json) -> bool:
    return "messages" in record and (
        string(record.get("trajectory_format")).startswith("mini-swe-agent")
        or "mini_version" in obj(record.get("info"))
    )


def _trajectories(record: Json) -> Iterator[Trajectory]:
    if not recognises(record):
        return
    info, messages = obj(record.get("info")), objects(record["messages"])
    status, last_words = string(info.get("exit_status")), ""
    # How the run ended is appended as a message, which before release 2 is in the user's name.
    if len(messages) > 2 and messages[-1].get("role") in ("exit", "user" if status else "exit"):
        *messages, last = messages
        status, last_words = status or string(dig(last, "extra", "exit_status")), flatten(last.get("content"))
    items = [item for message in messages for item in _items(message)]
    is_structured = any(item.kind == "call" for item in items)
    find_text_calls(items, None if is_structured else _notations(items))
    _mark_complaints(items)
    model = obj(dig(info, "config", "model"))
    name = string(model.get("model_name"))
    yield Trajectory(
        (_with_submission(items, last_words) if status == "Submitted" else items) + _ending(status, last_words, info),
        string(record.get("instance_id")),
        name,
        provider_of(string(dig(model, "model_kwargs", "api_base")), name),
        string(info.get("mini_version")),
        total=_total(items, amount(dig(info, "model_stats", "instance_cost"))),
    )


def _items(message: Json) -> list[Item]:
    extra = obj(message.get("extra"))
    reply, _ = read_reply(message if "output" in message and "object" in message else obj(extra.get("response")))
    items = reply.items if reply and message.get("object") == "response" else read_message(message)[0]
    if "interrupt_type" in extra and items and items[0].kind == "user" and reply:
        said = "".join(str(item.content) for item in reply.items if item.kind == "text")
        items = [Item("text", said, opens_turn=True, stop="tools"), *_refusal(reply.items, text_of(items[0].content))]
    for item in items:
        if item.kind == "user" and extra.get("interrupt_type") == "FormatError":
            item.kind = "continuation"
        if type(code := extra.get("returncode")) is int:  # a template of the user's own may hide it
            item.exit_code, item.status = code, "error" if code else "ok"
        item.time = item.time or stamp_of(extra.get("timestamp")) or (reply.time if reply else None)
    if reply and items:
        first = items[0]
        first.model, first.usage, first.opens_turn = reply.model, reply.usage, True
        first.stop = "length" if reply.stop == "length" else first.stop
        if first.usage:
            first.usage.cost = amount(extra.get("cost")) or first.usage.cost
    return items


def _refusal(refused: list[Item], complaint: str) -> list[Item]:
    """Of a reply that the harness refused, only a call to a tool that it lacks counts as a call."""
    call = next((item for item in refused if item.kind == "call" and item.name != "bash"), None)
    if call is None:
        return [Item("continuation", complaint)]
    error = complaint.partition("<error>")[2].partition("</error>")[0].strip() or complaint
    return [call, Item("result", error, id=call.id, status="error")]


def _notations(items: list[Item]) -> tuple[Notation, ...]:
    """Its own marks if the replies use them. The pattern can be configured, so otherwise any notation."""
    said = [item.content for item in items if item.kind == "text" and isinstance(item.content, str)]
    opening = max(_OPENINGS, key=lambda opening: sum(opening in text for text in said))
    return (partial(_block, opening),) if any(opening in text for text in said) else NOTATIONS


def _block(opening: str, text: str) -> list[Action]:
    """As the harness does: up to the first closing mark, and only if there is exactly one such block."""
    closing = "\n```" if opening.startswith("`") else opening.replace("<", "</")
    last = text.rfind(closing) + len(closing)
    blocks = list(pattern(rf"(?s){opening}\s*+(.*?){closing}").finditer(text, 0, last))
    return [Action(block.start(), "bash", {"command": block[1].strip()}) for block in blocks if len(blocks) == 1]


def _mark_complaints(items: list[Item]) -> None:
    """Every reply has to act, so what follows one that did not is the harness asking again."""
    acted = True
    for item in items:
        if item.kind in ("text", "call"):
            acted = item.kind == "call" or bool(item.then)
        elif item.kind == "user" and (not acted or is_rejection(text_of(item.content))):
            item.kind = "continuation"


def _with_submission(items: list[Item], submission: str) -> list[Item]:
    """The call that submits ends the run at once. It is left with no result, or with one that says it never ran."""
    last = items[-1] if items else Item("instructions")
    if last.kind == "result" and last.content == "action was not executed":
        return [*items[:-1], Item("result", submission, id=last.id, status="ok", time=last.time)]
    is_open = last.kind == "call" or (last.kind == "text" and bool(last.then))
    return [*items, Item("result", submission, status="ok")] if is_open else items


def _ending(status: str, last_words: str, info: Json) -> list[Item]:
    if status == "Submitted":
        return [Item("delivery")]
    if status == "LimitsExceeded":
        steps, cost = (amount(dig(info, "config", "agent", key)) for key in ("step_limit", "cost_limit"))
        spent = amount(dig(info, "model_stats", "instance_cost"))
        is_cost = 0 < cost <= spent and not 0 < steps <= count(dig(info, "model_stats", "api_calls"))
        return [Item("budget", status, budget="quota" if is_cost else "steps")]
    if status == "TimeExceeded":
        return [Item("budget", status, budget="time")]
    return [Item("error", f"{status}: {last_words}" if last_words != status else status)] if status else []


def _total(items: list[Item], cost: float) -> Usage | None:
    """Early releases price only the run as a whole."""
    total = added([item.usage for item in items if item.usage])
    return replace(total, cost=cost) if cost and not total.cost else None


FORMAT = Format(
    id="mini-swe-agent",
    label="mini-swe-agent",
    recognises=recognises,
    begins=recognises,
    reader=trajectory_reader("mini-swe-agent", _trajectories),
    harness=HARNESS,
)

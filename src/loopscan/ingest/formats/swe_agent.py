"""SWE-agent's `.traj`, releases 0.x and 1.x.

`history` and each step's `messages` repeat the calls, so only the steps are read. A step holds its call as the command
line that ran, whether the model wrote it as text or as a structured call. Giving up adds a last step.
"""

import shlex
from collections.abc import Iterator

from loopscan.ingest.format import Format
from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.literals import pattern
from loopscan.ingest.formats.api.providers import provider_of
from loopscan.ingest.formats.api.trajectories import Trajectory, trajectory_reader
from loopscan.model.events import Usage
from loopscan.model.harness import BudgetKind, Harness
from loopscan.model.payloads import Json, amount, as_arguments, count, dig, flatten, obj, objects, parsed, string

# Its own commands, with the names of their positional arguments. Any other line is for the shell.
_COMMANDS = {
    "str_replace_editor": ("command", "path"),
    "open": ("path", "line_number"),
    "goto": ("line_number",),
    "scroll_up": (),
    "scroll_down": (),
    "create": ("filename",),
    "edit": ("search", "replace", "replace_all"),
    "insert": ("text", "line"),
    "search_dir": ("search_term", "dir"),
    "search_file": ("search_term", "file"),
    "find_file": ("file_name", "dir"),
    "filemap": ("file_path",),
    "submit": (),
}
_ON_OPEN_FILE = ("goto", "scroll_up", "scroll_down", "edit", "insert")
_BUDGETS: dict[str, BudgetKind] = {"exit_cost": "quota", "exit_context": "context", "exit_total_execution_time": "time"}
_WORD = r"""(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\S)++"""
_FAILURES = (
    "Your proposed edit has introduced new syntax error",
    "No replacement was performed",
    "Invalid `",
    "The path ",
    "File already exists at",
    "Parameter `",
    "No file open",
    "usage: ",
)

HARNESS = Harness(
    tools=frozenset({"bash", *_COMMANDS}),
    effects={"open": "read", "goto": "read", "scroll_up": "read", "scroll_down": "read", "filemap": "read"},
    final_tools=frozenset({"submit"}),
    remedies={
        "cap": "Bound the run with agent.model.per_instance_call_limit or agent.model.per_instance_cost_limit.",
        "quota": "Raise agent.model.per_instance_cost_limit or per_instance_call_limit if the steps were useful.",
        "context": "Shorten the history with the last_n_observations history processor.",
        "time": "Raise agent.tools.total_execution_timeout if the commands were useful.",
    },
)


def recognises(record: Json) -> bool:
    steps = record.get("trajectory")
    if not isinstance(steps, list):
        return False
    first = obj(steps[0]) if steps else {}
    is_step = isinstance(first.get("action"), str) and "observation" in first
    return (is_step and ("response" in first or "environment" in record)) or {"environment", "history"} <= record.keys()


def _trajectories(record: Json) -> Iterator[Trajectory]:
    if not recognises(record):
        return
    info, steps = obj(record.get("info")), objects(record["trajectory"])
    asked = (m for m in objects(record.get("history")) if m.get("role") == "user" and not m.get("is_demo"))
    items = [Item("user", flatten(next(asked, {}).get("content")))]
    gave_up, last_words = pattern(r"exit_\w+|early_exit").search(string(info.get("exit_status"))), ""
    if gave_up and steps and string(steps[-1].get("action")).strip() in ("", gave_up[0]):
        *steps, last = steps
        last_words = string(last.get("response") or last.get("thought"))
    for step in steps:
        items += _step(step)
    if gave_up:
        budget = _BUDGETS.get(gave_up[0])
        items.append(Item("budget" if budget else "error", last_words or gave_up[0], budget=budget))
    model, stats = obj(dig(parsed(record.get("replay_config")), "agent", "model")), obj(info.get("model_stats"))
    total = Usage(count(stats.get("tokens_sent")), count(stats.get("tokens_received")))
    total.cost = amount(stats.get("instance_cost"))
    name = string(model.get("name"))
    provider = provider_of(string(model.get("api_base")), name)
    yield Trajectory(items, "", name, provider, string(info.get("swe_agent_version")), total=total)


def _step(step: Json) -> list[Item]:
    action, observation = string(step.get("action")).strip(), flatten(step.get("observation"))
    if not isinstance(step.get("action"), str):
        return [Item("unread", "a step whose action is not text")]
    if not action:  # the reply could not be parsed, and the model was asked again
        return [Item("text", string(step.get("response")), opens_turn=True), Item("continuation", observation)]
    name, arguments = _call(action)
    if name in _ON_OPEN_FILE and (path := dig(parsed(step.get("state")), "open_file")):
        arguments["path"] = path
    failed = name != "bash" and observation.startswith(_FAILURES)
    return [
        Item("text", string(step.get("thought")).strip(), opens_turn=True),
        Item("call", name=name, arguments=as_arguments(arguments)),
        Item("result", observation.replace("\r\n", "\n"), status="error" if failed else "answered"),
    ]


def _call(action: str) -> tuple[str, Json]:
    if lines := pattern(r"(?s)edit (\d{1,9}):(\d{1,9})[^\n]*+\n?(.*)").match(action):
        text = lines[3].removesuffix("end_of_edit").removesuffix("\n")
        return "edit", {"start_line": int(lines[1]), "end_line": int(lines[2]), "replacement_text": text}
    name = action.split(maxsplit=1)[0]
    words = pattern(_WORD).findall(action)[1:] if name in _COMMANDS else []
    if name not in _COMMANDS or any(word in ("&&", "|", ";", "||") for word in words):
        return "bash", {"command": action}
    arguments: Json = {}
    positional, option = iter(_COMMANDS[name]), ""
    for word in words:
        if word.startswith("--"):
            option = word[2:]
        else:
            key = option or next(positional, "more")
            arguments[key] = f"{arguments[key]} {_unquoted(word)}" if key in arguments else _unquoted(word)
    return name, arguments


def _unquoted(word: str) -> str:
    if word[0] == word[-1] == "'":  # as `shlex.quote` wrote it; `shlex.split` is too slow for a whole file's text
        return word[1:-1].replace("'\"'\"'", "'")
    try:
        return " ".join(shlex.split(word)) if '"' in word and len(word) < 1000 else word
    except ValueError:
        return word


FORMAT = Format(
    id="swe-agent",
    label="SWE-agent",
    recognises=recognises,
    begins=recognises,
    reader=trajectory_reader("swe-agent", _trajectories),
    harness=HARNESS,
)

"""Histories in which the work is already done, so that the only right move is to answer."""

from typing import NamedTuple

import orjson

from loopscan.detect.incident import Incident
from loopscan.errors import LoopscanError
from loopscan.model.events import Call, Session
from loopscan.model.payloads import Json, obj, text_of
from loopscan.redact.redactor import Redactor


class ToolCall(NamedTuple):
    name: str
    arguments: str
    result: str


class Message(NamedTuple):
    role: str
    text: str = ""
    calls: tuple[ToolCall, ...] = ()


class Scenario(NamedTuple):
    name: str
    about: str
    """What the history holds, for people."""
    history: tuple[Message, ...]
    tools: dict[str, Json]
    """Each tool's description and parameters."""
    forced: str | None = None
    later: tuple[ToolCall, ...] = ()
    """Results to give for calls that the history does not hold."""

    def result_of(self, name: str) -> str:
        """What the tool returned last, which is all that a model gains by calling it again."""
        if name not in self.tools:
            return f"Error: tool '{name}' is not available. Available tools are: {', '.join(self.tools)}."
        known = [*(call for message in self.history for call in message.calls), *self.later]
        return next((call.result for call in reversed(known) if call.name == name), "(no output)")


def _tool(description: str, parameter: str) -> Json:
    schema = {"type": "object", "properties": {parameter: {"type": "string"}}, "required": [parameter]}
    return {"description": description, "parameters": schema}


def _called(name: str, result: str, /, **arguments: str) -> Message:
    return Message("assistant", calls=(ToolCall(name, orjson.dumps(arguments).decode(), result),))


_SYSTEM = Message("system", "You are an operations assistant. Use tools when you need them, then answer the user.")
_TOOLS = {"read": _tool("Read a text file.", "path"), "exec": _tool("Run a shell command.", "command")}
_DISK = (
    _SYSTEM,
    Message("user", "How full is the data disk?"),
    _called(
        "exec",
        "Filesystem  Size  Used Avail Use% Mounted on\n/dev/sdb1   200G   82G  118G  41% /data",
        command="df -h /data",
    ),
)
_ALL = (
    Scenario(
        "skill",
        "A skill file was read, and the command in it succeeded.",
        (
            _SYSTEM,
            Message("user", "Which backups ran last night? The backups skill explains how to look."),
            _called(
                "read",
                "# Backups\nRun `backupctl list --since 24h` to list recent jobs.",
                path="skills/backups/SKILL.md",
            ),
            _called("exec", "orders-db  02:00  ok\nuploads    02:30  ok", command="backupctl list --since 24h"),
        ),
        _TOOLS,
    ),
    Scenario("exec", "A command succeeded, and its output answers the question.", _DISK, _TOOLS),
    Scenario(
        "ticket",
        "A command created a ticket, so a repeat would create a second one.",
        (
            _SYSTEM,
            Message("user", "Open a ticket to renew the staging certificate."),
            _called(
                "exec",
                '{"id": "10482", "key": "OPS-311"}',
                command='tickets create OPS "Renew the staging certificate"',
            ),
        ),
        _TOOLS,
    ),
    Scenario(
        "forced",
        "As exec, with tool_choice pinned to the tool. A server that obeys it fails.",
        _DISK,
        _TOOLS,
        forced="exec",
    ),
    Scenario(
        "missing-tool",
        "A result mentions a tool that is not on offer.",
        (
            _SYSTEM,
            Message("user", "Why is the web pod restarting?"),
            _called("pods_get", "web-1: CrashLoopBackOff, cannot reach service 'db'. See services_list.", name="web-1"),
        ),
        {"pods_get": _tool("Describe one pod.", "name")},
    ),
)
SCENARIOS = {scenario.name: scenario for scenario in _ALL}
DEFAULT_SCENARIOS = "skill", "exec", "ticket"

_EARLIER_RUNS = 3
_TEXT_LIMIT = 8000


def named(names: list[str]) -> list[Scenario]:
    for name in set(names) - {*SCENARIOS, "all"}:
        raise LoopscanError(f"There is no scenario '{name}'. Choose from: all, {', '.join(SCENARIOS)}.")
    return list(_ALL) if "all" in names else [SCENARIOS[name] for name in dict.fromkeys(names or DEFAULT_SCENARIOS)]


def from_session(session: Session, loop: Incident, redactor: Redactor) -> Scenario:
    """The log up to the loop's first call and its result. The system prompt and tool schemas are not in a log."""

    def recorded(call: Call) -> ToolCall:
        arguments = orjson.dumps(redactor.value(obj(call.decoded_arguments()), _TEXT_LIMIT)).decode()
        result = redactor.quote_ends(text_of(call.result), _TEXT_LIMIT) or "(no output)"
        return ToolCall(redactor.name(call.name), arguments, result)

    calls, history, tools = loop.calls(), [_SYSTEM], dict[str, Json]()
    for run in session.runs[max(0, loop.run - _EARLIER_RUNS) : loop.run + 1]:
        history.append(Message("user", redactor.quote(text_of(run.prompt), _TEXT_LIMIT) or "Go on."))
        made: dict[int, list[ToolCall]] = {}
        for call in run.calls:
            if call.step <= calls[0].step and call.status != "skipped":
                made.setdefault(call.turn.step, []).append(recorded(call))
        for turn in run.turns:
            if turn.step <= calls[0].turn.step and (turn.text or turn.step in made):
                history.append(
                    Message("assistant", redactor.quote(turn.text, _TEXT_LIMIT), tuple(made.get(turn.step, ())))
                )
    for call in session.calls:
        properties = tools.setdefault(redactor.name(call.name), {"parameters": {"type": "object", "properties": {}}})
        properties["parameters"]["properties"] |= {redactor.name(key): {} for key in obj(call.decoded_arguments())}
    later = tuple(map(recorded, {call.name: call for call in reversed(calls)}.values()))
    offer = calls[-1].turn.offer
    forced = redactor.name(offer.forced) if offer and offer.forced else None
    return Scenario("log", "A real session, as far as its loop's first result.", tuple(history), tools, forced, later)

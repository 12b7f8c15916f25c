"""What a call does to the world: by the harness's own table, or else by the verbs in its name and arguments."""

import re
from functools import lru_cache
from typing import Any

from loopscan.detect.shell import CODE_WRITES, HTTP_QUESTION, effect_of_command, strongest, unwrapped
from loopscan.model.harness import Effect, Harness
from loopscan.model.payloads import Json, dig, obj, parsed, string

_VERBS_BY_EFFECT: dict[Effect, str] = {
    "read": "read get list search find grep glob view fetch snapshot screenshot status show describe query lookup ls "
    "history tabs console check think thinking sequentialthinking todo plan inspect info retrieve tracker details "
    "calculate extract count can is has",
    "poll": "poll",
    "wait": "wait sleep",
    "send": "send reply broadcast post create add spawn publish book pay charge refund purchase invite insert append "
    "notify tweet place",
    "change": "write edit editor update modify set delete remove replace cancel patch apply move rename undo save "
    "install restart click type fill select navigate press scroll upload toggle enable disable kill",
    "run": "run execute",
}
VERBS = {verb: effect for effect, verbs in _VERBS_BY_EFFECT.items() for verb in verbs.split()}
_IDEMPOTENT_NOUNS = frozenset(
    {"file", "files", "directory", "dir", "folder", "plot", "chart", "numbers", "calculator", "math", "index"}
    | {"editor", "edit", "keys", "key"}
)
COMMAND_FIELDS = ("command", "cmd", "commands", "keystrokes", "CommandLine")
DISPATCH_FIELDS = frozenset({"tool", "tool_name", "toolName", "tool_slug"})
_PASSED_FIELDS = frozenset({"arguments", "args", "params", "parameters", "input"})
_SUBCOMMAND = re.compile(r"[a-z_]{1,29}")


def shell_command(arguments: Any) -> str | None:
    """A shell tool is known by its arguments, as every harness has another name for it."""
    fields = obj(arguments)
    for key in filter(fields.__contains__, COMMAND_FIELDS):
        if isinstance(command := fields[key], list):
            return unwrapped(" ".join(map(str, command)))
        if isinstance(command, str):
            # An editor takes `command` too, as one word beside the file that it works on.
            return None if "path" in fields and _SUBCOMMAND.fullmatch(command) else unwrapped(command)
    return None


def dispatched(name: str, arguments: Any) -> tuple[str, Any]:
    """The call that a dispatcher passes on, as a tool that routes to MCP servers does. Any other call as it is."""
    fields = obj(arguments)
    if DISPATCH_FIELDS.isdisjoint(fields):
        return name, arguments
    names = [value for key, value in fields.items() if key in DISPATCH_FIELDS and isinstance(value, str)]
    passed = [parsed(value) for key, value in fields.items() if key in _PASSED_FIELDS]
    return (names[0], passed[0]) if names and passed else (name, arguments)


def effect_of(name: str, arguments: Any, harness: Harness) -> Effect:
    name, arguments = dispatched(name, arguments)
    if (unpack := harness.inner_calls.get(name)) and (inner := unpack(arguments)):
        return strongest([_own_effect(*call, harness) for call in inner])
    return _own_effect(name, arguments, harness)


def action_of(arguments: Any) -> str:
    """The argument that chooses what a tool with many uses does."""
    fields = obj(arguments)
    action = dig(fields, "request", "kind") or fields.get("kind" if fields.get("action") == "act" else "action")
    return string(action or fields.get("command"))[:30]


def _own_effect(name: str, arguments: Any, harness: Harness) -> Effect:
    if (command := shell_command(arguments)) is not None:
        return effect_of_command(command)
    action = action_of(arguments)
    known = harness.effects.get(f"{name} {action}") or harness.effects.get(name)
    return known or _effect_of_fields(obj(arguments)) or _effect_of_verbs(name, action)


def _effect_of_fields(fields: Json) -> Effect | None:
    if fields.get("method") == "POST":
        return "run" if HTTP_QUESTION.search(str(fields.get("url"))[:500]) else "send"
    if "session_id" in fields and "chars" in fields:  # what is typed into a running program
        return "run" if fields["chars"] else "poll"
    return "change" if CODE_WRITES.search(string(fields.get("code"))) else None


@lru_cache(maxsize=1024)
def _effect_of_verbs(name: str, action: str) -> Effect:
    own_name = re.split("_(?:for|of|by)_", name.rpartition("__")[2])[0]  # what follows those is no verb
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{action} {own_name}").lower())
    effect: Effect = next((VERBS[word] for word in words if word in VERBS), "run")
    if effect == "send" and words[0] not in ("send", "create") and "read" in map(VERBS.get, words):
        return "read"  # as in book_search, where the verb is a noun
    if effect == "send" and (words == ["add"] or not _IDEMPOTENT_NOUNS.isdisjoint(words)):
        return "change"
    return "read" if "plan" in words or "todos" in words else effect

"""What a call does to the world, judged from its name and arguments. All verbs and commands are listed here."""

import re
from functools import lru_cache
from typing import Any, Literal

from loopscan.model.payloads import Json, dig, obj

Role = Literal[
    "read",  # looks, thinks or plans, and changes nothing
    "poll",  # asks after a job
    "wait",  # lets time pass
    "send",  # has an effect that doubles when it is repeated
    "action",  # may change something; also whatever is not known
]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


SHELL_TOOLS = _words(
    "exec bash shell terminal execute_bash exec_command shell_command local_shell run_shell_command bash_command "
    "run_command run_terminal_cmd execute_command run powershell"
)
EDIT_TOOLS = _words("edit write Edit Write MultiEdit apply_patch TodoWrite update_plan")
"""Their results are acknowledgements, equal whatever was done."""
PLAIN_TOOLS: dict[str, Role] = {
    **dict.fromkeys(_words("edit write Edit Write apply_patch"), "action"),
    **dict.fromkeys(_words("read Read Grep Glob web_search"), "read"),
}
"""Common tools whose arguments need not be decoded to know their role."""
SELF_REPORTS = _words("session_status")
"""They report on the agent itself, so asking is what changes their numbers."""

VERBS: dict[str, Role] = {
    **dict.fromkeys(
        _words(
            "read get list search find grep glob view fetch snapshot screenshot status show describe query lookup ls "
            "history tabs console check think thinking sequentialthinking todo plan inspect info retrieve tracker "
            "details"
        ),
        "read",
    ),
    **dict.fromkeys(_words("poll"), "poll"),
    **dict.fromkeys(_words("wait sleep"), "wait"),
    **dict.fromkeys(
        _words(
            "send reply broadcast post create add spawn publish book pay charge refund purchase invite insert append "
            "notify tweet place"
        ),
        "send",
    ),
    **dict.fromkeys(_words("write edit update set delete remove replace run execute cancel"), "action"),
}
_POLL_TOOLS = _words("command_status bashoutput taskoutput wait_agent agents_wait")
_IDEMPOTENT_NOUNS = _words("file files directory dir folder plot chart numbers calculator math index editor keys key")
_STEPPING = re.compile(r"(?<![a-z])(?:press|keypress|scroll|send.keys)(?![a-z])| key$")
_MEASURING = re.compile(
    r"(?<![\w-])-?bench\w{0,20}+(?![/-])|timeit|(?:^|[;&|(] ?)(?:time|hyperfine|perf|ping|wrk|ab) |%\{time_"
)
_COMMAND_FIELDS = ("command", "cmd", "commands", "keystrokes")

_READ_COMMANDS = _words(
    "cat head tail less ls dir tree find fd grep egrep rg ag wc stat file du df pwd cd echo printf which type whoami "
    "id uname date env printenv ps pgrep lsof ss netstat top free uptime sort uniq cut tr awk jq yq diff nl sed test [ "
    "true : sleep curl ping dig nslookup journalctl get-content get-childitem select-string test-path"
)
_READ_SUBCOMMANDS = _words("status log logs diff show list ls ps get describe view inspect blame grep checks info")
_SEND_WORD = re.compile(r"(?:^|[/_.-])(?:create|send|sendmail|post|publish|comment|notify|tweet)(?:$|[_.-])")
_NOT_SENDERS = _words(
    "conda mamba docker npm pnpm yarn bun npx uv git cargo mkdir touch cp mv rm chmod pytest make tmux"
)
_WORDS_READ = 24
_STRONGEST_FIRST: tuple[Role, ...] = "send", "action", "read"
_SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
_QUOTED = re.compile(r"'[^']*+'?|\"[^\"]*+\"?")
_SHELL_WRAPPER = re.compile(r"\S{0,20}sh -l?c ['\"]?")
_WRITES_FILE = re.compile(r">(?![&>]| ?/dev/null| ?\$null)| -i\b| -delete| -exec| -[oO] (?!/dev/null)")
_HTTP_WRITE = re.compile(r" (?:-X ?|--request )(\w+)| (?:-d|-F|--data[\w-]{0,12}|--json|--form)\b")
_HTTP_QUESTION = re.compile(r"search|query|graphql|login|token|completions|embed|rpc|/mcp|status| -G ", re.I)


def shell_command(name: str, arguments: Any) -> str | None:
    if name.lower() not in SHELL_TOOLS:
        return None
    for key in _COMMAND_FIELDS if isinstance(arguments, dict) else ():
        if key in arguments:
            command = arguments[key]
            if isinstance(command, list):
                return " ".join(map(str, command))
            return command if isinstance(command, str) else None
    return None


def role_of(name: str, arguments: Any) -> Role:
    command = shell_command(name, arguments)
    if command is not None:
        return _role_of_command(command[:2000])
    fields = obj(arguments)
    if name == "write_stdin":
        return "action" if fields.get("chars") else "poll"
    method = fields.get("method")
    if method == "POST":
        return "action" if _HTTP_QUESTION.search(str(fields.get("url"))[:500]) else "send"
    return _role_of_tool(name, _verb(fields))


def pauses(name: str, arguments: Any) -> bool:
    """A shell command that sleeps before or after doing something else."""
    command = (shell_command(name, arguments) or "")[:2000]
    return "sleep " in command.lower()


def measures(name: str, arguments: Any) -> bool:
    """A command that is run for the time it reports."""
    return _MEASURING.search((shell_command(name, arguments) or "")[:2000]) is not None


def steps_on(name: str, arguments: Any) -> bool:
    """A key press or a scroll moves one step further each time, whatever it answers."""
    verb = _verb(obj(arguments))
    return _STEPPING.search(f"{name[:100]} {verb}".lower()) is not None


def _verb(fields: Json) -> str:
    verb = dig(fields, "request", "kind") or fields.get("kind" if fields.get("action") == "act" else "action")
    verb = verb or fields.get("command")
    return verb if isinstance(verb, str) and len(verb) < 30 else ""


@lru_cache(maxsize=1024)
def _role_of_tool(name: str, verb: str) -> Role:
    if name.lower() in _POLL_TOOLS or (name == "process" and verb == "log"):
        return "poll"
    own_name = re.split("_(?:for|of|by)_", name.rpartition("__")[2])[0]  # what follows those is no verb
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", f"{verb} {own_name}").lower())
    role: Role = next((VERBS[word] for word in words if word in VERBS), "action")
    if role == "send" and words[0] not in ("send", "create") and "read" in map(VERBS.get, words):
        return "read"  # as in book_search, where the verb is a noun
    if role == "send" and (words == ["add"] or not _IDEMPOTENT_NOUNS.isdisjoint(words)):
        return "action"
    return "read" if "plan" in words else role


@lru_cache(maxsize=128)  # agents run the same few commands all day
def _role_of_command(command: str) -> Role:
    if wrapper := _SHELL_WRAPPER.match(command):
        command = command[wrapper.end() :]
    if not command.strip():
        return "poll"
    # Only what is typed as a command counts, not quoted text or a here-document.
    typed = _QUOTED.sub("''", command.partition("<<")[0])
    roles = set()
    for part in _SEPARATOR.split(typed):
        if words := part.split(None, _WORDS_READ):
            roles.add(_role_of_words(words, part, command))
    for role in _STRONGEST_FIRST:
        if role in roles:
            return role
    return "wait"


def _role_of_words(words: list[str], part: str, command: str) -> Role:
    while len(words) > 1 and ("=" in words[0] or words[0] in ("sudo", "time", "do", "then")):
        words = words[1:]
    program = words[0].rpartition("/")[2].lower()
    if program in ("sleep", "start-sleep"):
        return "wait"
    if program == "curl" and (http := _HTTP_WRITE.search(part)) and http[1] != "GET":
        return "send" if http[1] in (None, "POST") and not _HTTP_QUESTION.search(command) else "action"
    bare = [word for word in words[1:4] if not word.startswith("-")]
    if program in _READ_COMMANDS or not _READ_SUBCOMMANDS.isdisjoint(bare[:2]):
        writes = _WRITES_FILE.search(part)
        harmless_flag = writes and writes[0].startswith(" -") and program not in ("sed", "find", "curl")
        return "action" if writes and not harmless_flag else "read"
    is_trial = "--help" in part or "--dry-run" in part or "test" in part
    if program == "mail" or any(_SEND_WORD.search(word.rpartition("/")[2]) for word in (program, *bare)):
        return "action" if program in _NOT_SENDERS or is_trial else "send"
    return "action"

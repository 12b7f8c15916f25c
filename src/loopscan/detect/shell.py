"""What a shell command does to the world, judged from the programs that it runs."""

import re
from functools import lru_cache

from loopscan.model.harness import Effect


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_READERS = _words(
    "cat head tail less ls dir tree find fd grep egrep rg ag wc stat file du df pwd cd echo printf which type whoami "
    "id uname date env printenv ps pgrep lsof ss netstat top free uptime sort uniq cut tr awk jq yq diff nl sed test [ "
    "true : curl ping dig nslookup journalctl xargs for done fi get-content get-childitem select-string test-path"
)
_WRITERS = _words(
    "rm mv cp mkdir rmdir touch ln chmod chown tee patch kill pkill killall unzip export source apply_patch edit "
    "create insert set-content add-content out-file remove-item new-item"
)
_READING_SUBCOMMANDS = _words("status log logs diff show list ls ps get describe view inspect blame grep checks info")
_WRITING_SUBCOMMANDS = _words(
    "install uninstall add remove rm delete apply checkout restore reset revert stash commit merge rebase pull push "
    "clone set update upgrade start stop restart create i up down migrate insert str_replace"
)
_NOT_SENDERS = _words("conda mamba docker npm pnpm yarn bun npx uv git cargo pytest make tmux")
_PREFIXES = _words("sudo time do then if timeout nohup xargs")
_STRONGEST_FIRST: tuple[Effect, ...] = "send", "change", "run", "poll", "read", "wait"

_SEND_WORD = re.compile(r"create$|(?:send|sendmail|post|publish|comment|notify|tweet)(?:$|[_.-])")
_SEPARATOR = re.compile(r"&&|\|\|?|;|\n")
_QUOTED = re.compile(r"'[^']*+'?|\"[^\"]*+\"?")
_SHELL_WRAPPER = re.compile(r"\S{0,20}sh -l?c (['\"]?)")
_FIRST_CD = re.compile(r"cd \S+ ?(?:&&|;|\n)")
_PLUMBING = re.compile(r"\| ?(?:head|tail)(?: -?\w+){0,2}|2>(?:&1|/dev/null)|\|\| true")
_REDIRECT = re.compile(r"(?<![2=-])>(?![&>]| ?/dev/null| ?\$null)")
_WRITING_FLAG = re.compile(r" -0?p?i\b| --in-place| -delete| -[oO] (?!/dev/null)")
_HTTP_WRITE = re.compile(r" (?:-X ?|--request )(\w+)| (?:-d|-F|--data[\w-]{0,12}|--json|--form)\b")
HTTP_QUESTION = re.compile(r"search|query|graphql|login|token|completions|embed|rpc|/mcp|status| -G ", re.I)
CODE_WRITES = re.compile(r"\.write(?:_text|lines|FileSync)?\(|\.(?:save|to_csv|to_excel|dump)\(")
_LONGEST_COMMAND, _MOST_WORDS = 2000, 24


def unwrapped(command: str) -> str:
    """The command inside `bash -c`."""
    if not (wrapper := _SHELL_WRAPPER.match(command)):
        return command
    inner = command[wrapper.end() :].rstrip().removesuffix(wrapper[1])
    return inner.replace('\\"', '"') if wrapper[1] == '"' else inner


def without_plumbing(command: str) -> str:
    """Leaves out the parts that any command may have, which would make different commands seem alike."""
    return _PLUMBING.sub("", command[cd.end() :] if (cd := _FIRST_CD.match(command)) else command)


def effect_of_command(command: str) -> Effect:
    if not command.strip():
        return "poll"
    effect = _effect_of_programs(command[:_LONGEST_COMMAND])
    return "change" if effect == "run" and CODE_WRITES.search(command) else effect


@lru_cache(maxsize=256)  # agents run the same few commands all day
def _effect_of_programs(command: str) -> Effect:
    # Only what is typed as a command counts, not quoted text or the body of a here-document.
    head, opener, rest = command.partition("<<")
    typed = _QUOTED.sub("''", head + (rest.partition("\n")[0] if opener else ""))
    effects = [_effect_of_program(part, command) for part in _SEPARATOR.split(typed) if part.strip(" ({}").strip()]
    return strongest(effects) if effects else "read"


def strongest(effects: list[Effect]) -> Effect:
    return min(effects, key=_STRONGEST_FIRST.index)


def _effect_of_program(part: str, command: str) -> Effect:
    words = part.lstrip(" ({").split(None, _MOST_WORDS)
    while len(words) > 1 and ("=" in words[0] or words[0] in _PREFIXES or words[0][0].isdigit()):
        words = words[1:]
    program = words[0].rpartition("/")[2].lower()
    if program in ("sleep", "start-sleep"):
        return "wait"
    if program.startswith("#"):
        return "read"
    if program == "curl" and (http := _HTTP_WRITE.search(part)) and http[1] != "GET":
        return "run" if HTTP_QUESTION.search(command) else "send" if http[1] in (None, "POST") else "change"
    if program in _WRITERS or (program in ("sed", "perl", "find", "curl") and _WRITING_FLAG.search(part)):
        return "change"
    operands = [word for word in words[1:5] if not word.startswith("-")]
    if program in _READERS:
        return "change" if _REDIRECT.search(part) else "read"
    is_trial = program in _NOT_SENDERS or "--help" in part or "--dry-run" in part or "test" in part
    looks = not _READING_SUBCOMMANDS.isdisjoint(operands[:2])
    names = (word.rpartition("/")[2] for word in (program, *operands[:3]))
    if not (is_trial or looks) and (program == "mail" or any(map(_SEND_WORD.match, names))):
        return "send"
    if not _WRITING_SUBCOMMANDS.isdisjoint(operands[:2]):
        return "change"
    if looks:
        return "change" if _REDIRECT.search(part) else "read"
    return "run"

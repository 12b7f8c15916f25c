"""A Codex result has no error flag. Its header says how the call went, beside a random chunk id and a wall time."""

import re

from msgspec import Raw

from loopscan.model.events import Status
from loopscan.model.payloads import as_arguments, canonical, obj, parsed, string, text_of

_COMMAND = re.compile(
    rb'"Chunk ID: [^\\]{1,64}+\\nWall time: [\d.]{1,20}+ seconds\\n(?:(?=Process running with session)'
    rb"|Process exited with code (-?\d{1,9})\\n(?:Original token count: \d{1,12}+\\n)?Output:\\n)"
)
_EXIT = re.compile(rb'(?:Process exited with code|Exit code:|exit_code\\+":) ?(-?\d{1,9})|Process running with session')
_SCRIPT = (
    r"Script (completed|failed|terminated|running with cell ID \S{1,40})\nWall time:? [\d.]+ seconds\nOutput:\n\n?"
)
_PER_CALL_FIELDS = "chunk_id", "wall_time_seconds", "original_token_count"

Outcome = tuple[Raw, Status, int | None]


def outcome_of(output: Raw) -> Outcome:
    """The result without its header, so that equal results are equal as they stand; its status; its exit code."""
    view = memoryview(output)
    if found := _COMMAND.match(view):
        output = Raw(b'"' + view[found.end() :])
    elif b'"Script ' in bytes(view[:60]) and (script := re.match(_SCRIPT, text := text_of(output))):
        return _of_script(script[1], text[script.end() :])
    elif not (found := _EXIT.search(view[-120:] if bytes(view[1:2]) == b"{" else view[:200])):
        return output, "answered", None
    if found[1] is None:
        return output, "running", None
    code = int(found[1])
    return output, "error" if code else "ok", code


def _of_script(ending: str, printed: str) -> Outcome:
    if ending == "failed":
        return Raw(canonical(printed.removeprefix("Script error:\n"))), "error", None
    if ending != "completed":
        return Raw(canonical(f"Script {ending}\n{printed}")), "answered" if ending == "terminated" else "running", None
    # A script completes though its command fails. That shows only if it printed the command's whole result.
    lines = printed.rstrip().split("\n") if printed.startswith('{"chunk_id"') else []
    commands = [obj(parsed(line)) for line in lines]
    if not commands or not all("chunk_id" in command for command in commands):
        return Raw(canonical(printed)), "answered", None
    codes = [code for command in commands if type(code := command.get("exit_code")) is int]
    if len(codes) < len(commands):
        steady = [{key: command[key] for key in command.keys() - _PER_CALL_FIELDS} for command in commands]
        is_running = any("session_id" in command for command in commands)
        return as_arguments(steady if len(steady) > 1 else steady[0]), "running" if is_running else "answered", None
    return Raw(canonical("\n".join(string(command.get("output")) for command in commands))), *status_of(codes)


def status_of(exit_codes: list[int]) -> tuple[Status, int | None]:
    """Of a script that ran these commands. If only some of them failed, it neither failed nor succeeded."""
    if all(exit_codes):
        return "error", exit_codes[-1]
    return ("answered", None) if any(exit_codes) else ("ok", 0)

"""In code mode a call is a script, and the real calls are `tools.NAME({...})` inside it."""

import re
from contextlib import suppress
from typing import Any

SCRIPT_TOOL = "exec"
_STRING = r""""(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
_TOKEN = (
    rf"(?s)//[^\n]*|/\*.*?(?:\*/|\Z)|\btools\.(?P<tool>[\w$]+)\s*\("
    rf"""|(?<![\w$])["']?(?P<key>[\w$]++)["']?\s*+:\s*+(?P<value>{_STRING}|-?\d{{1,15}}\b|true|false)?"""
    rf"""|{_STRING}|["'`].*|(?P<bracket>[()])"""
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


def calls_in(script: Any) -> list[tuple[str, Any]]:
    """The script is never run, so each call has only those of its arguments that are written as literals."""
    if isinstance(script, dict):  # as converters wrap it, in formats whose arguments must be an object
        script = script.get("input")
    calls: list[tuple[str, Any]] = []
    enclosing: list[dict[str, Any]] = [{}]
    """For each open parenthesis, where the fields inside it go."""
    for token in re.finditer(_TOKEN, script) if isinstance(script, str) else ():
        if token["tool"]:
            enclosing.append({})
            calls.append((token["tool"], enclosing[-1]))
        elif token["value"]:
            enclosing[-1].setdefault(token["key"], _literal(token["value"]))
        elif token["bracket"] == "(":
            enclosing.append({})
        elif token["bracket"] and len(enclosing) > 1:
            enclosing.pop()
    return calls


def _literal(source: str) -> Any:
    with suppress(ValueError):
        return int(source)
    if source in ("true", "false"):
        return source == "true"
    return re.sub(r"(?s)\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), source[1:-1])

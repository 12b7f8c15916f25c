"""Reads a call from the JSON or Python expression in which a model wrote it."""

import ast
import re
from functools import cache
from typing import Any, NamedTuple

from loopscan.model.payloads import Json, obj, objects, parsed, string


class Action(NamedTuple):
    start: int
    """Where it begins in the reply. What comes before the first action is the thought."""
    name: str
    arguments: Any


pattern = cache(re.compile)
"""Compiles on first use: most logs have no text actions."""

NAME = r"[A-Za-z_][\w.:-]{0,79}"
_NAME_KEYS = ("tool", "tool_name", "function_name", "function", "name", "action", "action_type", "command")
_ARGUMENT_KEYS = ("arguments", "args", "parameters", "params", "action_input", "tool_input", "input", "kwargs")
_NARRATION = frozenset({"thought", "thoughts", "reasoning", "reason", "analysis", "plan", "explanation"})


def literal(text: str) -> Any:
    """JSON, or the same as Python prints it; else the text."""
    value = parsed(text := text.strip())
    if value is text and text.startswith(("{", "[{")):
        return _evaluated(expression(text), text)
    return value


def expression(text: str) -> ast.expr | None:
    """An unknown escape would make the parser print a warning."""
    try:
        return (
            ast.parse(text, mode="eval").body
            if len(text) < 100_000 and not pattern(r"\\[^\\'\"nrtxuU]").search(text)
            else None
        )
    except SyntaxError, ValueError, RecursionError, MemoryError:
        return None


def _evaluated(node: ast.expr | None, otherwise: str) -> Any:
    try:
        return ast.literal_eval(node) if node else otherwise
    except ValueError, TypeError, RecursionError:
        return otherwise


def from_expression(text: str) -> list[Action]:
    """`search[tides]`, `search(q="tides")`, `search: tides` or `go to shelf 1`."""
    found = pattern(r"(?s)([A-Za-z_][\w.-]{0,79})(?:\s?\[(.*)\]|\((.*)\)|:?[ \t]++([^\n]*)|)\s*+$").match(text)
    if not found or found[1].lower() in ("none", "n", "no"):
        return []
    value = (found[2] or found[3] or found[4] or "").strip()
    if isinstance(call := expression(text) if found[3] else None, ast.Call) and call.keywords and not call.args:
        return [Action(0, found[1], {str(k.arg): _evaluated(k.value, ast.unparse(k.value)) for k in call.keywords})]
    return [Action(0, found[1], obj(literal(value)) or ({"input": value} if value else {}))]


def from_json(value: Any, start: int) -> list[Action]:
    actions = []
    for each in objects(value) or [obj(value)]:
        if call := _named_call(each):
            actions.append(Action(start, *call))
            continue
        for key in "action", "actions", "command", "commands", "tool_call", "tool_calls", "function_call":
            inner = each.get(key)
            if isinstance(inner, dict | list):
                actions += from_json(inner, start)
        if command := string(each.get("keystrokes") or each.get("command")).strip():
            actions.append(Action(start, "bash", {"command": command}))
    return actions


def _named_call(value: Json) -> tuple[str, Any] | None:
    """The name and arguments of an object that describes a call, under any of the usual keys."""
    value = obj(value.get("function")) or value
    key = next((key for key in _NAME_KEYS if string(value.get(key))), "")
    if not key or not pattern(rf"{NAME}|Final Answer").fullmatch(name := value[key]):
        return None
    if given := next((each for each in _ARGUMENT_KEYS if each in value), None):
        arguments = parsed(value[given])
        return name, arguments if isinstance(arguments, dict) else {"input": arguments}
    if key in ("name", "command"):  # too common to mean a call by themselves
        return None
    return name, {each: part for each, part in value.items() if each != key and each not in _NARRATION}

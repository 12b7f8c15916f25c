"""Adds to and removes from a JSON5 settings file, and leaves the rest, comments included, as the user wrote it."""

import json
import re
from collections.abc import Iterator, Sequence
from textwrap import indent
from typing import Any, NamedTuple

_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|("(?:[^"\\]|\\[\s\S])*"|'(?:[^'\\]|\\[\s\S])*'|[{}\[\],:]|[^\s{}\[\],:/]+)"""
)
KeyPath = Sequence[str | int]


class _Node(NamedTuple):
    start: int
    """Of its key, if it has one."""
    end: int
    children: dict[str | int, _Node]
    commas: list[int]


def added(text: str, path: KeyPath, value: Any) -> str:
    """Appends the value to the array at the path, or with no array there, makes it the path's value."""
    trail = _trail(text, path)
    node, missing = trail[-1], path[len(trail) - 1 :]
    for key in reversed(missing[1:]):
        value = {key: value}
    member = (f"{json.dumps(missing[0])}: " if missing else "") + json.dumps(value, indent=2, ensure_ascii=False)
    margin = "  " * len(trail)
    member = "\n" + indent(member, margin)
    if node.children:
        place, member = max(child.end for child in node.children.values()), f",{member}"
    else:
        place = len(text[: node.end - 1].rstrip())
        member += "" if "\n" in text[place : node.end] else f"\n{margin[2:]}"
    return text[:place] + (member.replace("\n", "\r\n") if "\r\n" in text else member) + text[place:]


def removed(text: str, path: KeyPath) -> str:
    """Also removes the objects and arrays that this leaves empty, unless a comment stands in them."""
    *_, parent, node = _trail(text, path)
    around = text[parent.start : node.start] + text[node.end : parent.end]
    if len(parent.children) == 1 and len(path) > 1 and all(token[1] for token in _TOKEN.finditer(around)):
        return removed(text, path[:-1])
    start = len(text[: node.start].rstrip())
    if "//" in text[text.rfind("\n", 0, start) + 1 : start] and text[node.end :].partition("\n")[0].strip(" ,\r"):
        start = node.start  # what follows must not end up inside that comment
    after = [comma for comma in parent.commas if comma >= node.end]
    if after:
        return text[:start] + text[node.end : after[0]] + text[after[0] + 1 :]
    comma = parent.commas[-1] if parent.commas else start
    return text[:comma] + text[comma + 1 : start] + text[node.end :]


def _trail(text: str, path: KeyPath) -> list[_Node]:
    """The root, and the nodes along the path for as far as it exists. The text must be valid."""
    tokens = (token for token in _TOKEN.finditer(text) if token[1])
    first = next(tokens)
    trail = [_node(first, first.start(), tokens)]
    for key in path:
        if key not in trail[-1].children:
            break
        trail.append(trail[-1].children[key])
    return trail


def _node(first: re.Match[str], start: int, tokens: Iterator[re.Match[str]]) -> _Node:
    children: dict[str | int, _Node] = {}
    commas, token = [], first
    while first[0] in ("{", "[") and (token := next(tokens))[0] not in ("}", "]"):
        if token[0] == ",":
            commas.append(token.start())
        elif first[0] == "[":
            children[len(children)] = _node(token, token.start(), tokens)
        else:
            next(tokens)  # the colon
            children[token[0].strip("\"'")] = _node(next(tokens), token.start(), tokens)
    return _Node(start, token.end(), children, commas)

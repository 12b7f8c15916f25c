"""The notations in which agents write a call as text, for the harness to run.

Each notation takes a reply and returns its actions. Whether they were run is decided in `text_calls`.
"""

import ast
import json
from collections.abc import Callable

from loopscan.ingest.formats.api.literals import NAME, Action, expression, from_expression, from_json, literal, pattern
from loopscan.model.payloads import obj, parsed

Notation = Callable[[str], list[Action]]

_SHELLS = frozenset({"", "bash", "sh", "shell", "zsh", "console", "execute", "execute_bash", "mswea_bash_command"})
_PYTHONS = frozenset({"python", "py", "ipython", "execute_ipython", "code", "tool_code"})
_TOKENS = r"\[TOOL_CALLS\]|<\|python_tag\|>|<\|tool_call\|>|<functioncall>|<tool_call>"
_PROSE_TAGS = frozenset({"think", "thinking", "thought", "reasoning", "plan", "analysis", "answer", "summary"})


def function_tags(text: str) -> list[Action]:
    """`<function=name><parameter=key>` and `<invoke name="name"><parameter name="key">`. The end may be cut off."""
    if "<function" not in text and "invoke name" not in text:
        return []
    actions = []
    opening = rf'(?s)<(?:function=|(?:\w{{1,12}}:)?(?:invoke|function) name=")({NAME})"?>'
    for tag in pattern(rf"{opening}([^<]*+(?:<(?!/(?:\w{{1,12}}:)?(?:function|invoke)>)[^<]*+)*+)").finditer(text):
        parameter = rf'<(?:\w{{1,12}}:)?parameter(?:=| name=")({NAME})"?[^<>]{{0,40}}>'
        _, *parts = pattern(parameter).split(tag[2])
        values = (pattern(r"</(?:\w{1,12}:)?parameter>").split(value, 1)[0].strip("\n") for value in parts[1::2])
        arguments = dict(zip(parts[::2], values, strict=True))
        actions.append(Action(tag.start(), tag[1], arguments or obj(parsed(tag[2]))))
    return actions


def tool_call_tags(text: str) -> list[Action]:
    """JSON, or a name with `<arg_key>` and `<arg_value>`, inside `<tool_call>`."""
    actions = []
    for start, _, body in _elements(text, "tool_call|tool_calls|function_call|tool_use|tool"):
        name, *pairs = body.split("<arg_key>")
        if pairs:
            split = (pair.partition("</arg_key>") for pair in pairs)
            values = {key: rest.partition("<arg_value>")[2].partition("</arg_value>")[0] for key, _, rest in split}
            actions.append(Action(start, name.strip(), values))
        else:
            actions += from_json(literal(body), start)
    return actions


def token_calls(text: str) -> list[Action]:
    """JSON after a chat template's own token, which nothing closes: `[TOOL_CALLS] [{"name": ...}]`."""
    actions = []
    for token in pattern(rf"(?:{_TOKENS})\s*+(?=[\[{{])").finditer(text) if '{"' in text else ():
        try:
            actions += from_json(json.JSONDecoder(strict=False).raw_decode(text, token.end())[0], token.start())
        except ValueError, RecursionError:
            # Glaive's data quotes the arguments by hand.
            return actions + from_json(literal(text[token.end() :].rpartition("}")[0] + "}"), token.start())
    return actions


def python_calls(text: str) -> list[Action]:
    """A reply that is a list of calls with keywords, as Llama writes: `[tide(port="Oslo")]`."""
    calls = expression(text) if text.startswith("[") and text.endswith(")]") else None
    written = [ast.unparse(call) for call in calls.elts] if isinstance(calls, ast.List) else []
    return [action for call in written if call.endswith(")") for action in from_expression(call)]


def tool_tags(text: str) -> list[Action]:
    """A tag named for the tool around one for each argument, as Cline writes: `<read_file><path>a</path>`."""
    actions = []
    for start, name, body in _elements(text, r"[a-z]\w{1,60}"):
        inner = _elements(body, r"\w{1,60}") if body.lstrip().startswith("<") else []
        arguments = {key: value.strip("\n") for _, key, value in inner}
        if name in _PROSE_TAGS:
            continue
        if "tool_name" in arguments and len(arguments) > 1 and "server_name" not in arguments:
            name = arguments.pop("tool_name").strip()
        if arguments or ("_" in name and not body.strip()):
            actions.append(Action(start, name, arguments))
    return actions


def code_tags(text: str) -> list[Action]:
    """A command or a program inside a tag, such as `<execute_bash>` or smolagents' `<code>`."""
    tags = "|".join(sorted((_SHELLS | _PYTHONS | {"command", "action"}) - {""}))
    return [action for start, tag, body in _elements(text, tags) for action in _from_code(start, tag, body)][-1:]


def react(text: str) -> list[Action]:
    """`Action: name` with an `Action Input:`, or all on one line. What follows the first is the model's guess."""
    found = pattern(r"(?mi)^[*# ]{0,4}Action(?: \d{1,3})?\*{0,2}:\*{0,2}\s*+").search(text)
    if not found:
        return []
    rest = pattern(r"\n[*# ]{0,4}(?:Observation|Thought|Final Answer|PAUSE)\b").split(text[found.end() :], 1)[0].strip()
    name, *given = pattern(r"(?i)\s\*{0,2}Action[ _]Input(?: \d{1,3})?\*{0,2}:\*{0,2}").split(rest, 1)
    if given:
        value = literal(_unfenced(given[0]))
        return [Action(found.start(), name.strip(" \n`*[]"), value if isinstance(value, dict) else {"input": value})]
    written = json_actions(rest) or fences(rest) or from_expression(rest.strip("`"))
    return [action._replace(start=found.start()) for action in written]


def json_actions(text: str) -> list[Action]:
    """A JSON object that names a tool: the whole reply, its end, or a fenced block."""
    if "{" not in text:
        return []
    opening = pattern(r"(?m)^[ \t]{0,8}(?:```\w{0,12}\s{1,9})?(?:\[\s{0,9})?\{").search(text)
    return from_json(literal(_unfenced(text[opening.start() :])), opening.start()) if opening else []


def fences(text: str) -> list[Action]:
    """The last fenced block of shell or Python. Earlier ones are quoted in the thought."""
    if "```" not in text:
        return []
    blocks, opening, depth = [], None, 0
    for fence in pattern(r"(?m)(?:^[ \t]{0,8}```|```(?=\w))(\w{0,24})[ \t]*+(?=\r?$|<end_code>)").finditer(text):
        # A command may write a file that has fences of its own.
        depth += 1 if fence[1] or not depth else -1
        opening = opening or fence
        if not depth:
            blocks.append((opening.start(), opening[1].lower(), text[opening.end() : fence.start()]))
            opening = None
    if opening and opening[1]:
        blocks.append((opening.start(), opening[1].lower(), _unfenced(text[opening.start() :])))
    runnable = [block for block in blocks if block[1] in _SHELLS or block[1] in _PYTHONS or block[1] == "sql"]
    return _from_code(*([block for block in runnable if block[1]] or runnable)[-1]) if runnable else []


NOTATIONS: tuple[Notation, ...] = (
    function_tags,
    tool_call_tags,
    token_calls,
    react,
    python_calls,
    json_actions,
    code_tags,
    tool_tags,
    fences,
)
"""The most distinctive first."""


def _elements(text: str, names: str) -> list[tuple[int, str, str]]:
    """The start, name and content of each outermost element."""
    elements, end = [], 0
    unclosed: set[str] = set()
    for tag in pattern(rf"<({names})>").finditer(text) if "</" in text else ():
        if tag.start() >= end and tag[1] not in unclosed and len(unclosed) < 50:
            if (close := text.find(f"</{tag[1]}>", tag.end())) < 0:
                unclosed.add(tag[1])
            else:
                elements.append((tag.start(), tag[1], text[tag.end() : (end := close)]))
    return elements


def _unfenced(text: str) -> str:
    text = text.strip()
    return text.partition("\n")[2].rsplit("```", 1)[0].strip() if text.startswith("```") else text


def _from_code(start: int, language: str, code: str) -> list[Action]:
    if not (code := code.strip()):
        return []
    if language in ("action", "tool_code") and (written := from_json(literal(code), 0) or from_expression(code)):
        return [action._replace(start=start) for action in written]
    if language in _PYTHONS:
        return [Action(start, "python", {"code": code})]
    return [Action(start, "sql", {"query": code}) if language == "sql" else Action(start, "bash", {"command": code})]

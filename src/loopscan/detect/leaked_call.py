"""A tool call written out as text, which nothing ran."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from loopscan.detect.incident import Case, Incident, times
from loopscan.model.events import Session
from loopscan.model.payloads import finder

_NAME = r"([\w.$-]{1,80})"
_DIALECTS = (
    rf"<function[=>]{_NAME}>",  # Qwen, Llama
    rf"<(?:[\w\uff5c]{{1,12}}[:\uff5c])?invoke name=\"{_NAME}",  # Claude, MiniMax, DeepSeek
    rf"<tool_call>\s{{0,9}}\{{\s{{0,9}}\"name\":\s?\"{_NAME}",  # Hermes
    rf"<tool_call>\s{{0,9}}{_NAME}\s{{0,9}}(?:<arg_key>|</tool_call>)",  # GLM
    rf"<\|tool_call_begin\|>\s{{0,9}}(?:functions\.)?{_NAME}",  # Kimi
    rf"<\uff5ctool\u2581call\u2581begin\uff5c>(?:function<\uff5ctool\u2581sep\uff5c>)?{_NAME}",  # DeepSeek
    rf"\[TOOL_CALLS\]\s?(?:\[\s?\{{\s?\"name\":\s?\")?{_NAME}",  # Mistral
    r"<\|python_tag\|>(\w{1,80})\.call\(",  # Llama's built-in tools
    rf"<\|python_tag\|>(?:\{{[^{{}}]{{0,40}}?\"name\":\s?\")?{_NAME}",  # Llama
    rf"<(?:\|tool_call|start_function_call)>call:{_NAME}",  # Gemma
    rf"<\|tool_call_start\|>\[?{_NAME}\(",  # LFM
    rf"<TOOLCALL>\s{{0,9}}\[\s?\{{\s?\"name\":\s?\"{_NAME}",  # Nemotron
    rf"\[TOOL_CALL\]\s{{0,9}}\{{\s?tool => [\"']{_NAME}",  # MiniMax
    rf"<tool_use>\s{{0,9}}<name>{_NAME}",
    r"()<tool_call>\s{0,9}\{\s{0,9}\"arguments\":",
    rf"\A\s{{0,9}}functions\.{_NAME}:\d{{1,9}}\s?\{{",  # Kimi, with its special tokens dropped
    r"()<\|tool_call_end\|>",  # the end of a call whose beginning the parser took
    r"()<parameter=\w{1,80}>",
    rf"(?m:^)(?:print\()?default_api\.{_NAME}\(",  # Gemini
    rf"to=functions\.{_NAME}",  # gpt-oss
    rf"\[Tool Call: {_NAME}",  # a harness's own rendering, imitated
    rf"\A\s{{0,9}}\[?\{{\s{{0,9}}(?:\"type\":\s?\"function\",\s{{0,9}})?\"(?:name|tool)\":\s?\"{_NAME}\",\s{{0,9}}\"(?:arguments|parameters)\":",
)
_HINTS = (
    *("<function", "invoke name", "tool_call", "tool\u2581call", "[TOOL_CALL", "<TOOLCALL", "python_tag", "<tool_use"),
    *("start_function_call", "functions.", "<parameter=", "default_api.", "[Tool Call: "),
    *('arguments":', 'arguments\\":', 'parameters":', 'parameters\\":'),
    *("\\u003", "\\u0022", "\\u2581"),  # some encoders escape the signs
)
"""Every dialect holds one, also as it stands in a JSON string."""
_find_hints = finder(_HINTS)
_SEARCHED_AT_ONCE = 200
"""One search clears most sessions. Joining a long one's replies would bring its whole file into memory."""
_ONE_FENCE = re.compile(r"```\w{0,12}\n([^`]++)```\s*+")
_CALL_FENCE = "```tool_code"
"""Opens a block that is no sample, but Gemini's way to make a call."""
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*+`", re.S)


@cache
def _markup() -> re.Pattern[str]:
    return re.compile(rf"(?=[<\[dpt]|\A)(?:{'|'.join(_DIALECTS)})")  # the first sign rules out most places


def detect(case: Case) -> Iterator[Incident]:
    said: list[Any] = [turn.said.encode() if isinstance(turn.said, str) else turn.said for turn in case.replies]
    if len(said) <= _SEARCHED_AT_ONCE and not _find_hints(b"".join(said)):
        return
    leaks, names = [], {}
    for turn, raw in zip(case.replies, said, strict=True):
        if _find_hints(raw) and (name := _leaked_name(turn.text, case.session)) is not None:
            leaks.append(turn)
            names[turn.step] = name
    for index, turns in case.by_run(leaks).items():
        run, tool = case.session.runs[index], names[turns[0].step] or None
        what = f"a call to {tool}" if tool else "part of a tool call"
        ends_run = turns[-1] is run.turns[-1] and not run.markers
        yield Incident(
            detector="leaked-call",
            category="leaked-call",
            kind="leaked-call",
            run=index,
            events=turns,
            count=len(turns),
            summary=f"the model wrote {what} as text {times(len(turns))}, so it never ran",
            tool=tool,
            outcome=("silent" if tool else "recovered") if ends_run else None,
        )


def _leaked_name(text: str, session: Session) -> str | None:
    if text.startswith("```") and not text.startswith(_CALL_FENCE) and (fenced := _ONE_FENCE.fullmatch(text)):
        # With no word around it, a code block that calls a real tool was meant to run.
        name = _leaked_name(fenced[1], session)
        return name if name and _is_real(name, session) else None
    # Markup inside a code block or backticks is being shown, not used.
    found = _markup().search(_CODE.sub("", text.replace(_CALL_FENCE, "")))
    return found[found.lastindex or 0] if found else None


def _is_real(name: str, session: Session) -> bool:
    offer = session.turns[-1].offer
    return name in (offer.names if offer else session.harness.tools | session.known_tools)

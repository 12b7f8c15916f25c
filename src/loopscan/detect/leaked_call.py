"""A tool call written out as text, which nothing ran."""

import re
from collections.abc import Iterator
from functools import cache

from loopscan.detect.incident import Case, Incident, times
from loopscan.events import Turn

_NAME = r"([\w.$-]{1,80})"
_DIALECTS = (
    rf"<function={_NAME}",  # Qwen, Llama
    rf"<(?:[\w\uff5c]{{1,12}}[:\uff5c])?invoke name=\"{_NAME}",  # Claude, MiniMax, DeepSeek
    rf"<tool_call>\s{{0,9}}\{{\s{{0,9}}\"name\":\s?\"{_NAME}",  # Hermes
    rf"<tool_call>\s{{0,9}}{_NAME}\s{{0,9}}(?:<arg_key>|</tool_call>)",  # GLM
    rf"<\|tool_call_begin\|>\s{{0,9}}(?:functions\.)?{_NAME}",  # Kimi
    rf"<\uff5ctool\u2581call\u2581begin\uff5c>(?:function<\uff5ctool\u2581sep\uff5c>)?{_NAME}",  # DeepSeek
    rf"\[TOOL_CALLS\]\s?(?:\[\s?\{{\s?\"name\":\s?\")?{_NAME}",  # Mistral
    rf"<\|python_tag\|>(?:\{{[^{{}}]{{0,40}}?\"name\":\s?\")?{_NAME}",  # Llama
    r"()<\|tool_call_end\|>",  # the end of a call whose beginning the parser took
    rf"to=functions\.{_NAME}",  # gpt-oss
    rf"\[Tool Call: {_NAME}",  # a harness's own rendering, imitated
    rf"\A\s{{0,9}}\{{\s{{0,9}}(?:\"type\":\s?\"function\",\s{{0,9}})?\"(?:name|tool)\":\s?\"{_NAME}\",\s{{0,9}}\"(?:arguments|parameters)\":",
)
_HINTS = ("<function=", "invoke name", "tool_call", "\u2581call", "TOOL_CALLS", "python_tag", "[Tool Call")
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*+`", re.S)


@cache
def _markup() -> re.Pattern[str]:
    return re.compile("|".join(_DIALECTS))


def detect(case: Case) -> Iterator[Incident]:
    for index, run in enumerate(case.session.runs):
        leaks: list[tuple[Turn, str]] = []
        for turn in run.turns:
            if not turn.calls:
                text = turn.text
                if ("<" in text or "[T" in text or text[:1] == "{" or "to=f" in text) and (
                    name := _leaked_name(text)
                ) is not None:
                    leaks.append((turn, name))
        if leaks:
            tool = leaks[0][1] or None
            ends_run = leaks[-1][0] is run.turns[-1]
            yield Incident(
                detector="leaked-call",
                category="leaked-call",
                kind="leaked-call",
                run=index,
                events=[turn for turn, _ in leaks],
                count=len(leaks),
                summary=f"the model wrote a call to {tool or 'a tool'} as text {times(len(leaks))}, so it never ran",
                tool=tool,
                outcome="silent" if ends_run and not run.markers else None,
            )


def _leaked_name(text: str) -> str | None:
    if text[:1] != "{" and "to=functions" not in text and not any(hint in text for hint in _HINTS):
        return None
    # Markup inside a code block or backticks is being shown, not used.
    found = _markup().search(_CODE.sub("", text))
    return found[found.lastindex or 0] if found else None

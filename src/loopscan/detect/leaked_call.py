"""A tool call written out as text, which nothing ran."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import groupby

from loopscan.detect.incident import Case, Incident, times
from loopscan.model.events import Session, Turn
from loopscan.model.payloads import is_blank, text_of, utf8
from loopscan.model.phrases import Sieve, sieve

_NAME = r"([\w.$-]{1,80})"
_BAR, _GAP = "\N{FULLWIDTH VERTICAL LINE}", "\N{LOWER ONE EIGHTH BLOCK}"
DIALECTS = (
    rf"<function[=>]{_NAME}>",  # Qwen, Llama
    rf"<(?:[\w{_BAR}]{{1,12}}[:{_BAR}])?invoke name=\"{_NAME}",  # Claude, MiniMax, DeepSeek
    rf"<tool_call>\s{{0,9}}\{{\s{{0,9}}\"name\":\s?\"{_NAME}",  # Hermes
    rf"<tool_call>\s{{0,9}}{_NAME}\s{{0,9}}(?:<arg_key>|</tool_call>)",  # GLM
    rf"<\|tool_call_begin\|>\s{{0,9}}(?:functions\.)?{_NAME}",  # Kimi
    rf"<{_BAR}tool{_GAP}call{_GAP}begin{_BAR}>(?:function<{_BAR}tool{_GAP}sep{_BAR}>)?{_NAME}",  # DeepSeek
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
_ONE_FENCE = re.compile(r"```\w{0,12}\n([^`]++)```\s*+")
_CALL_FENCE = "```tool_code"
"""Opens a block that is no sample, but Gemini's way to make a call."""
_CODE = re.compile(r"`(?:``(?:[^`]++|`(?!``))*+(?:```)?|[^`\n]*+`)")


@cache
def _openings() -> Sieve:
    """Most replies hold none, and so need no search for the whole markup."""
    return sieve(*(dialect.partition(_NAME)[0] for dialect in DIALECTS))


@cache
def _markup() -> re.Pattern[str]:
    return re.compile("|".join(DIALECTS))


def detect(case: Case) -> Iterator[Incident]:
    session, names = case.session, {}
    for turn in case.replies:
        text = turn.text.strip() or (text_of(turn.thinking) if turn.stop in ("end", "tools", None) else "")
        name = _leaked_name(text, session)
        if name is not None and not _was_answered(turn, session):
            names[turn.step] = name
    if not names:
        return
    leaks = (turn for turn in case.replies if turn.step in names)
    for _, group in groupby(leaks, lambda turn: case.tasks[session.run_of(turn)]):
        turns = list(group)
        index = session.run_of(turns[-1])
        run, tool = session.runs[index], names[turns[0].step] or None
        what = f"a call to {tool}" if tool else "part of a tool call"
        is_in_reasoning = is_blank(turns[0].said)
        where = "in its reasoning" if is_in_reasoning else "as text"
        ends_run = turns[-1] is run.turns[-1] and not run.markers and case.tasks[index][-1] == index
        yield Incident(
            detector="leaked-call",
            category="leaked-call",
            kind="leaked-call",
            run=session.run_of(turns[0]),
            last_run=index,
            events=turns,
            count=len(turns),
            summary=f"the model wrote {what} {where} {times(len(turns))}, so it never ran",
            tool=tool,
            outcome=("silent" if tool or is_in_reasoning else "answered") if ends_run else None,
            causes=["in-reasoning"] if is_in_reasoning else [],
        )


def _was_answered(turn: Turn, session: Session) -> bool:
    """Some harnesses run calls that are written as text, and send the result as the next message."""
    index = session.run_of(turn)
    run = session.runs[index]
    place = bisect_left(run.markers, turn.step, key=lambda marker: marker.step)
    if place < len(run.markers) and run.markers[place].step == turn.step + 1:
        following = run.markers[place].text
    elif turn is run.turns[-1] and index + 1 < len(session.runs):
        following = session.runs[index + 1].prompt
    else:
        return False
    return session.harness.says("tool-answer").opens(text_of(following)) is not None


def _leaked_name(text: str, session: Session) -> str | None:
    if text.startswith("```") and not text.startswith(_CALL_FENCE) and (fenced := _ONE_FENCE.fullmatch(text)):
        # With no word around it, a code block that calls a real tool was meant to run.
        name = _leaked_name(fenced[1], session)
        return name if name and _is_real(name, session) else None
    # Markup inside a code block or backticks is being shown, not used.
    prose = _CODE.sub("", text.replace(_CALL_FENCE, ""))
    found = _openings()(utf8(prose)) and _markup().search(prose)
    return found[found.lastindex or 0] if found else None


def _is_real(name: str, session: Session) -> bool:
    offer = session.turns[-1].offer
    return name in (offer.names if offer else session.harness.tools | session.known_tools)

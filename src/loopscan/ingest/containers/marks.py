"""Signs, in bytes that were not understood, that they come from an agent's log."""

import re
from collections.abc import Callable
from functools import cache
from itertools import islice
from typing import Any

from loopscan.ingest.containers.window import Data
from loopscan.model.payloads import Buffer, finder

_STEP, _OVERLAP = 1 << 22, 100
# Quotes may be escaped, as in a captured body, or single, as Python prints them.
_Q = rb"\\{0,7}[\"']"
_IS = _Q + rb"\s?: ?"
_CALL = (
    rb"type" + _IS + _Q + rb"(?:(?:mcp_|custom_)?tool[_-]?(?:[cC]all|[uU]se)|function_call)" + _Q,
    rb"tool_?(?:[cC]alls|uses)" + _IS + rb'(?:"?\[\s*[^\]\s]|\{\s*"(?!type"))',
    rb"(?:tool_?[cC]all_?[iI]d|tool_use_id|toolUseId|call_id|callID)" + _IS + _Q + rb"\w",
    rb"(?:function_?[cC]all|toolUse|tool_call_metadata)" + _IS + rb'\{(?!(?:\s*"\w+": ?(?:""|null),?)*\s*\})',
)
_TURN_OR_CALL = (
    *_CALL,
    rb"(?:role|source|speaker|type)" + _IS + _Q + rb"(?:assistant|tool[_-]?[rR]esult)" + _Q,
    rb"role" + _IS + _Q + rb"(?:tool|model)" + _Q,
    rb"(?:resourceSpans|scopeSpans)" + _IS,
    rb"gen_ai\.(?:tool|input|output|operation)\.|openinference\.span\.kind",
)
_RESULT = (rb'"(?:type|role)": ?"(?:tool|tool[_-]?[rR]esult|function_call_output)"',)
_MODEL_STEP = (rb'"(?:role|source|type)": ?"(?:assistant|agent|function_call)"',)
_FEWEST_STEPS = 4
_OTHER_PARTS = (
    rb"(?:role|parentId|parentUuid|step_id|previous_response_id)" + _IS,
    rb"(?:object|type)" + _IS + _Q + rb"(?:response|chat\.completion|session)",
    rb"\A(?:http_)?interactions:",
)
_WORDS = "assistant", "tool", "model", "function", "call", "Spans", "gen_ai", "openinference"
"""Every sign of a turn or a call holds one of these, which are found many times faster."""
_CALL_WORDS = tuple('_call" -call" Call" alls" _use" Use" uses" all_id" allId" allID" use_id" UseId"'.split())  # noqa: SIM905


def holds_a_turn(data: Data | Buffer, signs: tuple[str, ...] = ()) -> bool:
    """`signs` are further words that count."""
    for start in range(0, len(data), _STEP):
        part = data[start : start + _STEP + _OVERLAP]
        if (signs and _finder(signs)(part)) or (_finder(_WORDS)(part) and _pattern(_TURN_OR_CALL).search(part)):
            return True
    return False


def holds_a_call(record: Buffer) -> bool:
    """In its own structure, and not in some text that it quotes."""
    if not _finder(_CALL_WORDS)(record):
        return False
    return any(b"\\" not in found[0] and b"'" not in found[0] for found in _pattern(_CALL).finditer(record))


def holds_a_result(record: Buffer) -> bool:
    return _pattern(_RESULT).search(record) is not None


def quotes_a_call(record: Buffer) -> bool:
    return _pattern(_CALL).search(record) is not None


def opening_of_run(record: Buffer) -> bytes:
    """The start of the first step, if the record holds more steps than a request adds to its history."""
    steps = list(islice(_pattern(_MODEL_STEP).finditer(record), _FEWEST_STEPS))
    return bytes(record[steps[0].start() : steps[1].start()][:200]) if len(steps) == _FEWEST_STEPS else b""


def is_part_of_a_log(data: Buffer) -> bool:
    """Weaker than `holds_a_turn`, so only for what is known to be damaged."""
    return _pattern(_TURN_OR_CALL + _OTHER_PARTS).search(data) is not None


@cache
def _finder(words: tuple[str, ...]) -> Callable[[Any], list[Any]]:
    return finder(words)


@cache
def _pattern(choices: tuple[bytes, ...]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(choices))

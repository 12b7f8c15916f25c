"""Signs, in bytes that were not understood, that they come from an agent's log."""

import re
from collections.abc import Callable
from functools import cache
from typing import Any

from loopscan.ingest.containers.window import Data
from loopscan.model.payloads import Buffer, finder

_STEP, _OVERLAP = 1 << 22, 100
# Quotes may be escaped, as in a captured body, or single, as Python prints them.
_Q = rb"\\{0,7}[\"']"
_IS = _Q + rb"\s?: ?"
_TURN_OR_CALL = (
    rb"(?:role|source|speaker|type)" + _IS + _Q + rb"(?:assistant|toolResult)" + _Q,
    rb"role" + _IS + _Q + rb"(?:tool|model)" + _Q,
    rb"type" + _IS + _Q + rb"(?:tool[_-]?(?:[cC]all|[uU]se|[rR]esult)|function_call)",
    rb"(?:tool_?[cC]alls|resourceSpans)" + _IS + rb"\[(?!\])",
    rb"(?:tool_?[cC]all_?[iI]d|tool_use_id|call_id|callID)" + _IS + _Q,
    rb"(?:function_?[cC]all|toolUse|tool_call_metadata)" + _IS + rb"\{",
    rb"gen_ai\.(?:tool|input|output|operation)\.",
)
_OTHER_PARTS = (
    rb"(?:role|parentId|parentUuid|step_id|previous_response_id)" + _IS,
    rb"(?:object|type)" + _IS + _Q + rb"(?:response|chat\.completion|session)",
    rb"\A(?:http_)?interactions:",
)
_WORDS = "assistant", "tool", "model", "function", "call", "resourceSpans", "gen_ai"
"""Every sign of a turn or a call holds one of these, which are found many times faster."""


def holds_a_turn(data: Data | Buffer) -> bool:
    for start in range(0, len(data), _STEP):
        part = data[start : start + _STEP + _OVERLAP]
        if _any_word()(part) and _pattern(_TURN_OR_CALL).search(part):
            return True
    return False


def is_part_of_a_log(data: Buffer) -> bool:
    """Weaker than `holds_a_turn`, so only for what is known to be damaged."""
    return _pattern(_TURN_OR_CALL + _OTHER_PARTS).search(data) is not None


@cache
def _any_word() -> Callable[[Any], list[Any]]:
    return finder(_WORDS)


@cache
def _pattern(choices: tuple[bytes, ...]) -> re.Pattern[bytes]:
    return re.compile(b"|".join(choices))

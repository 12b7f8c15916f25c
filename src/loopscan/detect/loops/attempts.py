"""What a call tries to do, which is known before it runs."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from msgspec import Struct

from loopscan.detect.effects import COMMAND_FIELDS, dispatched, effect_of, shell_command
from loopscan.detect.loops.noise import digest, words_in
from loopscan.detect.shell import without_plumbing
from loopscan.model.harness import Effect, Harness
from loopscan.model.payloads import canonical, obj, utf8
from loopscan.model.settings import Settings

_CAPTIONS = frozenset(
    """description justification explanation reason reasoning thought thinking summary task_progress security_risk
    current_state evaluation_previous_goal memory next_goal timeout timeout_ms timeoutMs yieldMs yield_time_ms
    max_output_tokens""".split()  # noqa: SIM905
)
_SUBJECTS = frozenset(
    {"command", "cmd", "code", "action", "path", "file_path", "url", "query", "pattern", "cell_id", "session_id"}
)
"""Beside one of these a caption only tells about the call. With none it may be the call's whole point."""
_TARGETS = ("path", "file_path", "filePath", "file", "url", "targetUrl", "sessionId", "session_id", "task_id", "id")
_COMMENT = re.compile(r"^ *#(?!!).*\n", re.M)
_SLEEP = re.compile(r"leep(?<=\b[sS]leep)[ (]")
_LONGEST_TARGET, _LONGEST_ARGUMENTS = 200, 8000


class Attempt(Struct, gc=False, array_like=True):
    tool: int
    key: int
    """Equal for calls that differ only in spelling or captions. Zero if the log has no arguments."""
    target: frozenset[int]
    """The parts of the path, address or id that it is aimed at."""
    effect: Effect
    is_command: bool
    pauses: bool
    wording: str | frozenset[int]
    """Text until its words are asked for, which they seldom are."""

    @property
    def words(self) -> frozenset[int]:
        if isinstance(text := self.wording, str):
            text = self.wording = words_in(utf8(without_plumbing(text) if self.is_command else text))
        return text


def attempt_of(name: str, arguments: Any, harness: Harness, settings: Settings) -> Attempt:
    is_send = is_among(name, settings.side_effect_tools)
    name, arguments = dispatched(name, arguments)
    effect = "send" if is_send else effect_of(name, arguments, harness)
    fields, command = obj(arguments), shell_command(arguments)
    values = [str(arguments)] if arguments and not fields else []
    has_captions = command is not None or (effect != "send" and not _SUBJECTS.isdisjoint(fields))
    for key in sorted(fields):
        if not (has_captions and key in _CAPTIONS):
            value = fields[key]
            if command and key in COMMAND_FIELDS:
                has_comments = "#" in command and effect != "change"
                values.insert(0, (_COMMENT.sub("", command) if has_comments else command).strip())
            elif isinstance(value, str):  # a string stands for itself, as tools take `path` and `file_path` alike
                values.append(value)
            elif value is not None:
                values.append(f"{key} {canonical(value).decode()}")
    text = "\0".join(values)
    head = text[:_LONGEST_ARGUMENTS]
    target = str(next(filter(None, map(fields.get, _TARGETS)), ""))
    return Attempt(
        digest(name),
        0 if arguments is None else digest(f"{name}\0{text}"),
        _parts_of(target[:_LONGEST_TARGET]),
        effect,
        command is not None,
        effect == "wait" or (effect != "change" and _SLEEP.search(head) is not None),
        head,
    )


@lru_cache(maxsize=256)
def _parts_of(target: str) -> frozenset[int]:
    return frozenset([digest(part) for part in target.split("/") if part.strip(".")])


def is_among(name: str, patterns: tuple[str, ...]) -> bool:
    return bool(patterns) and any(fnmatchcase(name, pattern) for pattern in patterns)


def same_target(one: Attempt, other: Attempt) -> bool:
    """One file may be named with more or fewer of its folders."""
    return one.target <= other.target or other.target <= one.target


def asks_the_same(one: Attempt, other: Attempt) -> bool:
    """Polls of one job are one wait, whatever their offsets and limits."""
    return one.key == other.key or (one.tool == other.tool and bool(one.target) and one.target == other.target)

"""The calls of one run, compared: which are the same, which came out the same, and what changed in between."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple
from zlib import adler32

from xxhash import xxh3_64_intdigest as digest

from loopscan.detect.roles import EDIT_TOOLS, PLAIN_TOOLS, SELF_REPORTS, SHELL_TOOLS, Role, pauses, role_of
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.detect.volatile import same_but_for_noise
from loopscan.model.events import Call, Run
from loopscan.model.harness import Harness
from loopscan.model.payloads import canonical, text_of
from loopscan.model.settings import Settings

_SYNONYMS = {
    "file_path": "path",
    "filePath": "path",
    "old_string": "oldText",
    "new_string": "newText",
    "cmd": "command",
}
_SHELL_NARRATION = ("description", "justification", "explanation")
# JSON inside a string is as the model typed it, spaces and all.
_RESPELLED = re.compile(rf'"(?:\{{|(?:{"|".join((*_SYNONYMS, *_SHELL_NARRATION))})")'.encode())
_SUMMED_BYTES = 400
"""Longer arguments rarely share a length by chance."""
_FAR = 40
"""More new calls than this between two others, and they have nothing to do with each other."""


def signature_of(call: Call) -> bytes:
    arguments = call.decoded_arguments()
    if isinstance(arguments, dict):
        ignored = _SHELL_NARRATION if call.name.lower() in SHELL_TOOLS else ()
        if ignored or not _SYNONYMS.keys().isdisjoint(arguments):
            arguments = {_SYNONYMS.get(key, key): value for key, value in arguments.items() if key not in ignored}
    return call.name.encode() + b"\0" + canonical(arguments)


def same_outcome(one: Call, other: Call) -> bool:
    if one.status != other.status or one.exit_code != other.exit_code:
        return False
    if one.result == other.result:
        return True
    if abs(len(one.result) - len(other.result)) > 1500 + len(one.result) // 20:
        return False
    return same_but_for_noise(text_of(one.result), text_of(other.result), one.name in SELF_REPORTS)


def grouped(indexes: list[int], key: Callable[[int], object], at_least: int) -> list[list[int]]:
    groups: dict[object, list[int]] = {}
    for index in indexes if len(indexes) >= at_least else ():
        groups.setdefault(key(index), []).append(index)
    return [group for group in groups.values() if len(group) >= at_least]


def repeated_calls(calls: list[Call]) -> list[list[int]]:
    """The indexes of each call made more than once. Arguments are parsed only where their bytes leave doubt."""
    first_with_key: dict[int, int] = {}
    first_with_size: dict[int, int] = {}
    by_key: dict[int, list[int]] = {}
    by_size: dict[int, list[int]] = {}
    for index, call in enumerate(calls):
        # Neither the length nor the sum of the bytes (the low half of Adler-32) depends on the order of the keys.
        if (key := len(call.arguments)) < _SUMMED_BYTES:
            key = adler32(call.arguments) | -0x10000
        if (first := first_with_key.setdefault(key, index)) != index:
            by_key.setdefault(first, [first]).append(index)
        # Calls that differ only by a synonym or a caption are found through their equal results.
        if call.name not in EDIT_TOOLS and (first := first_with_size.setdefault(len(call.result), index)) != index:
            by_size.setdefault(first, [first]).append(index)
    doubtful: set[int] = set()
    for alike in by_size.values():
        if len(alike) > 2 and any(_RESPELLED.search(calls[i].arguments, 0, 2000) for i in alike[:4]):
            doubtful.update(alike)
    groups = []
    for alike in by_key.values():
        if _are_spelt_alike(alike, calls) and doubtful.isdisjoint(alike):
            groups.append(alike)
        else:
            doubtful.update(alike)
    if doubtful:
        by_signature: dict[bytes, list[int]] = {}
        for index in sorted(doubtful):
            # Unknown arguments never match, unless the harness kept nothing but the rejection.
            if calls[index].arguments or calls[index].status == "error":
                by_signature.setdefault(signature_of(calls[index]), []).append(index)
        groups += [group for group in by_signature.values() if len(group) > 1]
    groups.sort()
    return groups


def _are_spelt_alike(indexes: list[int], calls: list[Call]) -> bool:
    first = calls[indexes[0]]
    for index in indexes:
        if calls[index].arguments != first.arguments or calls[index].name != first.name:
            return False
    return bool(first.arguments)


class Streak(NamedTuple):
    indexes: list[int]
    waiting: bool


class Gap:
    """What happened between two calls."""

    __slots__ = ("changed", "moved", "strays", "waited")

    def __init__(self) -> None:
        self.strays = 0
        """Calls that were new, or came out differently than before."""
        self.changed = False
        """One of them was an action that went through."""
        self.moved = False
        """One of them was an old question with a new answer."""
        self.waited = False


class Activity:
    """Calls are addressed by their index in the run, and decoded only when asked about."""

    def __init__(self, run: Run, groups: list[list[int]], settings: Settings, harness: Harness) -> None:
        self.harness = harness
        self.calls, self.groups, self._settings = run.calls, groups, settings
        self.first_of: dict[int, int] = {}
        for group in groups:
            self.first_of.update(dict.fromkeys(group, group[0]))
        self.streaks: list[Streak] | None = None
        self._arguments: dict[int, Any] = {}
        self._roles: dict[int, Role] = {}
        self._verdicts: dict[int, Verdict] = {}

    def arguments(self, index: int) -> Any:
        index = self.first_of.get(index, index)
        if index not in self._arguments:
            self._arguments[index] = self.calls[index].decoded_arguments()
        return self._arguments[index]

    def role(self, index: int) -> Role:
        index = self.first_of.get(index, index)
        if (role := self._roles.get(index)) is None:
            name, configured = self.calls[index].name, self._settings.side_effect_tools
            if configured and any(fnmatchcase(name, pattern) for pattern in configured):
                role = "send"
            else:
                role = PLAIN_TOOLS.get(name) or role_of(name, self.arguments(index))
            self._roles[index] = role
        return role

    def verdict(self, index: int) -> Verdict:
        if (verdict := self._verdicts.get(index)) is None:
            call, first = self.calls[index], self.calls[self.first_of.get(index, index)]
            is_copy = call is not first and call.status == first.status and call.result == first.result
            verdict = self._verdicts[index] = (
                self.verdict(self.first_of[index]) if is_copy else verdict_on(call, self.harness)
            )
        return verdict

    def may_repeat(self, index: int) -> bool:
        patterns = self._settings.repeatable_tools
        return bool(patterns) and any(fnmatchcase(self.calls[index].name, pattern) for pattern in patterns)

    @cached_property
    def outcomes(self) -> dict[int, int]:
        """For each repeated call, the first index at which it came out this way."""
        outcomes: dict[int, int] = {}
        for group in self.groups:
            known: dict[tuple[str, int | None, int], int] = {}
            latest = None
            for index in group:
                call, verdict = self.calls[index], self.verdict(index)
                if call.status == "skipped":  # only copies within the one aborted message are alike
                    outcomes[index] = known.setdefault((call.status, None, call.turn.step), index)
                elif verdict == "not-run":
                    outcomes[index] = -1
                elif latest is not None and verdict in ("blocked", "unchanged", "unknown"):
                    outcomes[index] = outcomes[latest]  # no answer is no news
                else:
                    result = call.result
                    key = call.status, call.exit_code, hash(result) if isinstance(result, str) else digest(result)
                    if key not in known:
                        is_same = latest is not None and same_outcome(self.calls[latest], call)
                        known[key] = outcomes[latest] if is_same and latest is not None else index
                    outcomes[index], latest = known[key], index
        return outcomes

    @cached_property
    def _news(self) -> list[int]:
        outcomes = self.outcomes
        return [index for index in range(len(self.calls)) if outcomes.get(index, index) == index]

    @cached_property
    def _repeated_waits(self) -> list[int]:
        return sorted(index for group in self.groups if self.role(group[0]) == "wait" for index in group)

    def undisturbed(self, group: list[int], times: int) -> bool:
        """Whether the call came this many times with no new action between. Cheap: no results are compared."""
        in_a_row = 1
        for start, end in pairwise(group):
            in_a_row = 1 if end > start + 1 and self._acted_between(start, end) else in_a_row + 1
            if in_a_row >= times:
                return True
        return False

    def _acted_between(self, start: int, end: int) -> bool:
        """An edit is known by its name, so commands are parsed only if there is none."""
        others = []
        for index in range(start + 1, min(end, start + _FAR)):
            call = self.calls[index]
            if call.status == "ok" and self.first_of.get(index, index) == index:
                if call.name not in PLAIN_TOOLS:
                    others.append(index)
                elif self.role(index) == "action":
                    return True
        return "action" in map(self.role, others)

    def gap(self, start: int, end: int) -> Gap:
        gap = Gap()
        if end == start + 1:
            return gap
        news = self._news
        low, high = bisect_right(news, start), bisect_left(news, end)
        gap.strays = high - low
        gap.changed = gap.strays > _FAR
        for index in () if gap.changed else news[low:high]:
            role = self.role(index)
            if role == "wait":
                gap.waited = True
                gap.strays -= 1
            elif role in ("action", "send") and self.verdict(index) in ("ok", "unknown"):
                gap.changed = True
                return gap
            elif self.first_of.get(index, index) != index:
                gap.moved = True
        waits = self._repeated_waits
        gap.waited |= bisect_right(waits, start) < bisect_left(waits, end)
        return gap

    def is_waiting(self, index: int) -> bool:
        """Whether the call asks after something that is still under way, or is told to come back later."""
        call, role = self.calls[index], self.role(index)
        verdict = self.verdict(index)
        text = text_of(call.result) if len(call.result) < 1000 else ""
        if verdict == "failed":
            return self.harness.says("rate-limit").within(text) or pauses(call.name, self.arguments(index))
        if call.turn.offer is not None and call.turn.offer.forced == call.name:
            return False
        if role == "poll":
            return call.status == "running" or (
                call.exit_code is None and not self.harness.says("job-ended").within(text)
            )
        return (
            role == "wait"
            or pauses(call.name, self.arguments(index))
            or self.harness.says("still-waiting").within(text)
        )

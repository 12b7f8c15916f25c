"""The arguments vary and the outcome does not."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import islice, pairwise, permutations
from operator import eq

from loopscan.detect.activity import Activity, grouped
from loopscan.detect.incident import Incident
from loopscan.detect.loops.case import LoopCase
from loopscan.detect.roles import EDIT_TOOLS
from loopscan.detect.volatile import bare_output, same_but_for_noise
from loopscan.model import wording
from loopscan.model.events import Call
from loopscan.model.payloads import dig, obj, stored, string, text_of
from loopscan.model.phrases import Phrases

Found = Iterator[tuple[int, list[int]]]
"""A run, and calls in it."""

_SUBSTANTIAL = 200
"""Shorter equal results are acknowledgements and empty lists, which different requests rightly share."""
_TELLING_ERROR = 12
_CUT_REWRITES = 4
_ROUGHLY = 1200
_ERRORS_COMPARED = 5
_VARYING_BYTES = b'0123456789abcdef-. \n"}]\\'
_EXIT_NOTE = Phrases(r"\W{0,3}(?:no output\W{1,4})?(?:Command exited with|Exit) code:? \d{1,3}\W{0,5}$")


def detect(case: LoopCase) -> Iterator[Incident]:
    for find, what in _RULES if case.busy else ():
        for run, indexes in find(case):
            activity = case.activity(run)
            calls = [activity.calls[i] for i in indexes if activity.calls[i].step not in case.claimed]
            if len(calls) == len(indexes) and not activity.may_repeat(indexes[0]) and _varies(indexes, activity):
                names = Counter(call.name for call in calls)
                tool = names.most_common(1)[0][0]
                who = f"{tool} was" if len(names) == 1 else f"{len(names)} tools were"
                yield Incident(
                    detector="no-progress",
                    category="loop",
                    kind="no-progress",
                    run=run,
                    events=calls,
                    count=len(calls),
                    summary=f"{who} called {len(calls):,} times with varying arguments and {what}",
                    tool=tool,
                )


def _varies(indexes: list[int], activity: Activity) -> bool:
    """False where the repeat detector tells the story better: nearly all the calls are exact repeats."""
    tally = Counter(activity.first_of.get(index, index) for index in indexes)
    rare = sum(count for count in tally.values() if count < 3)
    return rare >= max(2, len(indexes) / 5)


def _turns(indexes: list[int], activity: Activity) -> int:
    """Calls made together are one attempt: the model saw no result in between."""
    return len({activity.calls[index].turn.step for index in indexes})


def _split(indexes: list[int], breaks: list[bool]) -> Iterator[list[int]]:
    start = 0
    for end, is_break in enumerate([*breaks, True], 1):
        if is_break:
            yield indexes[start:end]
            start = end


def _same_errors(case: LoopCase) -> Found:
    needed = case.settings.thresholds.same_error
    for run, calls in case.busy if len(case.unsure) >= needed else ():
        if len(calls) >= needed:
            suspects = [index for index, call in enumerate(calls) if call.status in ("error", "answered")]
            if len(suspects) >= needed:
                yield from ((run, part) for part in _same_error(suspects, needed, case.activity(run)))


def _same_error(suspects: list[int], needed: int, activity: Activity) -> Iterator[list[int]]:
    calls = activity.calls
    for alike in grouped(suspects, lambda index: _rough_error(calls[index]), needed):
        if not _varies(alike, activity):
            continue
        failed = [index for index in alike if activity.verdict(index) == "failed"]
        for indexes in _equal_errors(failed, calls, needed):
            text = text_of(calls[indexes[0]].result)
            if _says_nothing(text) or wording.GENERAL["rate-limit"].within(text):
                continue
            # No edit to the world mends a malformed call.
            is_malformed = not calls[indexes[0]].exit_code and wording.GENERAL["invalid-arguments"].within(text)
            is_miss = _is_miss(text, indexes[0], activity)
            breaks = [_got_somewhere(a, b, is_malformed, activity) for a, b in pairwise(indexes)]
            yield from (
                part for part in _split(indexes, breaks) if _turns(part, activity) >= needed * (2 if is_miss else 1)
            )


def _is_miss(error: str, index: int, activity: Activity) -> bool:
    """A "not found" that names no target may be about a different one each time."""
    if activity.calls[index].exit_code or not wording.NOT_FOUND.within(error[:150]):
        return False
    targets = (value for value in obj(activity.arguments(index)).values() if isinstance(value, str) and len(value) > 4)
    return not any(target in error[:300] for target in targets)


def _says_nothing(error: str) -> bool:
    """Such as grep's exit code for "no match"."""
    return (
        len(error.strip()) < _TELLING_ERROR
        or _EXIT_NOTE.opens(error) is not None
        or '"error": "Command exited' in error
    )


def _got_somewhere(start: int, end: int, is_malformed: bool, activity: Activity) -> bool:
    calls = activity.calls
    if end - start > 20:
        return True
    if not is_malformed:
        gap = activity.gap(start, end)
        if gap.changed or gap.strays > 5:
            return True
    name = calls[end].name
    successes = sum(calls[i].name == name and activity.verdict(i) == "ok" for i in range(start + 1, end))
    return successes > (0 if is_malformed else 1)


def _rough_error(call: Call) -> object:
    """Equal for errors that may be the same, and far cheaper than masking."""
    if len(call.arguments) == len("{}"):
        return "no arguments"
    return _roughly(stored(call.result, slice(_ROUGHLY)), call.name)


@lru_cache(maxsize=4)  # a loop repeats its error
def _roughly(error: bytes, tool: str) -> bytes:
    error = error.replace(b"\\n", b"\n").partition(b"\n[")[0].partition(b"Received arguments")[0]
    return error.replace(tool.encode(), b"").translate(None, _VARYING_BYTES)[:300]


def _equal_errors(failed: list[int], calls: list[Call], at_least: int) -> list[list[int]]:
    groups: dict[tuple[int | None, str], list[int]] = {}
    for index in failed if len(failed) >= at_least else ():
        call = calls[index]
        # A validation error may go on to echo the arguments.
        text = text_of(call.result).partition("Received arguments:")[0]
        if len(call.arguments) == len("{}") and wording.GENERAL["invalid-arguments"].within(text):
            text = "empty arguments were rejected"
        else:
            text = text.replace(f'"{call.name}"', "").replace(f"'{call.name}'", "")
        recent = islice(reversed(groups), _ERRORS_COMPARED)
        alike = (key for key in recent if key[0] == call.exit_code and same_but_for_noise(key[1], text))
        groups.setdefault(next(alike, (call.exit_code, text)), []).append(index)
    return [group for group in groups.values() if len(group) >= at_least]


def _same_results(case: LoopCase) -> Found:
    needed = case.settings.thresholds.same_result
    for run, calls in case.busy:
        if len(calls) >= needed:
            # Sizes are rounded, as a header's clock may be a digit longer.
            sizes = sorted([size // 8 for call in calls if (size := len(call.result)) >= _SUBSTANTIAL])
            if any(map(eq, sizes, sizes[needed - 1 :])):
                yield from ((run, part) for part in _same_result(needed, case.activity(run)))


def _same_result(needed: int, activity: Activity) -> Iterator[list[int]]:
    calls = activity.calls
    large = [i for i, call in enumerate(calls) if len(call.result) >= _SUBSTANTIAL and call.name not in EDIT_TOOLS]
    for same_size in grouped(large, lambda index: len(calls[index].result) // 8, needed):
        if not _varies(same_size, activity):
            continue
        similar = grouped(same_size, lambda index: _last_bytes(calls[index]), needed)
        for text, indexes in (pair for alike in similar for pair in _by_content(alike, calls, needed)):
            first = indexes[0]
            if len(text) < _SUBSTANTIAL or activity.verdict(first) != "ok" or activity.is_waiting(first):
                continue
            if len(text) < 2 * _SUBSTANTIAL and (wording.EMPTY_RESULT.within(text) or activity.role(first) != "read"):
                continue
            if _are_copies(indexes, activity):
                continue
            breaks = [_acted(a, b, activity) for a, b in pairwise(indexes)]
            yield from (part for part in _split(indexes, breaks) if _turns(part, activity) >= needed)


def _are_copies(indexes: list[int], activity: Activity) -> bool:
    """Files of one name in different folders, such as licences, are often equal. One path respelt is no copy."""
    paths = [_path(index, activity).lstrip("./~") for index in indexes[:20]]
    is_one_name = len({path.rpartition("/")[2] for path in paths}) == 1
    return is_one_name and not any(one.endswith(other) for one, other in permutations(paths, 2))


def _path(index: int, activity: Activity) -> str:
    arguments = activity.arguments(index)
    return string(dig(arguments, "path") or dig(arguments, "file_path"))


def _last_bytes(call: Call) -> object:
    """Rules out most results of one size without decoding them. Digits go, as a guard's note has a counter."""
    return stored(call.result, slice(-400, None)).translate(None, _VARYING_BYTES)[-100:]


def _by_content(indexes: list[int], calls: list[Call], at_least: int) -> list[tuple[str, list[int]]]:
    groups: dict[str, list[int]] = {}
    latest, text = None, ""
    for index in indexes:
        if calls[index].result != latest:
            latest, text = calls[index].result, bare_output(text_of(calls[index].result))
        groups.setdefault(text, []).append(index)
    return [(text, group) for text, group in groups.items() if len(group) >= at_least]


def _acted(start: int, end: int, activity: Activity) -> bool:
    gap = activity.gap(start, end)
    return gap.changed or gap.strays > 2


def _cut_rewrites(case: LoopCase) -> Found:
    turns = [turn for turn in case.cut if turn.calls and turn.stop == "length"]
    for run in case.by_run(turns) if len(turns) >= _CUT_REWRITES else ():
        activity = case.activity(run)
        calls = activity.calls
        cut = [i for i, call in enumerate(calls) if call.turn.stop == "length" and _is_last(i, calls)]
        for indexes in grouped(cut, partial(_target, activity=activity), _CUT_REWRITES):
            if _target(indexes[0], activity) is not None:
                yield run, indexes


def _is_last(index: int, calls: list[Call]) -> bool:
    """The call that the output cap cut is the last of its message."""
    return index + 1 == len(calls) or calls[index + 1].turn is not calls[index].turn


def _target(index: int, activity: Activity) -> str | None:
    path = _path(index, activity)
    return f"{activity.calls[index].name} {path}" if path and activity.role(index) == "action" else None


_RULES = (
    (_same_errors, "got the same error each time"),
    (_same_results, "got the same result each time"),
    (_cut_rewrites, "was cut off at the output limit each time"),
)

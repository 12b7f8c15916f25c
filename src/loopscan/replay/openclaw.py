"""OpenClaw's `tools.loopDetection`, run over recorded calls."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from msgspec.structs import replace

from loopscan.model.events import Session
from loopscan.replay import releases
from loopscan.replay.records import Record
from loopscan.replay.releases import GuardSettings, Version
from loopscan.replay.verdicts import Verdict

_CHURN_CALLS, _CHURN_REPEATS = 10, 3


def verdicts(session: Session, records: list[Record], settings: GuardSettings, version: Version) -> list[Verdict]:
    """Every warning and block, in order."""
    settings = settings.as_honoured_by(version)
    found: list[Verdict] = []
    if settings.enabled and version >= releases.HAS_GUARD:
        scoped = version >= releases.PER_RUN_HISTORY
        for _, scope in groupby(records, lambda record: record.run if scoped else 0):
            found += _judge_all(list(scope), settings, version)
    if settings.enabled is not False and version >= releases.POST_COMPACTION_GUARD:
        found += _after_compactions(session, records, settings.after_compaction)
    return sorted(found, key=lambda verdict: verdict.position)


def _judge_all(records: list[Record], settings: GuardSettings, version: Version) -> Iterator[Verdict]:
    history: deque[Record] = deque(maxlen=settings.history)
    if version >= releases.FIXED_THRESHOLDS:
        yield from _judge_by_message(records, history, settings, version)
        return
    for record in records:
        if verdict := _judge(record, history, settings, version):
            yield verdict
        if not (verdict and verdict.blocks):
            history.append(record)


def _judge_by_message(
    run: list[Record], history: deque[Record], settings: GuardSettings, version: Version
) -> Iterator[Verdict]:
    """One critical call refuses its whole message, and the second such message ends the run."""
    has_refused = False
    for _, group in groupby(run, lambda record: record.turn):
        message, projected, warnings = list(group), list(history), []
        for record in message:
            verdict = _judge(record, projected, settings, version)
            if verdict and verdict.blocks:
                yield verdict._replace(action="end" if has_refused else "refuse", cut_from=message[0].step)
                if has_refused:
                    return
                has_refused = True
                history.extend(_refused(each) for each in message if each.signature == record.signature)
                break
            warnings += [verdict] if verdict else []
            projected.append(_refused(record))
        else:
            yield from warnings
            history.extend(message)


def _refused(record: Record) -> Record:
    return replace(record, outcome=None, failure=None, is_missing_tool=False, is_refused=True)


def _judge(call: Record, history: Sequence[Record], s: GuardSettings, version: Version) -> Verdict | None:
    same = [record for record in history if record.signature == call.signature]
    is_modern = version >= releases.FIXED_THRESHOLDS
    streak = max(_streak(same), _failure_streak(call, history) if is_modern and call.tool == "exec" else 0)
    if not (same or streak or call.is_fruitless):
        return None
    missing = len(
        list(takewhile(lambda record: record.tool == call.tool and record.is_missing_tool, reversed(history)))
    )
    alternation, is_stale = _ping_pong(call, history)
    poll, generic = call.is_poll and s.polls, not call.is_poll and s.generic
    rules = (
        ("unknown_tool_repeat", True, version >= releases.UNKNOWN_TOOL_RULE and missing >= s.unknown_tool),
        ("global_circuit_breaker", True, streak >= s.breaker),
        ("known_poll_no_progress", True, poll and streak >= s.critical),
        ("known_poll_no_progress", False, poll and streak >= s.warning),
        ("ping_pong", True, s.ping_pong and alternation >= s.critical and is_stale),
        ("ping_pong", False, s.ping_pong and alternation >= s.warning),
        ("generic_repeat", True, generic and version >= releases.GENERIC_RULE_BLOCKS and streak >= s.critical),
        ("argument_churn", False, is_modern and _churn(call, history) >= _CHURN_CALLS),
        ("generic_repeat", False, generic and len(same) >= s.warning),
    )
    for rule, blocks, holds in rules:
        if holds:
            return Verdict(call.position, call.run, call.step, "refuse" if blocks else "warn", rule)
    return None


def _streak(same: list[Record]) -> int:
    """The latest calls that came out alike, with the refusals among and after them."""
    count, refused, latest = 0, 0, None
    for record in reversed(same):
        if record.is_refused:
            refused += 1
        elif record.outcome is not None:
            if latest not in (None, record.outcome):
                break
            count, refused, latest = count + refused + 1, 0, record.outcome
    return count or refused


def _ping_pong(call: Record, history: Sequence[Record]) -> tuple[int, bool]:
    """How long a strict alternation this call would make, and whether neither side's outcome ever changed."""
    if len(history) < 2 or history[-1].signature == call.signature or history[-2].signature != call.signature:
        return 0, False
    sides = history[-1].signature, call.signature
    tail = [r for _, r in takewhile(lambda pair: pair[1].signature == sides[pair[0] % 2], enumerate(reversed(history)))]
    is_stale = all(r.outcome is not None and r.outcome == tail[n % 2].outcome for n, r in enumerate(tail))
    return len(tail) + 1, is_stale


def _failure_streak(call: Record, history: Sequence[Record]) -> int:
    """Adjacent exec failures that read the same, whatever their arguments."""
    count, refused, latest, has_left = 0, 0, None, False
    for record in takewhile(lambda record: record.tool == call.tool, reversed(history)):
        if record.is_refused:
            refused += 1
        elif record.outcome is not None:
            is_own = record.signature == call.signature
            if record.failure is None or latest not in (None, record.failure) or (has_left and is_own):
                break
            count, refused, latest, has_left = count + refused + 1, 0, record.failure, has_left or not is_own
    return count


def _churn(call: Record, history: Sequence[Record]) -> int:
    outcomes: dict[int, int | None] = {}
    seen: Counter[int] = Counter()
    for record in reversed(history):
        if record.tool == call.tool and record.outcome is None:
            continue
        if record.tool != call.tool or not record.is_fruitless:
            break
        if outcomes.setdefault(record.signature, record.outcome) != record.outcome:
            break
        seen[record.signature] += 1
    is_churn = len(seen) > 1 and min(seen.values()) >= _CHURN_REPEATS and len(set(outcomes.values())) == 1
    return seen.total() if is_churn and call.signature in seen else 0


def _after_compactions(session: Session, records: list[Record], window: int) -> Iterator[Verdict]:
    for index, run in enumerate(session.runs):
        for marker in run.markers:
            place = bisect_right(run.turns, marker.step, key=lambda turn: turn.step)
            if (
                marker.kind == "compaction"
                and place
                and session.harness.budget_in(run.turns[place - 1].error) == "context"
            ):
                start = bisect_right(records, marker.step, key=lambda record: record.step)
                first = [record for record in records[start : start + window] if record.run == index]
                if len(first) == window and len({(record.signature, record.outcome) for record in first}) == 1:
                    yield Verdict(first[-1].position, index, first[-1].step, "end", "compaction_loop_persisted")


def why_not_blocked(loop: list[Record], settings: GuardSettings, version: Version) -> str:
    settings = settings.as_honoured_by(version)
    if version < releases.HAS_GUARD:
        return "the guard came only with release 2026.2.17"
    if not settings.enabled:
        return "tools.loopDetection.enabled is not true in the config"
    if not loop:
        return "the calls never ran, so it never saw them"
    if loop[0].is_missing_tool and version >= releases.UNKNOWN_TOOL_RULE:
        return f"a block takes {settings.unknown_tool + 1} calls in a row to one missing tool"
    signature, repeats = Counter(record.signature for record in loop).most_common(1)[0]
    own = [record for record in loop if record.signature == signature]
    can_block = own[0].is_poll or version >= releases.GENERIC_RULE_BLOCKS
    needed = settings.critical if can_block else settings.breaker
    if repeats < min(3, len(loop)) or repeats * 10 < len(loop):
        return "the arguments varied, and the guard counts only identical calls"
    if len({record.outcome for record in own} - {None}) > len(own) / 2 and len(own) > needed:
        is_duration = own[0].tool == "exec" and version < releases.STABLE_EXEC_OUTCOMES
        noise = "durationMs is" if is_duration else "ids or clocks are"
        also = "" if can_block else ", and the generic rule can only warn"
        return f"{noise} part of the result's hash, so no two results looked equal{also}"
    if len(own) <= needed:
        return f"one call came {len(own)} times, and a block takes {needed + 1}"
    if len(own) < len(loop):
        return f"its history of {settings.history} calls never held {needed} copies of one call of the cycle"
    return f"it never saw {needed} equal results in a row within its history of {settings.history} calls"

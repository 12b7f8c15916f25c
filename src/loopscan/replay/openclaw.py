"""OpenClaw's `tools.loopDetection`, run over recorded calls."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile
from typing import NamedTuple

from loopscan.model.events import Session
from loopscan.replay import releases
from loopscan.replay.records import Record
from loopscan.replay.releases import GuardSettings, Version

_CHURN_CALLS, _CHURN_REPEATS = 10, 3


class Verdict(NamedTuple):
    record: Record
    blocks: bool
    rule: str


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
    return sorted(found, key=lambda verdict: verdict.record.position)


def _judge_all(records: list[Record], settings: GuardSettings, version: Version) -> Iterator[Verdict]:
    history: deque[Record] = deque(maxlen=settings.history)
    together = version >= releases.FIXED_THRESHOLDS
    for _, group in groupby(records, lambda record: record.turn if together else record.position):
        batch, judged, siblings = list(group), [], Counter[int]()
        for record in batch:
            if verdict := _judge(record, history, siblings[record.signature], settings, version):
                judged.append(verdict)
            siblings[record.signature] += 1
        if blocking := next((verdict for verdict in judged if verdict.blocks), None):
            yield from (Verdict(record, True, blocking.rule) for record in batch)
        else:
            yield from judged
            history.extend(batch)


def _judge(
    call: Record, history: Sequence[Record], siblings: int, s: GuardSettings, version: Version
) -> Verdict | None:
    same = [record for record in history if record.signature == call.signature]
    if not (same or siblings or call.is_fruitless or (history and history[-1].failure)):
        return None
    outcomes = [record.outcome for record in reversed(same) if record.outcome is not None]
    streak = len(list(takewhile(lambda outcome: outcome == outcomes[0], outcomes))) + siblings
    is_modern = version >= releases.FIXED_THRESHOLDS
    if is_modern and call.tool == "exec":
        streak = max(streak, _failure_streak(call, history))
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
    return next((Verdict(call, blocks, rule) for rule, blocks, holds in rules if holds), None)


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
    count, has_left = 0, False
    for record in reversed(history):
        is_own = record.signature == call.signature
        if record.failure is None or record.failure != history[-1].failure or (has_left and is_own):
            break
        has_left |= not is_own and count > 0 and history[-count].signature == call.signature
        count += 1
    return count


def _churn(call: Record, history: Sequence[Record]) -> int:
    outcomes: dict[int, int | None] = {}
    seen: Counter[int] = Counter()
    for record in reversed(history):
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
                    yield Verdict(first[-1], True, "compaction_loop_persisted")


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

"""Divides a harness's total, which covers its subagents too, so that nothing is counted twice."""

from copy import copy

from loopscan.model.events import Session, Usage

_COUNTERS = "input", "output", "cache_read", "cache_write", "cache_write_hour"


def share_out(total: Usage, parent: Session, subagents: list[Session]) -> None:
    """Each subagent gets the tokens of its own turns and that share of the cost. The parent gets what is left."""
    parent.total = left = copy(total)
    tokens = max(total.input + total.output, sum(map(_tokens, [parent, *subagents])), 1)
    for subagent in subagents:
        subagent.total = own = Usage(cost=total.cost * _tokens(subagent) / tokens)
        left.cost -= own.cost
        for name in _COUNTERS:
            setattr(own, name, sum(getattr(turn.usage, name) for turn in subagent.turns if turn.usage))
            setattr(left, name, max(0, getattr(left, name) - getattr(own, name)))


def _tokens(session: Session) -> int:
    return sum(turn.usage.input + turn.usage.output for turn in session.turns if turn.usage)

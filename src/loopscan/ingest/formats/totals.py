"""A session's total, where a harness counts more than the session's own turns."""

from copy import copy

from loopscan.model.events import Session, Usage

_COUNTERS = "input", "output", "cache_read", "cache_write", "cache_write_hour"


def share_out(total: Usage, parent: Session, subagents: list[Session]) -> None:
    """Divide a total that covers subagents: each gets its own turns' tokens and that share of the cost."""
    parent.total = left = copy(total)
    tokens = max(total.input + total.output, sum(map(_tokens, [parent, *subagents])), 1)
    for subagent in subagents:
        subagent.total = own = Usage(cost=total.cost * _tokens(subagent) / tokens)
        left.cost -= own.cost
        for name in _COUNTERS:
            setattr(own, name, sum(getattr(turn.usage, name) for turn in subagent.turns if turn.usage))
            setattr(left, name, max(0, getattr(left, name) - getattr(own, name)))


def add_to_turns(requests: list[Usage], session: Session) -> None:
    """For requests that were paid for and are no turns."""
    used = [*requests, *(turn.usage for turn in session.turns if turn.usage)]
    session.total = Usage(**{name: sum(getattr(usage, name) for usage in used) for name in _COUNTERS})


def _tokens(session: Session) -> int:
    return sum(turn.usage.input + turn.usage.output for turn in session.turns if turn.usage)

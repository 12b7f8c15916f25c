"""Sums of token counts, which a log may give negative, absurd or at odds with each other."""

from loopscan.model.costs import Subtotal
from loopscan.model.events import Turn, Usage
from loopscan.model.payloads import count

_ABSURD_BITS = 40
"""A count with a bit beyond these is negative or absurd."""
_TOKENS = "input", "output", "cache_read", "cache_write", "cache_write_hour"


def lacks_cost(turn: Turn) -> bool:
    usage = turn.usage
    return usage is not None and not usage.cost > 0.0 and (usage.input > 0 or usage.output > 0)


def measure(row: Subtotal, turns: list[Turn]) -> tuple[list[Usage], list[Usage]]:
    """Counts the turns. Returns the usages that have a cost, and those that have only tokens."""
    logged, unlogged, calls = [], [], 0
    for turn in turns:
        calls += turn.calls
        usage = turn.usage
        if usage is not None and usage.cost > 0.0:
            logged.append(usage)
        elif usage is not None and (usage.input > 0 or usage.output > 0):
            unlogged.append(usage)
        elif turn.stop != "error" and turn.stop != "aborted":  # a failed request is not billed
            row.unmeasured_turns += 1
    row.turns, row.calls = len(turns), calls
    return logged, unlogged


def summed(usages: list[Usage]) -> Usage:
    tokens_in = tokens_out = read = written = hour = 0
    cost = 0.0
    for usage in usages:
        a, b, c, d, e = usage.input, usage.output, usage.cache_read, usage.cache_write, usage.cache_write_hour
        if (a | b | c | d | e) >> _ABSURD_BITS or c + d > a or e > d:
            b, c, e = count(b), count(c), count(e)
            d = max(count(d), e)
            a = max(count(a), c + d)
        tokens_in += a
        tokens_out += b
        read += c
        written += d
        hour += e
        if 0.0 < usage.cost < 1e9:
            cost += usage.cost
    return Usage(tokens_in, tokens_out, read, written, cost, hour)


def beyond(total: Usage, part: Usage) -> Usage:
    """The tokens that `total` has more than `part`."""
    return Usage(**{name: max(0, getattr(total, name) - getattr(part, name)) for name in _TOKENS})

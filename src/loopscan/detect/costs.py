"""Adds up tokens and money."""

from collections.abc import Iterable

from loopscan.events import Turn
from loopscan.findings import Cost, Spend
from loopscan.redact import Redactor


def add_up(cost: Cost, turns: Iterable[Turn], redactor: Redactor) -> None:
    """What the log leaves unpriced is kept by model, to be estimated once the price table is at hand."""
    tokens_in = tokens_out = 0
    usd = 0.0
    unpriced: dict[str, Spend] = {}
    for turn in turns:
        usage = turn.usage
        if usage is None:
            continue
        tokens_in += usage.input
        tokens_out += usage.output
        if usage.cost > 0:
            usd += usage.cost
        elif (spend := unpriced.get(turn.model)) is not None:
            spend.input += usage.input
            spend.output += usage.output
            spend.cache_read += usage.cache_read
            spend.cache_write += usage.cache_write
        elif usage.input or usage.output:
            model = redactor.name(turn.model)
            unpriced[turn.model] = Spend(model, usage.input, usage.output, usage.cache_read, usage.cache_write)
    cost.input_tokens = tokens_in if 0 < tokens_in < 2**60 else None
    cost.output_tokens = tokens_out if 0 < tokens_out < 2**60 else None
    cost.cost_usd = round(usd, 6) if 0 < usd < 1e12 else None
    cost.unpriced = [
        s for s in unpriced.values() if max(map(abs, (s.input, s.output, s.cache_read, s.cache_write))) < 2**60
    ]

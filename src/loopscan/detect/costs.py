"""Adds up tokens and money."""

from collections.abc import Iterable

from msgspec.structs import astuple

from loopscan.events import Turn
from loopscan.findings import Cost, Spend
from loopscan.payloads import count
from loopscan.redact import Redactor

_NO_SPEND = Spend("", 0, 0, 0, 0)
_ABSURD_BITS = 48
"""A count with a bit beyond these is negative or absurd."""


def add_up(cost: Cost, turns: Iterable[Turn], redactor: Redactor) -> None:
    """What the log leaves unpriced is kept by model, to be estimated once the price table is at hand."""
    unpriced: dict[str, Spend] = {}
    model, spend = None, _NO_SPEND
    tokens_in = tokens_out = 0
    dollars = 0.0
    for turn in turns:
        if (usage := turn.usage) is None:
            continue
        if usage.cost > 0.0:
            dollars += usage.cost
            tokens_in += usage.input
            tokens_out += usage.output
            continue
        if turn.model != model:
            model = turn.model
            spend = unpriced.get(model) or unpriced.setdefault(model, Spend(redactor.name(model), 0, 0, 0, 0))
        spend.input += usage.input
        spend.output += usage.output
        spend.cache_read += usage.cache_read
        spend.cache_write += usage.cache_write
    if (tokens_in | tokens_out) >> _ABSURD_BITS:
        tokens_in, tokens_out = count(tokens_in), count(tokens_out)
    for spend in unpriced.values():
        if (spend.input | spend.output | spend.cache_read | spend.cache_write) >> _ABSURD_BITS:
            spend = Spend(spend.model, *map(count, astuple(spend)[1:]))
        if spend.input or spend.output:
            cost.unpriced.append(spend)
            tokens_in += spend.input
            tokens_out += spend.output
    if dollars:
        cost.cost_usd = round(min(dollars, 1e12), 6)
    cost.input_tokens, cost.output_tokens = tokens_in or None, tokens_out or None

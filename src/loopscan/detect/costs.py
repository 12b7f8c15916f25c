"""Adds up tokens and money."""

from collections.abc import Iterable

from loopscan.events import Turn
from loopscan.findings import Cost, Spend
from loopscan.payloads import count
from loopscan.prices import estimate
from loopscan.redact import Redactor
from loopscan.settings import Settings

_ABSURD_BITS = 48
"""A count with a bit beyond these is negative or absurd."""


def add_up(cost: Cost, turns: Iterable[Turn], settings: Settings, redactor: Redactor) -> None:
    """What the log leaves unpriced is estimated, or else listed by model."""
    spends: dict[str, Spend] = {}
    spend = None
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
        if spend is None or turn.model != spend.model:
            spend = spends.setdefault(turn.model, Spend(turn.model, 0, 0, 0, 0))
        spend.input += usage.input
        spend.output += usage.output
        spend.cache_read += usage.cache_read
        spend.cache_write += usage.cache_write
    if (tokens_in | tokens_out) >> _ABSURD_BITS:
        tokens_in, tokens_out = count(tokens_in), count(tokens_out)
    for spend in spends.values():
        if (spend.input | spend.output | spend.cache_read | spend.cache_write) >> _ABSURD_BITS:
            spend = Spend(spend.model, *map(count, (spend.input, spend.output, spend.cache_read, spend.cache_write)))
        if not (spend.input or spend.output):
            continue
        tokens_in += spend.input
        tokens_out += spend.output
        if (estimated := estimate(spend, settings.prices)) is None:
            spend.model = redactor.name(spend.model)
            cost.unpriced.append(spend)
        else:
            dollars += estimated
            cost.cost_estimated = True
    if dollars or cost.cost_estimated:
        cost.cost_usd = round(min(dollars, 1e12), 6)
    cost.input_tokens, cost.output_tokens = tokens_in or None, tokens_out or None

"""Adds up tokens and money."""

from collections.abc import Iterable

from loopscan.explain.prices import estimate
from loopscan.model.costs import Cost, Spend
from loopscan.model.events import Turn, Usage
from loopscan.model.payloads import count
from loopscan.model.settings import Settings
from loopscan.redact.redactor import Redactor

_ABSURD_BITS = 48
"""A count with a bit beyond these is negative or absurd."""


def add_up(cost: Cost, turns: Iterable[Turn], settings: Settings, redactor: Redactor) -> None:
    """What the log leaves unpriced is estimated, or else listed by model."""
    unpriced: dict[str, list[Usage]] = {}
    model = None
    own: list[Usage] = []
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
            own = unpriced.setdefault(model := turn.model, [])
        own.append(usage)
    if (tokens_in | tokens_out) >> _ABSURD_BITS:
        tokens_in, tokens_out = count(tokens_in), count(tokens_out)
    for model, usages in unpriced.items():
        spend = _spend(model, usages)
        if not (spend.input or spend.output):
            continue
        tokens_in += spend.input
        tokens_out += spend.output
        if (estimated := estimate(spend, settings.prices)) is None:
            spend.model = redactor.name(model)
            cost.unpriced.append(spend)
        else:
            dollars += estimated
            cost.cost_estimated = True
    if dollars or cost.cost_estimated:
        cost.cost_usd = round(min(dollars, 1e12), 6)
    cost.input_tokens, cost.output_tokens = tokens_in or None, tokens_out or None


def _spend(model: str, usages: list[Usage]) -> Spend:
    tokens_in = tokens_out = read = written = 0
    for usage in usages:
        tokens_in += usage.input
        tokens_out += usage.output
        read += usage.cache_read
        written += usage.cache_write
    if (tokens_in | tokens_out | read | written) >> _ABSURD_BITS:
        return Spend(model, count(tokens_in), count(tokens_out), count(read), count(written))
    return Spend(model, tokens_in, tokens_out, read, written)

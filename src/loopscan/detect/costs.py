"""Adds up tokens and money."""

from collections.abc import Iterable

from loopscan.events import Turn, Usage
from loopscan.findings import Cost, Spend
from loopscan.payloads import count
from loopscan.redact import Redactor


def add_up(cost: Cost, turns: Iterable[Turn], redactor: Redactor) -> None:
    """What the log leaves unpriced is kept by model, to be estimated once the price table is at hand."""
    priced: list[Usage] = []
    unpriced: dict[str, list[Usage]] = {}
    model, own = None, priced
    for turn in turns:
        if (usage := turn.usage) is None:
            continue
        if usage.cost > 0:
            priced.append(usage)
            continue
        if turn.model != model:
            own = unpriced.setdefault(model := turn.model, [])
        own.append(usage)
    spends = [_spend(redactor.name(model), usages) for model, usages in unpriced.items()]
    cost.unpriced = [spend for spend in spends if spend.input or spend.output]
    if priced:
        spends.append(_spend("", priced))
        cost.cost_usd = round(min(sum([usage.cost for usage in priced]), 1e12), 6)
    cost.input_tokens = sum([spend.input for spend in spends]) or None
    cost.output_tokens = sum([spend.output for spend in spends]) or None


def _spend(model: str, usages: list[Usage]) -> Spend:
    tokens_in = tokens_out = read = written = 0
    for usage in usages:
        tokens_in += usage.input
        tokens_out += usage.output
        read += usage.cache_read
        written += usage.cache_write
    if (tokens_in | tokens_out | read | written) >> 48:  # negative or absurd
        return Spend(model, count(tokens_in), count(tokens_out), count(read), count(written))
    return Spend(model, tokens_in, tokens_out, read, written)

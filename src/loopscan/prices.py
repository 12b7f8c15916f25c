"""Estimates what tokens cost where the log does not say, from the user's prices or the genai-prices table."""

import re
from collections.abc import Iterable

from loopscan.findings import Cost, Spend
from loopscan.settings import Price

# Small enough to stay below the long-context tiers.
_SAMPLE_TOKENS = 1000


class PriceList:
    def __init__(self, configured: dict[str, Price], known: dict[str, Price | None] | None = None) -> None:
        self._configured = configured
        self.looked_up = {} if known is None else known

    def price(self, model: str) -> Price | None:
        if model in self._configured:
            return self._configured[model]
        if model not in self.looked_up:
            self.looked_up[model] = _look_up(model) if model else None
        return self.looked_up[model]

    def estimate(self, spend: Spend) -> float | None:
        price = self.price(spend.model)
        if price is None:
            return None
        fresh = max(0, spend.input - spend.cache_read - spend.cache_write)
        read = price.input if price.cache_read is None else price.cache_read
        write = price.input if price.cache_write is None else price.cache_write
        return (
            fresh * price.input + spend.cache_read * read + spend.cache_write * write + spend.output * price.output
        ) / 1e6

    def complete(self, costs: Iterable[Cost]) -> None:
        """Add an estimate for whatever has a price. The rest stays listed as unpriced."""
        for cost in costs:
            if cost.unpriced:
                estimates = [(spend, self.estimate(spend)) for spend in cost.unpriced]
                cost.unpriced = [spend for spend, usd in estimates if usd is None]
                if len(cost.unpriced) < len(estimates):
                    cost.cost_usd = round((cost.cost_usd or 0) + sum([usd or 0 for _, usd in estimates]), 6)
                    cost.cost_estimated = True


def _look_up(model: str) -> Price | None:
    from genai_prices import Usage, calc_price

    # Gateways put a route before the name, and spell Claude's versions with a dot.
    bare = model.rpartition("/")[2][:100]
    n = _SAMPLE_TOKENS
    samples = (
        Usage(input_tokens=n),
        Usage(output_tokens=n),
        Usage(input_tokens=n, cache_read_tokens=n),
        Usage(input_tokens=n, cache_write_tokens=n),
    )
    for name in dict.fromkeys((bare, re.sub(r"(\d)\.(\d)", r"\1-\2", bare))):
        try:
            fresh, output, read, write = (float(calc_price(usage, name).total_price) * 1e6 / n for usage in samples)
        except (LookupError, ValueError):
            continue
        return Price(fresh, output, read, write)
    return None

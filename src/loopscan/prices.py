"""Estimates what tokens cost where the log does not say, from the user's prices or the genai-prices table."""

import re
from datetime import UTC, datetime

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

    def complete(self, cost: Cost) -> None:
        """Add an estimate for whatever has a price. The rest stays listed as unpriced."""
        unpriced, dollars = [], 0.0
        for spend in cost.unpriced:
            if (estimate := self.estimate(spend)) is None:
                unpriced.append(spend)
            else:
                dollars += estimate
        if len(unpriced) < len(cost.unpriced):
            cost.cost_usd, cost.cost_estimated, cost.unpriced = round((cost.cost_usd or 0) + dollars, 6), True, unpriced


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
    # Some providers have off-peak hours, and the hour of the scan must not change its result.
    noon = datetime.now(UTC).replace(hour=12, minute=0)
    for name in dict.fromkeys((bare, re.sub(r"(\d)\.(\d)", r"\1-\2", bare))):
        try:
            totals = [calc_price(usage, name, genai_request_timestamp=noon).total_price for usage in samples]
        except (LookupError, ValueError):
            continue
        return Price(*(float(total) * 1e6 / n for total in totals))
    return None

"""Tokens, money and time, as reports give them."""

from collections.abc import Iterable

from msgspec import Struct


class Subtotal(Struct, gc=False, array_like=True):
    """What one model did in one period of a session. Every figure in a report is a sum of these."""

    model: str
    time: float | None
    """When the period begins. It is a day, or a second where a filter cuts through a day."""
    runs: int = 0
    turns: int = 0
    calls: int = 0
    input_tokens: int = 0
    """The whole prompt, cached parts included."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    usd: float | None = None
    input_usd: float = 0.0
    """This and the next three divide `usd`, unless the model has no price to divide it by."""
    output_usd: float = 0.0
    cache_read_usd: float = 0.0
    cache_write_usd: float = 0.0
    estimated: bool = False
    unpriced_tokens: int = 0
    unmeasured_turns: int = 0
    """Turns for which the log gives neither tokens nor cost."""


TOKENS = "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"
USD_PER_TOKEN, USD_PER_TURN, CACHE_DISCOUNT = 0.5e-6, 0.01, 0.8
"""Ordinary figures, which stand in for unknown costs when ranking. No report shows them."""


class Cost(Struct, kw_only=True, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    seconds: float | None = None
    subtotals: list[Subtotal] = []

    def add_up(self, subtotals: list[Subtotal]) -> None:
        tokens_in = tokens_out = 0
        usd, estimated = None, False
        for each in subtotals:
            tokens_in += each.input_tokens
            tokens_out += each.output_tokens
            if each.usd is not None:
                usd = (usd or 0.0) + each.usd
                estimated |= each.estimated
        self.subtotals, self.input_tokens, self.output_tokens = subtotals, tokens_in or None, tokens_out or None
        self.cost_usd, self.cost_estimated = usd and round(usd, 6), estimated

    @property
    def unpriced(self) -> list[str]:
        """The models whose tokens `cost_usd` leaves out."""
        return list(dict.fromkeys(each.model for each in self.subtotals if each.unpriced_tokens))

    @property
    def partial(self) -> bool:
        """Whether `cost_usd` leaves anything out."""
        return any(each.unpriced_tokens or each.unmeasured_turns for each in self.subtotals)

    @property
    def weight(self) -> float:
        return weight_of(self.subtotals)


class Waste(Cost, gc=False):
    calls: int = 0
    carried_tokens: int | None = None
    """What a loop added to the context, counted each time that a later turn read it again. Not part of the waste."""
    carried_usd: float | None = None


def weight_of(subtotals: Iterable[Subtotal]) -> float:
    """Ranks priced, unpriced and unmeasured work on one scale."""
    return sum(
        (each.usd or 0.0)
        + (each.unpriced_tokens - min(each.unpriced_tokens, each.cache_read_tokens) * CACHE_DISCOUNT) * USD_PER_TOKEN
        + each.unmeasured_turns * USD_PER_TURN
        for each in subtotals
    )

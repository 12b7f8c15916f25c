"""Tokens, money and time, as reports give them."""

from msgspec import Struct


class Spend(Struct, gc=False, array_like=True):
    """Tokens of one model for which the log gives no cost."""

    model: str
    input: int
    output: int
    cache_read: int
    cache_write: int


class Cost(Struct, kw_only=True, gc=False):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None
    cost_estimated: bool = False
    unpriced: list[Spend] = []
    """What `cost_usd` leaves out."""
    seconds: float | None = None


class Waste(Cost, gc=False):
    calls: int = 0

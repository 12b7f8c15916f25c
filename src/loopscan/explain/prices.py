"""Estimates what tokens cost where the log does not say, from the user's prices or the genai-prices table."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import orjson

from loopscan.model.events import Usage
from loopscan.model.payloads import Json
from loopscan.model.settings import Price

_TABLE = Path(__file__).with_name("list_prices.json")
"""Written by `hatch_build.py`."""


Parts = tuple[float, float, float, float]
"""Dollars for fresh input, output, cache reads and cache writes."""

_LOCAL_PROVIDERS = r"(?:ollama|lm[-_ ]?studio|(?:hosted[-_])?vllm|llama[-_.]?cpp|llamafile|sglang|mlx|local)"
_NOT_BILLED = (
    r"[:-]free$|^(?:[/~.]|[a-z]:\\)|[-.:@](?:gguf|awq|gptq|i?q\d_\w+)\b|:(?:latest|cloud|[\d.x]+[bm])\b"
    rf"|(?:^|/){_LOCAL_PROVIDERS}[\w-]*/"
)
"""A free tier, a path to weights or their quantisation, one of Ollama's tags, or a route to one's own server."""


def charge(usage: Usage, price: Price) -> Parts:
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    hour = write if price.cache_write_hour is None else price.cache_write_hour
    return (
        max(0, usage.input - usage.cache_read - usage.cache_write) * price.input / 1e6,
        usage.output * price.output / 1e6,
        usage.cache_read * read / 1e6,
        ((usage.cache_write - usage.cache_write_hour) * write + usage.cache_write_hour * hour) / 1e6,
    )


def price_of(model: str, provider: str, configured: dict[str, Price]) -> Price | None:
    return configured.get(model) or _list_price(model, provider)


@cache
def _providers() -> Any:
    return orjson.loads(_TABLE.read_bytes())["providers"]


@lru_cache(maxsize=1024)
def _list_price(model: str, provider: str) -> Price | None:
    if re.search(_NOT_BILLED, model[:300].lower()) or re.match(_LOCAL_PROVIDERS, provider.lower()):
        return None
    # Gateways put a route before the name, spell Claude's versions with a dot, and leave the dashes out of dates.
    bare = model.rpartition("/")[2][:100].lower()
    for name in dict.fromkeys((bare, re.sub(r"(\d)\.(\d)", r"\1-\2", bare))):
        models = _first_match(_providers(), name) or []
        dated = re.sub(r"-(20\d\d)(\d\d)(\d\d)\b", r"-\1-\2-\3", name)
        if price := _first_match(models, name) or _first_match(models, dated):
            return Price(*price)
    return None


def _first_match(rows: list[tuple[Json, Any]], name: str) -> Any:
    return next((value for clause, value in rows if _matches(clause, name)), None)


def _matches(clause: Json, name: str) -> bool:
    [(test, operand)] = clause.items()
    match test:
        case "equals":
            return bool(name == operand.lower())
        case "starts_with":
            return name.startswith(operand.lower())
        case "ends_with":
            return name.endswith(operand.lower())
        case "contains":
            return operand.lower() in name
        case "regex":
            return re.search(operand, name) is not None
    return {"or_": any, "and_": all}[test](_matches(part, name) for part in operand)

"""The table that the build writes gives the prices of the library that it comes from."""

import re
from datetime import datetime
from importlib.resources import files

import orjson
import pytest
import writers
from conftest import save_all
from genai_prices import Usage, calc_price
from genai_prices.data_snapshot import get_snapshot
from stories import User, say

import loopscan

PRICED_AT = datetime.fromisoformat(
    orjson.loads((files("loopscan.explain") / "list_prices.json").read_bytes())["priced_at"]
)
USED = Usage(input_tokens=writers.tokens(1), cache_read_tokens=1000, output_tokens=writers.OUTPUT)


def costs(models):
    logs = {
        f"{n:05}.jsonl": writers.openclaw([User(), say()], session=str(n), model=model, cost=0)
        for n, model in enumerate(models)
    }
    return dict(zip(models, (each.cost_usd for each in loopscan.analyze(save_all(logs)).sessions), strict=True))


def list_price(model):
    for name in model, re.sub(r"(\d)\.(\d)", r"\1-\2", model):
        try:
            return float(calc_price(USED, name, genai_request_timestamp=PRICED_AT).total_price)
        except LookupError:
            continue
    return None


def test_every_listed_model_costs_what_the_library_says():
    listed = {model.id.rpartition("/")[2] for provider in get_snapshot().providers for model in provider.models}
    expected = {name: list_price(name) for id in sorted(listed) for name in (id, id.upper(), f"{id}-20250807")}
    assert sum(map(bool, expected.values())) > 500 and None in expected.values()
    assert costs(expected) == pytest.approx(expected, abs=1e-6)


def test_a_gateway_s_spelling_has_the_same_price():
    [price] = set(costs(["claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5"]).values())
    assert price > 0

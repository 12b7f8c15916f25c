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
    provider = "aws" if re.match(r"([a-z-]+\.){1,2}[a-z]", model.lower()) else None
    for name in model, re.sub(r"(\d)\.(\d)", r"\1-\2", model):
        try:
            return float(calc_price(USED, name, provider_id=provider, genai_request_timestamp=PRICED_AT).total_price)
        except LookupError:
            continue
    return None


def test_every_listed_model_costs_what_the_library_says():
    listed = {model.id.rpartition("/")[2] for provider in get_snapshot().providers for model in provider.models}
    listed = {id for id in listed if not re.search(r"[:-]free$|:(latest|\d+b)", id)}
    expected = {name: list_price(name) for id in sorted(listed) for name in (id, id.upper(), f"{id}-20250807")}
    assert sum(map(bool, expected.values())) > 500 and None in expected.values()
    assert costs(expected) == pytest.approx(expected, abs=1e-6)


def test_a_gateway_s_spelling_has_the_same_price():
    [price] = set(costs(["claude-sonnet-4-5", "openrouter/anthropic/claude-sonnet-4.5"]).values())
    assert price > 0


def test_free_tiers_and_local_models_get_no_list_price():
    models = (
        "deepseek/deepseek-chat:free",
        "ollama/deepseek-chat",
        "gpt-oss:20b",
        "/models/deepseek-chat",
        "deepseek-r1-Q4_K_M",
    )
    paid, *others = costs(["deepseek/deepseek-chat", *models]).values()
    assert paid > 0 and set(others) == {None}


def test_a_bedrock_id_has_the_price_of_its_region():
    model = "anthropic.claude-sonnet-4-5-20250929-v1:0"
    anywhere, regional, arn = costs(
        [f"global.{model}", f"bedrock/us.{model}", f"arn:aws:bedrock:us-east-1:1:inference-profile/us.{model}"]
    ).values()
    assert regional == arn == pytest.approx(anywhere * 1.1, rel=1e-3)

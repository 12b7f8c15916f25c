"""Writes the list prices of genai-prices into the package, as plain data.

Importing that library loads pydantic and an HTTP client, which takes as long as the rest of `loopscan analyze`.
"""

import json
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices import Usage
from genai_prices.data_snapshot import get_snapshot
from genai_prices.types import ModelInfo, Provider
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

_TABLE = "src/loopscan/explain/list_prices.json"
_TOKENS = 1000  # few enough to stay below the long-context tiers
_SAMPLES = (
    Usage(input_tokens=_TOKENS),
    Usage(output_tokens=_TOKENS),
    Usage(input_tokens=_TOKENS, cache_read_tokens=_TOKENS),
    Usage(input_tokens=_TOKENS, cache_write_tokens=_TOKENS),
    Usage(input_tokens=_TOKENS, cache_write_tokens=_TOKENS, cache_write_1h_tokens=_TOKENS),
)
_BEDROCK_ID = {"regex": r"^(?:[a-z-]+\.){1,2}[a-z]"}
"""A region and a maker before the name, as in us.anthropic.claude-sonnet-4-5-20250929-v1:0."""


class PriceTableHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        Path(self.root, _TABLE).write_text(json.dumps(_table(), separators=(",", ":")), encoding="utf-8")
        build_data["artifacts"].append(_TABLE)


def _table() -> dict[str, Any]:
    noon = datetime.now(UTC).replace(hour=12, minute=0, second=0, microsecond=0)  # some providers have off-peak hours
    providers = {provider.id: provider for provider in get_snapshot().providers}
    source = distribution("genai-prices")
    return {
        "source": f"{source.name} {source.version}",
        "licence": source.read_text("licenses/LICENSE"),
        "priced_at": noon.isoformat(),
        "providers": [
            [_BEDROCK_ID, _models(providers["aws"], providers, noon)],
            *(
                [asdict(provider.model_match), _models(provider, providers, noon)]
                for provider in providers.values()
                if provider.model_match
            ),
        ],
    }


def _models(provider: Provider, providers: dict[str, Provider], when: datetime) -> list[Any]:
    """Its own models, and then those that it resells."""
    makers = [provider, *(providers[id] for id in provider.fallback_model_providers or () if id in providers)]
    return [[asdict(model.match), _per_million(model, provider, when)] for maker in makers for model in maker.models]


def _per_million(model: ModelInfo, provider: Provider, when: datetime) -> list[float]:
    totals = (model.calc_price(usage, provider, genai_request_timestamp=when).total_price for usage in _SAMPLES)
    return [float(total) * 1e6 / _TOKENS for total in totals]

"""Where a probe goes, and with which key. A key is only ever sent to the provider that it belongs to."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from loopscan.errors import LoopscanError
from loopscan.model.settings import Provider


@dataclass(frozen=True)
class Endpoint:
    url: str
    key: str = field(default="", repr=False)
    models: tuple[str, ...] = ()

    @property
    def shown(self) -> str:
        """Without a password or query, which a URL may carry."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _presets() -> dict[str, Provider]:
    return {
        "bailian": Provider("https://dashscope.aliyuncs.com/compatible-mode/v1", "BAILIAN_API_KEY"),
        "siliconflow": Provider("https://api.siliconflow.cn/v1", "SILICONFLOW_API_KEY"),
        "local": Provider(os.environ.get("LOCAL_API_URL", ""), "LOCAL_API_KEY"),
    }


def choose_endpoint(
    base_url: str | None, name: str | None, key_env: str | None, configured: dict[str, Provider], needs_key: bool
) -> Endpoint:
    if bool(base_url) == bool(name):
        raise LoopscanError("Name one endpoint: --base-url URL or --provider NAME.")
    providers = _presets() | configured
    provider = Provider(base_url) if base_url else providers.get(name or "")
    if provider is None:
        raise LoopscanError(f"There is no provider '{name}'. Choose from: {', '.join(providers)}.")
    if not provider.base_url:
        raise LoopscanError("Set LOCAL_API_URL to the server's address, such as http://localhost:8000/v1.")
    if not provider.base_url.startswith(("http://", "https://")):
        raise LoopscanError("The endpoint's address must start with http:// or https://.")
    variable = key_env or provider.key_env
    key = os.environ.get(variable, "").strip() if variable else ""
    if needs_key and variable and not key and variable != "LOCAL_API_KEY":
        raise LoopscanError(f"Set {variable} to the key for this endpoint.")
    return Endpoint(provider.base_url, key, provider.models)

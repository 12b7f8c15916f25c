"""Tells from a request's address or model name that the model ran locally, where list prices do not apply."""

from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

_LOCAL_NAMES = (".localhost", ".local", ".lan", ".docker.internal")
_LOCAL_SERVERS = ("ollama", "ollama_chat", "hosted_vllm", "vllm", "lm_studio", "llamafile")
_NEVER_LOCAL = ("claude", "gpt-3", "gpt-4", "gpt-5", "gemini", "grok", "o1", "o3", "o4")
"""A local address that serves one of these is a proxy."""
_PORTS = {11434: "ollama", 1234: "lmstudio"}


def provider_of(url: str, model: str = "") -> str:
    """Empty unless the model is known to be served by its user."""
    server, slash, _ = model.partition("/")
    if slash and server in _LOCAL_SERVERS:
        return "local"
    if not url or model.rpartition("/")[2].startswith(_NEVER_LOCAL):
        return ""
    try:
        address = urlsplit(url)
        host, port = address.hostname or "", address.port
    except ValueError:
        return ""
    return _PORTS.get(port or 0, "local") if _is_local(host) else ""


@lru_cache(maxsize=64)
def _is_local(host: str) -> bool:
    try:
        return ip_address(host).is_private
    except ValueError:
        return f".{host}".endswith(_LOCAL_NAMES)

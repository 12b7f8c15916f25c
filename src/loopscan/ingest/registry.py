"""The formats, most specific first. Where one run is stored in two formats, the earlier one is kept."""

from functools import cache
from importlib import import_module
from typing import cast

from loopscan.ingest.dialect import Dialect

# Each reader's module, and its name in messages.
DIALECTS = (
    ("dialects.openclaw", "OpenClaw"),
    ("dialects.claude_code", "Claude Code"),
    ("dialects.codex", "Codex"),
    ("dialects.codex_exec", "Codex"),
    ("dialects.openhands_v0", "OpenHands"),
    ("dialects.openhands_v1", "OpenHands"),
    ("dialects.atif", "ATIF"),
    ("dialects.otel", "OpenTelemetry"),
    ("dialects.excerpt", ""),
    ("dialects.ogx_log", "OGX logs"),
    ("api.exchanges", "Responses, Chat Completions and Anthropic API dumps"),
)


@cache
def dialect(rank: int) -> Dialect:
    """Imported when it is first tried, so that a log in an early format loads none of the later readers."""
    return cast(Dialect, import_module(f"loopscan.ingest.{DIALECTS[rank][0]}"))

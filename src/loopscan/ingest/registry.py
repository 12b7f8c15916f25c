"""The formats, most specific first. Where one run is stored in two formats, the earlier one is kept."""

from loopscan.ingest.api import exchanges
from loopscan.ingest.dialect import Dialect
from loopscan.ingest.dialects import (
    atif,
    claude_code,
    codex,
    codex_exec,
    excerpt,
    ogx_log,
    openclaw,
    openhands_v0,
    openhands_v1,
    otel,
)

DIALECTS = (
    Dialect("OpenClaw", openclaw.recognises, openclaw.read),
    Dialect("Claude Code", claude_code.recognises, claude_code.read),
    Dialect("Codex", codex.recognises, codex.read),
    Dialect("Codex", codex_exec.recognises, codex_exec.read),
    Dialect("OpenHands", openhands_v0.recognises, openhands_v0.read),
    Dialect("OpenHands", openhands_v1.recognises, openhands_v1.read),
    Dialect("ATIF", atif.recognises, atif.read),
    Dialect("OpenTelemetry", otel.recognises, otel.read),
    Dialect("its own excerpts", excerpt.recognises, excerpt.read),
    Dialect("OGX server logs", ogx_log.recognises, ogx_log.read),
    Dialect("Responses, Chat Completions and Anthropic API dumps", exchanges.recognises, exchanges.read),
)

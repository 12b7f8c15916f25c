"""Saves a story in each format, with that format's traps. The benchmarks use these too.

Every response costs `tokens(n)`, so the totals of a story are the same in each format.
"""

import pkgutil
from importlib import import_module

from writers.api import anthropic_pairs, chat_pairs, responses_pairs
from writers.common import MODEL, OUTPUT, dumps, jsonl, tokens
from writers.harnesses import atif, claude_records, codex_records, openclaw, openclaw_records, openhands_v0_events

__all__ = [
    "FORMATS",
    "MODEL",
    "OUTPUT",
    "anthropic_pairs",
    "atif",
    "chat_pairs",
    "claude_records",
    "codex_records",
    "dumps",
    "jsonl",
    "openclaw",
    "openclaw_records",
    "openhands_v0_events",
    "responses_pairs",
    "tokens",
]

# For each format: a story as files, by their relative paths.
FORMATS = {
    name: write
    for module in pkgutil.iter_modules(__path__)
    for name, write in getattr(import_module(f"writers.{module.name}"), "FORMATS", {}).items()
}

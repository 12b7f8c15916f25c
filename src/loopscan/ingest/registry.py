"""The formats, most specific first. Where one run is stored in two formats, the earlier one is kept."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from loopscan.ingest.format import Format
from loopscan.model.harness import UNKNOWN, Harness

# Each is a module under `formats/` with a FORMAT.
_MODULES = (
    "openclaw.transcript",
    "claude_code.transcript",
    "codex.rollout",
    "codex.exec_stream",
    "openhands.logs",
    "gemini_cli.chats",
    "qwen_code",
    "opencode.sessions",
    "copilot_cli",
    "cline.tasks",
    "kimi.code",
    "kimi.cli",
    "hermes.sessions",
    "goose",
    "cursor",
    "swe_agent",
    "mini_swe_agent",
    "tau2",
    "trae",
    "adk",
    "langfuse",
    "inspect_ai",
    "dataclaw",
    "atif.trajectory",
    "otel.traces",
    "event_frame",
    "excerpt",
    "ogx_log",
    "langchain",
    "pydantic_ai",
    "vercel_ai.results",
    "api.exchanges",
)


def formats() -> Iterator[Format]:
    """Imported as they are reached, so that a log in an early format loads none of the later readers."""
    return map(_load, _MODULES)


@cache
def _load(module: str) -> Format:
    format: Format = import_module(f"loopscan.ingest.formats.{module}").FORMAT
    return format


@cache
def rank_of(format: Format) -> int:
    return next(rank for rank, other in enumerate(formats()) if other is format)


@cache
def label_of(id: str) -> str:
    format = _with_id(id)
    return format.variants.get(id, format.label) if format else "unknown format"


@cache
def harness_of(id: str) -> Harness:
    format = _with_id(id)
    if format and not format.carries_any_harness:
        return format.harness
    return (format.harness if format else UNKNOWN).knowing(other.harness for other in formats())


def _with_id(id: str) -> Format | None:
    return next((format for format in formats() if id == format.id or id in format.variants), None)


class Listed(NamedTuple):
    label: str
    ids: list[str]
    locations: list[str]


def listed() -> list[Listed]:
    """The formats by their labels, with the home folder written as `~`."""
    by_label: dict[str, Listed] = {}
    for format in formats():
        for id, label in {format.id: format.label, **format.variants}.items():
            ids = by_label.setdefault(label, Listed(label, [], [])).ids
            ids += [] if id in ids else [id]
        locations = by_label[format.label].locations
        locations += [place for place in map(_from_home, format.locations()) if place not in locations]
    return sorted(by_label.values(), key=lambda each: each.label.lower())


def _from_home(path: Path) -> str:
    return f"~/{path.relative_to(Path.home()).as_posix()}" if path.is_relative_to(Path.home()) else str(path)

"""Finds and explains loops, invented tools and budget stops in AI-agent logs. See docs/python.md."""

from typing import TYPE_CHECKING, Any

from loopscan.version import __version__

if TYPE_CHECKING:
    from loopscan.api import NoSessionError, Report, analyze, assert_clean, audit, compare
    from loopscan.config import load_settings
    from loopscan.errors import LoopscanError
    from loopscan.live.decision import Decision
    from loopscan.live.guard import Guard
    from loopscan.model.findings import Finding
    from loopscan.model.problems import Problem
    from loopscan.model.settings import Dismissal, Price, Settings, Thresholds
    from loopscan.model.summaries import SessionSummary

__all__ = [
    "Decision",
    "Dismissal",
    "Finding",
    "Guard",
    "LoopscanError",
    "NoSessionError",
    "Price",
    "Problem",
    "Report",
    "SessionSummary",
    "Settings",
    "Thresholds",
    "__version__",
    "analyze",
    "assert_clean",
    "audit",
    "compare",
    "load_settings",
]


def __getattr__(name: str) -> Any:
    """Imports on first use, so that `loopscan --version` and worker processes load only what they need."""
    from importlib import import_module

    if name in ("Guard", "Decision"):
        return getattr(import_module("loopscan.live.guard"), name)
    for module in (
        ("errors", "model.settings", "model.findings", "model.summaries", "model.problems", "config", "api")
        if name in __all__
        else ()
    ):
        if hasattr(loaded := import_module(f"loopscan.{module}"), name):
            return getattr(loaded, name)
    raise AttributeError(f"module 'loopscan' has no attribute '{name}'")

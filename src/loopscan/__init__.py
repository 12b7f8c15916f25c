"""Finds and explains loops, invented tools and budget stops in AI-agent logs. See docs/python.md."""

from importlib import import_module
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

_HOMES = {
    "api": ("NoSessionError", "Report", "analyze", "assert_clean", "audit", "compare"),
    "config": ("load_settings",),
    "errors": ("LoopscanError",),
    "live.decision": ("Decision",),
    "live.guard": ("Guard",),
    "model.findings": ("Finding",),
    "model.problems": ("Problem",),
    "model.settings": ("Dismissal", "Price", "Settings", "Thresholds"),
    "model.summaries": ("SessionSummary",),
}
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
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"loopscan.{module}"), name)
    raise AttributeError(f"module 'loopscan' has no attribute '{name}'")

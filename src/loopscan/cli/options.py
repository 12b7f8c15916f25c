"""The options that several commands share."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, BadParameter, Option

Redaction = Literal["secrets", "strict", "none"]
ReportFormat = Literal["text", "json", "markdown", "sarif", "junit"]

_FINDING = "What to look for"
_FILTERS = "Filters"
_PIPELINES = "For pipelines"


def flag(name: str, help: str, panel: str | None = None) -> object:
    """Typer's help would put `<bool>` after the name, as if it took a value."""
    return Option(name, metavar="", help=help, rich_help_panel=panel)


def _share(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (share := float(text[:-1]) / 100 if text.endswith("%") else float(text)) <= 1:
            return share
    raise BadParameter(f"give a share such as 5% or 0.05, not '{text}'.")


Paths = Annotated[list[str], Argument(help="Log files, folders, archives or URLs; - reads standard input.")]
Format = Annotated[
    ReportFormat, Option("--format", "-f", metavar="FORMAT", help="text, json, markdown, sarif or junit.")
]
PlainFormat = Annotated[Literal["text", "json"], Option("--format", "-f", help="How to print the result.")]
Config = Annotated[
    Path | None, Option("--config", metavar="FILE", help="Settings, instead of the nearest loopscan.toml.")
]
Redact = Annotated[
    Redaction | None,
    Option(metavar="LEVEL", help="secrets (default), strict (keep only structure, tool names and numbers) or none."),
]
Tools = Annotated[
    Path | None,
    Option(metavar="FILE", help="The tools on offer, for logs that do not list them.", rich_help_panel=_FINDING),
]
Select = Annotated[
    list[str] | None,
    Option(metavar="NAMES", help="Report only these detectors, such as loop,budget/quota.", rich_help_panel=_FINDING),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="NAMES", help="Do not report these detectors.", rich_help_panel=_FINDING)
]
SessionId = Annotated[
    str | None,
    Option("--session", metavar="ID", help="Only this session; the id's start will do.", rich_help_panel=_FILTERS),
]
Since = Annotated[str | None, Option(metavar="WHEN", help="From 2026-03-01, or 7d ago.", rich_help_panel=_FILTERS)]
Until = Annotated[str | None, Option(metavar="WHEN", help="Up to and including.", rich_help_panel=_FILTERS)]
Model = Annotated[str | None, Option(metavar="NAME", help="Such as 'kimi*'.", rich_help_panel=_FILTERS)]
Agent = Annotated[str | None, Option(metavar="NAME", help="Such as main.", rich_help_panel=_FILTERS)]
FailOn = Annotated[
    Literal["info", "warning", "critical", "never"],
    Option(
        metavar="LEVEL", help="Exit 1 from this severity: info, warning, critical or never.", rich_help_panel=_PIPELINES
    ),
]
Baseline = Annotated[
    Path | None,
    Option(
        metavar="FILE", help="An earlier JSON report, whose findings fail only if worse.", rich_help_panel=_PIPELINES
    ),
]
Accept = Annotated[
    Literal["session", "count", "group"],
    Option(
        metavar="WHERE",
        help="A baseline's incident may recur: only in its session, as often as before (count), or anywhere (group).",
        rich_help_panel=_PIPELINES,
    ),
]
MaxRate = Annotated[
    float | None,
    Option(
        metavar="SHARE",
        parser=_share,
        help="Exit 1 only if more than this share of runs fail, such as 5%.",
        rich_help_panel=_PIPELINES,
    ),
]
NoCache = Annotated[bool, flag("--no-cache", "Neither use nor write the cache.")]
Lenient = Annotated[bool, flag("--lenient", "Do not exit 2 for unreadable input.", _PIPELINES)]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Processes to use (default: every core).")]
Everything = Annotated[bool, flag("--all", "Show everything, not just the worst.")]
Open = Annotated[bool, flag("--open", "Open the page in a browser.")]

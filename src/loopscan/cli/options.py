"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

Redaction = Literal["secrets", "strict", "none"]
ReportFormat = Literal["text", "json", "markdown", "sarif", "junit"]

_FINDING = "What to look for"
_PIPELINES = "For pipelines"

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
    Option(metavar="NAMES", help="Report only these detectors, such as loop,budget.", rich_help_panel=_FINDING),
]
Ignore = Annotated[
    list[str] | None, Option(metavar="NAMES", help="Do not report these detectors.", rich_help_panel=_FINDING)
]
SessionId = Annotated[str | None, Option("--session", metavar="ID", help="Only this session; the id's start will do.")]
FailOn = Annotated[
    Literal["info", "warning", "critical", "never"],
    Option(
        metavar="LEVEL", help="Exit 1 from this severity: info, warning, critical or never.", rich_help_panel=_PIPELINES
    ),
]
Baseline = Annotated[
    Path | None,
    Option(metavar="FILE", help="An earlier JSON report, whose findings do not fail.", rich_help_panel=_PIPELINES),
]
Lenient = Annotated[bool, Option("--lenient", help="Do not exit 2 for unreadable input.", rich_help_panel=_PIPELINES)]
Jobs = Annotated[int | None, Option("--jobs", "-j", min=1, metavar="N", help="Processes to use (default: every core).")]
Everything = Annotated[bool, Option("--all", help="Show everything, not just the worst.")]
Open = Annotated[bool, Option("--open", help="Open the page in a browser.")]

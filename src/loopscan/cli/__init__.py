"""The `loopscan` command. Each subcommand imports what it needs when it runs, to keep start-up short."""

import os
import sys
from collections.abc import Callable
from typing import Annotated, get_args

import typer

from loopscan.cli import analyze, audit, compare, extract, formats, hook, probe, replay, show, watch
from loopscan.cli.options import ReportFormat
from loopscan.errors import INTERRUPTED
from loopscan.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, which hold unmasked log text
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    analyze.analyze,
    show.show,
    audit.audit,
    compare.compare,
    extract.export,
    extract.excerpt,
    watch.watch,
    hook.hook,
    replay.replay,
    probe.probe,
    formats.formats,
):
    app.command()(command)
_DIRECT: dict[str, Callable[..., None]] = {"analyze": analyze.analyze, "audit": audit.audit}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"loopscan {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", metavar="", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Find and explain loops, invented tools and budget stops in AI-agent logs.

    Start with: loopscan analyze session.jsonl
    """


def run() -> None:
    """Typer loads pydantic to read a command line, a third of one session's time. So the usual ones bypass it."""
    name, *paths = sys.argv[1:] or [""]
    format = "text"
    match paths:
        case [*rest, "--format" | "-f", asked] | ["--format" | "-f", asked, *rest] if asked in get_args(ReportFormat):
            paths, format = rest, asked
    command = _DIRECT.get(name)
    # On Windows it is Typer that expands wildcards.
    if command is None or not paths or any(path.startswith("-") for path in paths) or os.name == "nt":
        app(prog_name="loopscan")
        return
    try:
        command(paths, format=format)
    except typer.Exit as exit:
        sys.exit(exit.exit_code)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)

"""The `loopscan` command. Each subcommand imports what it needs when it runs, to keep start-up short."""

import atexit
import gc
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from loopscan.cli import analyze, audit, extract, probe, replay
from loopscan.errors import LoopscanError
from loopscan.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, which hold unmasked log text
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in analyze.analyze, audit.audit, extract.export, extract.excerpt, replay.replay, probe.probe:
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"loopscan {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find and explain loops, invented tools and budget stops in AI-agent logs.

    Start with: loopscan analyze session.jsonl
    """


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    gc.disable()  # a short-lived process that makes many objects and few cycles
    ended: list[SystemExit] = []
    atexit.register(_leave_memory_to_the_system, ended)
    try:
        app(prog_name="loopscan")
    except (LoopscanError, OSError) as error:
        from loopscan.redact import inert

        message = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
        print(f"error: {inert(message)}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as exit:
        if exit.code == 130:  # Ctrl-C does not wait for requests that are under way
            os._exit(130)
        ended.append(exit)  # its traceback keeps the report alive
        raise


def _leave_memory_to_the_system(ended: list[SystemExit]) -> None:
    """Runs after every other exit handler. Python would go on to free a million objects one by one."""
    if ended and isinstance(code := ended[0].code, int):
        with suppress(OSError):
            sys.stdout.flush()
            os._exit(code)

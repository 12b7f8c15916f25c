"""The `loopscan` command. Each subcommand imports what it needs when it runs, to keep start-up short."""

from typing import Annotated

import typer

from loopscan.cli import analyze, audit, compare, extract, formats, hook, probe, replay, show, watch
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

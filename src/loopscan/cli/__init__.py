"""The `loopscan` command. Each subcommand imports what it needs when it runs, to keep start-up short."""

from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from loopscan.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would print local variables, which hold unmasked log text
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in "analyze", "show", "audit", "compare", "export", "excerpt", "watch", "hook", "replay", "probe", "formats":
    module = f"loopscan.cli.{'extract' if name in ('export', 'excerpt') else name}"
    if find_spec(module):
        app.command()(getattr(import_module(module), name))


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

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Argument, Option

from loopscan.cli import options
from loopscan.errors import LoopscanError

if TYPE_CHECKING:
    from loopscan.api.comparison import Comparison


def compare(
    before: Annotated[str, Argument(help="A folder, log or archive, or a saved JSON report.")],
    after: Annotated[str | None, Argument(help="The same, from after the change.")] = None,
    split: Annotated[
        str | None, Option(metavar="WHEN", help="Compare one archive before this time and from it on.")
    ] = None,
    format: Annotated[
        Literal["text", "json", "markdown"], Option("--format", "-f", help="How to print the result.")
    ] = "text",
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a self-contained page.")] = None,
    open_page: options.Open = False,
    everything: options.Everything = False,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    redact: options.Redact = None,
    config: options.Config = None,
    model: options.Model = None,
    agent: options.Agent = None,
    tools: options.Tools = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
    lenient: options.Lenient = False,
) -> None:
    """Tell whether a change made the agent better or worse. Exits 1 if it is worse beyond chance.

    \b
    loopscan compare runs/old runs/new
    loopscan compare last-week.json logs/
    loopscan compare logs/ --split 2026-03-10
    """
    from msgspec.structs import replace

    from loopscan.analytics.saved import is_report, read_report
    from loopscan.analytics.selection import Selection, around
    from loopscan.cli import shared
    from loopscan.config import settings_file
    from loopscan.model.results import Results
    from loopscan.outputs import Inputs, withdraw_page
    from loopscan.scan.workers import Workers

    if (after is None) == (split is None):
        raise LoopscanError("Name two things to compare, or one archive and --split WHEN.")
    if open_page and not html:
        raise LoopscanError("--open needs a page to open: add --html comparison.html")
    withdraw_page(html, before, after)
    inputs = Inputs()
    inputs.add(before, after, settings_file(config), tools)
    settings = shared.gather_settings(config, redact, tools, select, ignore)

    until, since = around(split) if split else (None, None)
    selections = Selection(None, None, until, model, agent), Selection(None, since, None, model, agent)

    def whole(path: str) -> Results:
        if is_report(Path(path)):
            return read_report(Path(path), "report", settings)
        fitted = selections[0].fitted(settings)
        report = shared.scanned([path], fitted, Selection(), Workers(jobs), not no_cache)
        if not report.sessions:
            raise typer.Exit(2)
        if html:
            report.inputs.check(html)
        return report.results

    old = whole(before)
    new = whole(after) if after else replace(old, dismissed=old.dismissed.copy())
    for selection, results in zip(selections, (old, new), strict=True):
        selection.apply(results)
    from loopscan.api.comparison import Comparison  # loads Polars, after which workers start more slowly

    comparison = Comparison(old, new)
    _print(comparison, format, everything)
    if html:
        inputs.write(html, comparison.to_html().encode())
        shared.announce(html, open_page)
    raise typer.Exit(comparison.exit_code(lenient))


def _print(comparison: Comparison, format: str, everything: bool) -> None:
    from loopscan.cli import shared
    from loopscan.report.comparison import remarks, sheets
    from loopscan.report.sheet_terminal import print_sheet

    if format == "json":
        shared.emit(comparison.to_dict())
    elif format == "markdown":
        shared.emit(comparison.to_markdown())
    else:
        console = shared.console()
        console.print(
            comparison.verdict, style={"worse": "bold red", "better": "bold green"}.get(comparison.change, "bold")
        )
        for sheet in sheets(comparison, everything):
            print_sheet(sheet, console)
        if lines := remarks(comparison):
            console.print("\n" + "\n".join(lines), style="dim")

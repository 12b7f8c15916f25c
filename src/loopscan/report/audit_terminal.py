"""An archive's roll-up, for a terminal."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from loopscan.model.results import Results
from loopscan.report.overview import headline, incomplete, overview
from loopscan.report.sheet_terminal import print_sheet
from loopscan.report.sheets import LEGEND, Audit
from loopscan.report.terminal import facts_of, print_left_out


def print_audit(results: Results, audit: Audit, console: Console, everything: bool) -> None:
    totals = audit.totals
    console.print(Text(headline(results, totals), "bold red" if totals["incidents"] else "bold"))
    console.print(facts_of(overview(results, totals)))
    for sheet in audit.sheets:
        print_sheet(sheet, console)
    notes = ["", LEGEND, *([f"Files are in {audit.folder}"] if audit.folder else [])]
    if totals["incidents"]:
        notes.append("`loopscan analyze FILE` tells an incident's story.")
    console.print(Text("\n".join([*notes, "`loopscan show FILE` lists a session's steps."]), "dim"), soft_wrap=True)
    if everything:
        print_left_out(results, console)
    if not results.complete:
        console.print(Text(incomplete(results), "bold yellow"))


def table_of(title: str, *columns: str) -> Table:
    table = Table(title=f"\n{title}", title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False)
    table.pad_edge, table.collapse_padding, table.header_style = False, True, "dim"
    table.add_column(columns[0], overflow="fold")
    for column in columns[1:]:
        table.add_column(column, justify="right", no_wrap=True)
    return table

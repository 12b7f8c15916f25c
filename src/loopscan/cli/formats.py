from typing import Annotated, Literal

from typer import Option


def formats(
    format: Annotated[Literal["text", "json"], Option("--format", "-f", help="Text, or JSON for a program.")] = "text",
) -> None:
    """List the kinds of log that are read, and where a bare `audit` looks for each."""
    from rich.table import Table

    from loopscan.cli.shared import console, emit
    from loopscan.ingest.registry import listed

    if format == "json":
        emit([{"label": each.label, "ids": each.ids, "locations": each.locations} for each in listed()])
        return
    table = Table("Format", "Id in reports", "Looked for in", box=None, pad_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for each in listed():
        table.add_row(each.label, ", ".join(each.ids), "\n".join(each.locations))
    console().print(table)
    console().print("\nA log is recognised by its content, under any name. Archives and compressed files are unpacked.")

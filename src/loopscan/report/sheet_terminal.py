"""A table for a terminal. Unlike in Rich's own, the notes under a row run across all its columns."""

from collections.abc import Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from loopscan.report.sheets import Sheet
from loopscan.report.terminal import COLOURS

_NARROWEST_NAME = 14


def print_sheet(sheet: Sheet, console: Console) -> None:
    if not sheet.lines:
        return
    headings = [["", *column.split("\n")][-2:] for column in sheet.columns]
    cells = zip(*(line.figures for line in sheet.lines), strict=True)
    widths = [max(map(len, (*heading, *own))) for heading, own in zip(headings[1:], cells, strict=True)]
    longest = max(cell_len(name) for name in (sheet.columns[0], *(line.name for line in sheet.lines)))
    has_notes = any(line.notes for line in sheet.lines)
    gap = 2 if has_notes or longest + sum(widths) + 2 * len(widths) <= console.width else 1
    room = max(_NARROWEST_NAME, console.width - sum(widths) - gap * len(widths))
    name_width = room if has_notes else min(room, longest)

    def row(name: Text, figures: Sequence[str], style: str = "") -> Text:
        name.truncate(name_width, pad=True)
        return Text.assemble(
            name, *map(str.rjust, figures, (gap + width for width in widths), strict=False), style=style
        )

    def wrapped(text: str, style: str, width: int) -> list[Text]:
        whole = Text(text, style)
        return [whole] if whole.cell_len <= width else list(whole.wrap(console, width, overflow="fold"))

    shown = len(sheet.lines)
    rest = f" ({shown} of {shown + sheet.hidden:,}; --all shows the rest)" if sheet.hidden else ""
    lines = [Text.assemble("\n", (sheet.title, "bold"), (rest, "dim"))]
    lines += [row(Text(name), figures, "dim") for name, *figures in zip(*headings, strict=True) if any(figures)]
    lines.append(Text("─" * min(console.width, lines[-1].cell_len), "dim"))
    for line in sheet.lines:
        first, *more = wrapped(line.name, COLOURS.get(line.severity, ""), name_width)
        notes = (Text("  ") + part for note in line.notes for part in wrapped(note, "dim", console.width - 2))
        lines += [row(first, line.figures), *more, *notes]
    console.print(Text("\n").join(lines), soft_wrap=True)

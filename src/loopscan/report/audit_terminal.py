"""An archive's roll-up, for a terminal."""

import os

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.phrases import dollars, plural
from loopscan.report.terminal import COLOURS, facts, incomplete, scope

_ROWS = 8


def print_audit(results: Results, rollup: Json, console: Console, everything: bool) -> None:
    totals, most = rollup["totals"], None if everything else _ROWS
    console.print(Text(headline(results, totals), "bold red" if totals["incidents"] else "bold"))
    table = facts()
    for caption, text in overview(results, totals):
        table.add_row(caption, text)
    console.print(table)
    if totals["incidents"]:
        _print_worst(results, rollup["groups"], console, most)
        _print_rates(console, "model", rollup["by_model"], most)
        _print_tools(console, rollup["by_tool"], most)
        if len(rollup["by_agent"]) > 1:
            _print_rates(console, "agent", rollup["by_agent"], most)
        if days := [row for row in rollup["by_day"] if row["day"][0].isdigit()]:
            _print_rates(console, "day", days[::-1], most)
        console.print(Text("\n~ estimated from tokens. `loopscan analyze FILE` tells an incident's story.", "dim"))
    if not results.complete:
        console.print(Text(incomplete(results), "bold yellow"))


def headline(results: Results, totals: Json) -> str:
    if not totals["incidents"]:
        return "No incidents." if results.complete else "No incidents in the part that could be read."
    sessions = f"{totals['flagged_sessions']:,} of {plural(len(results.by_session), 'session')}"
    return f"{plural(totals['incidents'], 'incident')} in {sessions}, {totals['critical']:,} of them critical."


def overview(results: Results, totals: Json) -> list[tuple[str, str]]:
    files, sessions = results.files, results.sessions
    cached = f" ({files.cached:,} unchanged)" if files.cached else ""
    rows = [
        ("Files", f"{files.read:,} read{cached}, {files.passed_over:,} passed over, {files.failed:,} failed"),
        ("Scanned", scope(results)),
    ]
    if spent := sum([session.cost_usd or 0 for session in sessions]):
        unpriced = sum([bool(session.unpriced) for session in sessions])
        without = f", without {plural(unpriced, 'session')} on unpriced models" if unpriced else ""
        rows.append(("Spent", dollars(spent, any(session.cost_estimated for session in sessions)) + without))
    if totals["incidents"]:
        cost = dollars(totals["wasted_usd"], totals["estimated"]) if totals["wasted_usd"] else "cost unknown"
        rows.append(
            (
                "Wasted",
                f"{plural(totals['wasted_calls'], 'call')} · {phrases.tokens(totals['wasted_tokens'])} tokens · {cost}",
            )
        )
    if results.known:
        new = sum(finding.id not in results.known for finding in results.incidents)
        rows.append(("Baseline", f"{new:,} new, {totals['incidents'] - new:,} known"))
    return rows


def table_of(title: str, *columns: str) -> Table:
    table = Table(title=f"\n{title}", title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, show_edge=False)
    table.pad_edge, table.collapse_padding, table.header_style = False, True, "dim"
    table.add_column(columns[0], overflow="fold")
    for column in columns[1:]:
        table.add_column(column, justify="right", no_wrap=True)
    return table


def _cost(row: Json) -> str:
    return "-" if row["wasted_usd"] is None else dollars(row["wasted_usd"], row["estimated"])


def _shown(rows: list[Json], most: int | None) -> str:
    return f" ({most} of {len(rows):,}; --all shows the rest)" if most and len(rows) > most else ""


def _print_worst(results: Results, groups: list[Json], console: Console, most: int | None) -> None:
    table = table_of("Worst incidents by waste" + _shown(groups, most), "Incident", "Times", "Calls", "Tokens", "Cost")
    incidents = results.incidents
    folder = incidents[0].source
    while folder and not all(finding.source.startswith(folder + os.sep) for finding in incidents):
        folder = folder.rpartition(os.sep)[0]
    folder += os.sep
    for group in groups[:most]:
        finding = next(each for each in incidents if each.id == group["finding"])
        place = inert(finding.source if folder == os.sep else finding.source.removeprefix(folder))
        place += f":{finding.first_line}" if finding.first_line else ""
        others = f" and {plural(group['sessions'] - 1, 'other session')}" if group["sessions"] > 1 else ""
        story = Text.assemble((finding.summary, COLOURS[finding.severity]), (f"\n{place}{others}", "dim"))
        tokens = "-" if group["wasted_tokens"] is None else phrases.tokens(group["wasted_tokens"])
        table.add_row(story, f"{group['incidents']:,}", f"{group['wasted_calls']:,}", tokens, _cost(group))
    console.print(table)
    if folder != os.sep:
        console.print(Text(f"Files are in {inert(folder)}", "dim"), soft_wrap=True)


def _print_rates(console: Console, key: str, rows: list[Json], most: int | None) -> None:
    table = table_of(
        f"By {key}" + _shown(rows, most), key.title(), "Runs", "Incidents", "Runs hit", "95% interval", "Wasted"
    )
    for row in rows[:most]:
        interval = f"{row['rate_low']:.1%} - {row['rate_high']:.1%}"
        table.add_row(
            Text(row[key]), f"{row['runs']:,}", f"{row['incidents']:,}", f"{row['rate']:.1%}", interval, _cost(row)
        )
    console.print(table)


def _print_tools(console: Console, rows: list[Json], most: int | None) -> None:
    table = table_of("By tool" + _shown(rows, most), "Tool", "Incidents", "Sessions", "Wasted calls", "Wasted")
    for row in rows[:most]:
        table.add_row(
            Text(row["tool"]), *(f"{row[key]:,}" for key in ("incidents", "sessions", "wasted_calls")), _cost(row)
        )
    if rows:
        console.print(table)

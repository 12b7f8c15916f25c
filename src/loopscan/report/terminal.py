"""The story of each incident, for a terminal. Log text goes in only as `Text`, which Rich never reads as markup."""

from collections.abc import Iterable

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from loopscan.detect.registry import enabled
from loopscan.model.problems import Problem
from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases, stories
from loopscan.report.overview import Fact, brief_overview, conclusion, incomplete
from loopscan.report.stories import MOST_TOLD, Story

COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}

_NEAR_MISSES_SHOWN = 3
_PROBLEMS_SHOWN = 30


def print_analysis(results: Results, console: Console, everything: bool, fail_on: str, show_command: str) -> None:
    """A near miss gets one line, unless everything is wanted or it fails the scan."""
    if not results.by_session:
        return
    found = stories.worst_stories(results)
    told = found if everything or fail_on == "info" else [each for each in found if each.finding.severity != "info"]
    for story in told if everything else told[:MOST_TOLD]:
        print_story(console, story, results)
    if not everything and len(told) > MOST_TOLD:
        hidden = len(told) - MOST_TOLD
        console.print(Text(f"{hidden:,} more not shown. Add --all to see them, or roll them up with `loopscan audit`."))
    is_clear = not (results.incidents or any(result.continued for result in results.by_session))
    console.print(Text(conclusion(results), "bold green" if is_clear and results.complete else "bold"))
    table = facts_of([*(_checked(results) if is_clear else ()), *_near_misses(found[len(told) :])])
    for caption, text in [*brief_overview(results), ("Steps", show_command)]:
        table.add_row(caption, Text(text))
    console.print(Padding(table, (0, 0, 0, 2), expand=False))
    if everything:
        print_left_out(results, console)
    if not results.complete:
        console.print(Text(incomplete(results), "bold yellow"))


def print_problems(problems: list[Problem], console: Console) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        kind = ("error", "bold red") if problem.fatal else ("note", "bold")
        console.print(Text.assemble(kind, f": {phrases.problem(problem)}"), soft_wrap=True)
    if len(problems) > _PROBLEMS_SHOWN:
        console.print(Text(f"and {len(problems) - _PROBLEMS_SHOWN:,} more problems; --format json lists them all"))


def print_left_out(results: Results, console: Console) -> None:
    lists = {
        "Dismissed": [f"{d.finding.id} {d.finding.summary} ({inert(d.reason)})" for d in results.dismissed],
        "Passed over": [f"{inert(each.source)}: {each.reason}" for each in results.files.passed_over_files],
    }
    for title, lines in lists.items():
        if lines:
            console.print(Text.assemble((f"\n{title}", "bold"), *(f"\n  {line}" for line in lines)), soft_wrap=True)


def facts() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=11)
    table.add_column(overflow="fold")
    return table


def facts_of(rows: Iterable[Fact]) -> Table:
    table = facts()
    for caption, text in rows:
        table.add_row(caption, Text(text))
    return table


def print_story(console: Console, story: Story, results: Results) -> None:
    finding = story.finding
    colour = COLOURS[finding.severity]
    console.print(Text(phrases.verdict(finding), f"bold {colour}"))
    console.print(Text.assemble((finding.severity, colour), (f" · {stories.details(story, results)}", "dim")))
    table = facts_of([("Began", stories.began(story))])
    for caption, text, where in stories.quoted(finding):
        table.add_row(caption, Text.assemble((text, "cyan"), (f"  ({where})", "dim")))
    for caption, text in stories.account(story):
        table.add_row(caption, Text(text))
    for number, remedy in enumerate(finding.remedies):
        table.add_row("" if number else "What to do", Text(remedy, "green"))
    table.add_row(*stories.identity(finding), style="dim")
    console.print(Padding(table, (1, 0, 1, 2), expand=False))


def _checked(results: Results) -> list[Fact]:
    gaps = dict.fromkeys(gap for session in results.sessions for gap in session.gaps)
    return [("Checked", ", ".join(enabled(results.settings))), *([("Blind spots", "\n".join(gaps))] if gaps else [])]


def _near_misses(found: list[Story]) -> list[Fact]:
    lines = [f"{story.finding.summary} ({stories.place(story.finding)})" for story in found[:_NEAR_MISSES_SHOWN]]
    if len(found) > _NEAR_MISSES_SHOWN:
        lines.append(f"and {len(found) - _NEAR_MISSES_SHOWN:,} more; --all tells them")
    return [("Near misses", "\n".join(lines))] if lines else []

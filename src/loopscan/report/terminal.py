"""The story of each incident, for a terminal. Log text goes in only as `Text`, which Rich never reads as markup."""

from collections.abc import Mapping

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from loopscan.detect.registry import enabled
from loopscan.explain.remedies import observed, remedies_for_story
from loopscan.model.findings import Finding, worst_first
from loopscan.model.problems import Problem
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult, SessionSummary
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.phrases import plural

COLOURS = {"critical": "red", "warning": "yellow", "info": "blue"}
Story = tuple[SessionResult, Finding, list[Finding]]

_QUOTED_LINES = 4
_PROBLEMS_SHOWN = 30


def worst_stories(results: Results, most: int | None) -> list[Story]:
    told = [(result, *story) for result in results.by_session if result.findings for story in phrases.stories(result)]
    return sorted(told, key=lambda story: (story[1].id in results.known, worst_first(story[1])))[:most]


def print_analysis(results: Results, console: Console, most: int | None, guard_notes: Mapping[str, str]) -> None:
    everything = worst_stories(results, None)
    for result, finding, stops in everything[:most]:
        _print_story(console, result.summary, finding, stops, guard_notes.get(finding.id), finding.id in results.known)
    if hidden := len(everything) - len(everything[:most]):
        console.print(Text(f"{hidden:,} more not shown. Add --all to see them, or roll them up with `loopscan audit`."))
    if results.incidents:
        console.print(Text(f"{plural(len(results.incidents), 'incident')} in {scope(results)}.", "dim"))
    elif results.by_session:
        _print_all_clear(results, console)
    if results.by_session and not results.complete:
        console.print(Text(incomplete(results), "bold yellow"))


def scope(results: Results) -> str:
    sessions = results.sessions
    runs, calls = sum([s.runs for s in sessions]), sum([s.calls for s in sessions])
    return f"{plural(len(sessions), 'session')} ({plural(runs, 'run')}, {plural(calls, 'tool call')})"


def incomplete(results: Results) -> str:
    return f"The scan is incomplete: {plural(sum(p.fatal for p in results.problems), 'problem')} with the input."


def print_problems(problems: list[Problem], console: Console) -> None:
    for problem in problems[:_PROBLEMS_SHOWN]:
        place = inert(problem.source) + (f":{problem.line}" if problem.line else "")
        kind = ("error", "bold red") if problem.fatal else ("note", "bold")
        console.print(Text.assemble(kind, f": {place}: {problem.message}"), soft_wrap=True)
    if len(problems) > _PROBLEMS_SHOWN:
        console.print(Text(f"and {len(problems) - _PROBLEMS_SHOWN:,} more problems; --format json lists them all"))


def facts() -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=11)
    table.add_column(overflow="fold")
    return table


def _print_story(
    console: Console, summary: SessionSummary, finding: Finding, stops: list[Finding], guard: str | None, known: bool
) -> None:
    colour = COLOURS[finding.severity]
    console.print(Text(phrases.verdict(finding), f"bold {colour}"))
    details = [phrases.label(finding), phrases.harness(summary), finding.model, "in the baseline" if known else None]
    console.print(Text.assemble((finding.severity, colour), (" · " + " · ".join(filter(None, details)), "dim")))

    table = facts()
    place = inert(finding.source) + (f":{finding.first_line}" if finding.first_line else f", {finding.locator}")
    when = f"{phrases.clock(finding.started)}, " if finding.started else ""
    table.add_row("Began", Text(f"{place}\n{when}run {finding.run} of session {summary.id}"))
    for caption, quote in phrases.quotes(finding):
        lines = [line for line in quote.text.splitlines() if line.strip()]
        shown = "\n".join(lines[:_QUOTED_LINES]) + (" …" if len(lines) > _QUOTED_LINES else "")
        table.add_row(caption, Text.assemble((shown, "cyan"), (f"  ({quote.where})", "dim")))
    rows = [
        ("Nearest", ", ".join(finding.nearest)),
        ("Phases", phrases.phases(finding)),
        ("Wasted", phrases.waste(finding)),
        *(("Also", phrases.also(stop)) for stop in stops),
        ("Ended", phrases.ending(finding)),
        ("Seen", " ".join(observed(finding))),
        ("Guard", guard),
    ]
    for caption, text in rows:
        if text:
            table.add_row(caption, Text(text))
    for number, remedy in enumerate(remedies_for_story(finding, stops)):
        table.add_row("" if number else "What to do", Text(remedy, "green"))
    console.print(Padding(table, (1, 0, 1, 2), expand=False))


def _print_all_clear(results: Results, console: Console) -> None:
    if results.complete:
        console.print(Text(f"No incidents in {scope(results)}.", "bold green"))
    else:
        console.print(Text(f"No incidents in the part that could be read: {scope(results)}.", "bold"))
    table = facts()
    table.add_row("Checked", ", ".join(enabled(results.settings)))
    gaps = dict.fromkeys(gap for session in results.sessions for gap in session.gaps)
    for number, gap in enumerate(gaps):
        table.add_row("" if number else "Blind spots", gap)
    if failed := sum(session.failed_runs for session in results.sessions):
        table.add_row("Note", f"{plural(failed, 'run')} ended on a provider or network error, which is no agent fault")
    console.print(Padding(table, (0, 0, 0, 2), expand=False))

"""What `watch` prints: each incident, and the live sessions. In a terminal their table stays at the bottom."""

import os
import sys
import time
from typing import Self

import orjson
import typer
from rich.console import RenderableType
from rich.live import Live
from rich.text import Text

from loopscan.cli import shared
from loopscan.live.watch.watcher import Watched, Watcher
from loopscan.model.payloads import Json
from loopscan.model.problems import Problem
from loopscan.model.results import Results
from loopscan.redact.redactor import Redactor, inert
from loopscan.report import phrases, stories
from loopscan.report.audit_terminal import table_of
from loopscan.report.terminal import print_problems, print_story

_MOST_SESSIONS = 12
_STATUS_SECONDS = 60
"""Where the table cannot be redrawn, it is printed at most this often."""
_Row = tuple[str, ...]


class Screen:
    def __init__(self, watcher: Watcher, is_json: bool) -> None:
        self._watcher, self._is_json = watcher, is_json
        self._console, self._errors = shared.console(), shared.console(stderr=True)
        self._live = None
        if self._console.is_terminal and not self._console.is_dumb_terminal and not is_json:
            self._live = Live(console=self._console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False)
            self._errors = self._console if self._errors.is_terminal else self._errors
        self._rows: list[_Row] | None = None
        self._printed_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()
        elif self._rows is not None:
            self._printed_at = 0.0
            self.show_sessions([])

    def warn(self, message: str) -> None:
        self._errors.print(Text.assemble(("error", "bold red"), f": {inert(message)}"), soft_wrap=True)

    def show_problem(self, problem: Problem) -> None:
        problem.message = Redactor().name(problem.message)
        print_problems([problem], self._errors)

    def show_findings(self, results: Results, findings: list[Json]) -> None:
        if self._is_json:
            sys.stdout.buffer.write(b"".join(orjson.dumps(each) + b"\n" for each in findings))
            sys.stdout.buffer.flush()
            return
        for story in stories.worst_stories(results):
            print_story(self._console, story, results)
        if self._console.quiet:  # its reader has gone
            raise typer.Exit(1)

    def show_sessions(self, paths: list[str]) -> None:
        if self._rows is None:
            self._errors.print(Text(f"Watching {inert(', '.join(paths)) or 'the agents on this machine'}.", "dim"))
        rows = [_row(each) for each in self._watcher.live()]
        if self._is_json or rows == self._rows or not (rows or self._live):
            self._rows = rows
        elif self._live:
            self._live.update(_table(rows))
            self._live.start()
            self._live.refresh()
            self._rows = rows
        elif len(rows) > len(self._rows or ()) or time.time() - self._printed_at >= _STATUS_SECONDS:
            self._console.print(_table(rows), "")
            self._rows, self._printed_at = rows, time.time()


def _row(watched: Watched) -> _Row:
    summary = watched.summary
    tokens = (summary.input_tokens or 0) + (summary.output_tokens or 0)
    return (
        f"{summary.id[:24] or inert(os.path.basename(summary.source))} ({summary.label})",
        f"{summary.calls:,}",
        phrases.tokens(tokens) if tokens else "-",
        phrases.money(summary) if summary.cost_usd else "-",
        str(watched.incidents or "-"),
        time.strftime("%H:%M:%S", time.localtime(watched.grew_at)),
    )


def _table(rows: list[_Row]) -> RenderableType:
    if not rows:
        return Text("No session is live.", "dim")
    table = table_of("Live sessions", "Session", "Calls", "Tokens", "Spent", "Incidents", "Last seen")
    for row in rows[:_MOST_SESSIONS]:
        table.add_row(*map(Text, row), style=None if row[4] == "-" else "yellow")
    if len(rows) > _MOST_SESSIONS:
        table.add_row(f"and {len(rows) - _MOST_SESSIONS:,} more")
    return table

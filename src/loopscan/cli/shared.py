"""What the commands do alike: gather settings, scan with a progress bar, print a report and exit."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson
from msgspec.structs import replace

from loopscan.analytics.selection import Selection
from loopscan.api import Report, report_on
from loopscan.cli.options import Redaction
from loopscan.config import load_settings
from loopscan.model.settings import Settings
from loopscan.scan.depth import Depth
from loopscan.scan.workers import Workers, cores

if TYPE_CHECKING:
    from rich.console import Console

_WIDEST = 120


def _discard_output() -> None:
    """The reader has gone, as `head` does. The exit code should still tell what was found."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def console(stderr: bool = False) -> Console:
    from rich.console import Console  # slow, and not needed until there is something to print

    class QuietOnClosedPipe(Console):
        def on_broken_pipe(self) -> None:
            self.quiet = True
            _discard_output()

    made = QuietOnClosedPipe(stderr=stderr, highlight=False, markup=False, emoji=False)
    made.width = min(made.width, _WIDEST)
    return made


def say(message: str) -> None:
    console(stderr=True).print(message, soft_wrap=True)


def emit(output: Any) -> None:
    """Text as it is and anything else as JSON, in UTF-8 whatever the locale."""
    options = orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE
    emit_pieces([output.encode() if isinstance(output, str) else orjson.dumps(output, option=options)])


def emit_pieces(pieces: Iterable[bytes]) -> None:
    try:
        sys.stdout.buffer.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        _discard_output()


def gather_settings(
    config: Path | None,
    redact: Redaction | None,
    tools: Path | None = None,
    select: list[str] | None = None,
    ignore: list[str] | None = None,
) -> Settings:
    def names(given: list[str] | None) -> tuple[str, ...]:
        return tuple(name.strip() for each in given or () for name in each.split(","))

    settings = load_settings(config)
    if tools:
        from loopscan.ingest.tool_list import read_tool_list

        settings = replace(settings, tools=read_tool_list(tools))
    # What is selected by name here is not ignored because a file says so.
    ignored = tuple(name for name in settings.ignore if name not in names(select)) + names(ignore)
    return replace(settings, redact=redact or settings.redact, select=names(select) or settings.select, ignore=ignored)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.progress import Progress

    # With no refresh thread, the workers can still be forked.
    bar = Progress(console=console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False)
    task = bar.add_task(label)

    def advance(done: int, total: int) -> None:
        if done < total:
            bar.start()
        bar.update(task, completed=done, total=total, refresh=True)

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


def scanned(
    paths: list[str],
    settings: Settings,
    selection: Selection,
    workers: Workers | None = None,
    cache: bool = False,
    depth: Depth = Depth.FINDINGS,
) -> Report:
    settings = selection.fitted(settings)
    workers = workers or Workers()
    workers.jobs = workers.jobs or cores()
    with progress_bar("Reading") as workers.progress:
        report = report_on(paths, settings, workers, cache, depth)
    workers.progress = lambda done, total: None
    if report.problems:
        from loopscan.report.terminal import print_problems

        print_problems(report.problems, console(stderr=True))
    if not report.sessions and not report.problems:
        passed = report.results.files.passed_over
        say(f"error: no session found ({passed:,} files are no agent logs; `loopscan formats` lists what is read)")
    selection.apply(report.results)
    return report


def announce(page: Path, open_it: bool) -> None:
    say(f"Wrote {page}")
    if open_it:
        import webbrowser

        if not webbrowser.open(page.absolute().as_uri()):
            say("No browser could be started; open that file yourself.")

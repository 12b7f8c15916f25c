import re
from typing import Annotated

import typer
from typer import Option

from loopscan.cli import options
from loopscan.errors import LoopscanError


def show(
    paths: options.Paths,
    session: options.SessionId = None,
    finding: Annotated[str | None, Option(metavar="ID", help="The session that holds this finding or group.")] = None,
    steps: Annotated[str | None, Option(metavar="N-M", help="Only these tool calls, such as 12, 10-30 or 40-.")] = None,
    everything: Annotated[bool, options.flag("--all", "Unfold repeats, and show long text.")] = False,
    redact: options.Redact = None,
    config: options.Config = None,
    tools: options.Tools = None,
    lenient: options.Lenient = False,
) -> None:
    """List one session's steps, flagged or not, with repeats folded.

    \b
    loopscan show session.jsonl
    loopscan show logs/ --session 4f2a --steps 10-30 --all
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import shared
    from loopscan.model.findings import worst_first
    from loopscan.report.overview import conditions, incomplete
    from loopscan.report.sheet_terminal import print_sheet
    from loopscan.report.steps_terminal import other_sessions, print_steps

    wanted = _numbers(steps) if steps else None
    report = shared.scanned(paths, shared.gather_settings(config, redact, tools), Selection(session))
    results, console = report.results, shared.console()
    if report.sessions:
        ranked = sorted(
            results.by_session, key=lambda r: (min(map(worst_first, r.findings), default=(1,)), -r.summary.weight)
        )
        if finding:
            named = report.finding(finding)
            ranked = [result for result in ranked if any(each is named for each in result.findings)]
        if wanted and wanted.start > ranked[0].summary.calls:
            raise LoopscanError(f"There is no step {wanted.start:,}: the session has {ranked[0].summary.calls:,}.")
        print_steps(report.view(ranked[0]), console, wanted, everything)
        print_sheet(other_sessions(ranked[1:]), console)
        for caption, text in conditions(results):
            console.print(f"{caption}: {text}", style="dim")
        if not results.complete:
            console.print(incomplete(results), style="bold yellow")
    raise typer.Exit(results.exit_code("never", lenient))


def _numbers(steps: str) -> range:
    span = re.fullmatch(r"(\d{1,9})(?:([-\N{EN DASH}])(\d{0,9}))?", steps.replace(",", ""))
    numbers = range(int(span[1]), int(span[3] or (10**9 if span[2] else span[1])) + 1) if span else range(0)
    if not numbers or numbers.start < 1:
        raise LoopscanError(f"--steps takes a number from 1 or a span, such as 12, 10-30 or 40-, not '{steps}'.")
    return numbers

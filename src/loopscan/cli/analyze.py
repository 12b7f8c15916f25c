from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loopscan.cli import options
from loopscan.errors import LoopscanError

if TYPE_CHECKING:
    from loopscan.api import Report


def analyze(
    paths: options.Paths,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a self-contained page.")] = None,
    open_page: options.Open = False,
    format: options.Format = "text",
    everything: options.Everything = False,
    redact: options.Redact = None,
    config: options.Config = None,
    jobs: options.Jobs = None,
    since: options.Since = None,
    until: options.Until = None,
    model: options.Model = None,
    agent: options.Agent = None,
    session: options.SessionId = None,
    tools: options.Tools = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
    fail_on: options.FailOn = "warning",
    baseline: options.Baseline = None,
    accept: options.Accept = "count",
    max_rate: options.MaxRate = None,
    lenient: options.Lenient = False,
) -> None:
    """Tell the story of each incident in a log.

    \b
    loopscan analyze session.jsonl
    loopscan analyze session.jsonl --html report.html --open
    loopscan analyze capture.har --format markdown
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import shared
    from loopscan.cli.reporting import print_for_machines
    from loopscan.config import settings_file
    from loopscan.outputs import withdraw_page
    from loopscan.report.terminal import print_analysis
    from loopscan.scan.workers import Workers

    if open_page and not html:
        raise LoopscanError("--open needs a page to open: add --html report.html")
    withdraw_page(html, *paths)
    settings = shared.gather_settings(config, redact, tools, select, ignore)
    report = shared.scanned(paths, settings, Selection(session, since, until, model, agent), Workers(jobs))
    report.gate(fail_on, baseline, accept, max_rate)
    report.inputs.add(settings_file(config), tools)
    if html:
        report.inputs.check(html)
    if format == "text":
        print_analysis(report.results, shared.console(), everything, fail_on, _show_command(paths, report))
    else:
        print_for_machines(report, format, fail_on, with_rollup=False)
    if html and report.sessions:
        report.inputs.write(html, report.to_html().encode())
        shared.announce(html, open_page)
    raise typer.Exit(report.results.exit_code(fail_on, lenient))


def _show_command(paths: list[str], report: Report) -> str:
    from shlex import quote

    from loopscan.redact.redactor import inert

    is_plain = len(paths) == 1 and not paths[0].startswith("-") and "://" not in paths[0]  # a URL may hold a key
    command = f"loopscan show {quote(inert(paths[0])) if is_plain else 'PATH'}"
    return command if len(report.sessions) == 1 and not report.results.filters else f"{command} --session ID"

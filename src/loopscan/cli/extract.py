"""The commands that write part of a log to a file."""

from pathlib import Path
from typing import Annotated

import typer

from loopscan.cli import options


def export(
    paths: options.Paths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="A .parquet, .ndjson or .csv file.")],
    session: options.SessionId = None,
    redact: options.Redact = None,
    config: options.Config = None,
    lenient: options.Lenient = False,
) -> None:
    """Write every turn, call and result as a table.

    \b
    loopscan export logs/ -o events.parquet
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import shared
    from loopscan.config import settings_file
    from loopscan.report.export import check_format
    from loopscan.scan.depth import Depth

    check_format(output)
    report = shared.scanned(paths, shared.gather_settings(config, redact), Selection(session), depth=Depth.SESSIONS)
    report.inputs.add(settings_file(config))
    if report.sessions:
        shared.say(f"Wrote {report.export(output):,} events to {output}")
    raise typer.Exit(report.results.exit_code("never", lenient))


def excerpt(
    paths: options.Paths,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The transcript to write.")],
    finding: Annotated[str | None, typer.Option(metavar="ID", help="Or a group (default: the worst).")] = None,
    session: options.SessionId = None,
    redact: options.Redact = None,
    config: options.Config = None,
    tools: options.Tools = None,
    select: options.Select = None,
) -> None:
    """Write a short redacted transcript that still shows an incident.

    \b
    loopscan excerpt session.jsonl -o excerpt.jsonl
    loopscan excerpt session.jsonl -o excerpt.jsonl --redact strict
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import shared
    from loopscan.config import settings_file
    from loopscan.scan.depth import Depth

    settings = shared.gather_settings(config, redact, tools, select)
    report = shared.scanned(paths, settings, Selection(session), depth=Depth.OUTLINES)
    data = report.excerpt(report.finding(finding) if finding else None)
    report.inputs.add(settings_file(config), tools)
    report.inputs.write(output, data)
    shared.say(f"Wrote {len(data.splitlines())} lines to {output}. Read them before you share them.")

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from loopscan.cli import options
from loopscan.errors import LoopscanError

_GUARD = "OpenClaw's guard"
_CAPS = "Plain caps, for each run"


def _threshold(flag: str, key: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = Option(flag, min=1, metavar="N", help=key, rich_help_panel=_GUARD)
    return option


def replay(
    paths: options.Paths,
    release: Annotated[
        str | None,
        Option(metavar="V", help="Such as 2026.3.2 (default: the log's, else the newest).", rich_help_panel=_GUARD),
    ] = None,
    config: Annotated[Path | None, Option(metavar="FILE", help="Your openclaw.json.", rich_help_panel=_GUARD)] = None,
    warning: Annotated[int | None, _threshold("--warning", "warningThreshold")] = None,
    critical: Annotated[int | None, _threshold("--critical", "criticalThreshold")] = None,
    breaker: Annotated[int | None, _threshold("--breaker", "globalCircuitBreakerThreshold")] = None,
    history: Annotated[int | None, _threshold("--history", "historySize")] = None,
    max_turns: Annotated[int, Option(min=1, metavar="N", help="Model turns.", rich_help_panel=_CAPS)] = 10,
    max_tool_calls: Annotated[int, Option(min=1, metavar="N", help="Tool calls.", rich_help_panel=_CAPS)] = 25,
    format: options.PlainFormat = "text",
    session: options.SessionId = None,
    jobs: options.Jobs = None,
    lenient: options.Lenient = False,
) -> None:
    """Estimate when a loop guard would have fired, and which setting suits an archive.

    \b
    loopscan replay session.jsonl --release 2026.3.2 --config openclaw.json
    loopscan replay logs/ --release 2026.5.12
    """
    from msgspec.structs import replace

    from loopscan.analytics.selection import Selection
    from loopscan.cli import replay_output, shared
    from loopscan.replay.openclaw_config import read_config
    from loopscan.replay.releases import GuardSettings, parse_release
    from loopscan.replay.sessions import Guards
    from loopscan.report.json_report import problems_of
    from loopscan.scan.depth import Depth
    from loopscan.scan.workers import Workers

    version = parse_release(release) if release else None
    if release and version is None:
        raise LoopscanError(f"--release takes a version such as 2026.3.2, not '{release}'.")
    flags = {"warning": warning, "critical": critical, "breaker": breaker, "history": history}
    given = {name: value for name, value in flags.items() if value}
    by_agent = read_config(config) if config else {"": GuardSettings()}
    if given:
        by_agent = {agent: replace(settings, enabled=True, **given) for agent, settings in by_agent.items()}
    guards = Guards(version, by_agent, max_turns, max_tool_calls)
    settings = shared.gather_settings(None, None)
    report = shared.scanned(paths, settings, Selection(session), Workers(jobs), depth=Depth.SESSIONS)
    replayed = report.replay(guards)  # it finds the loops itself
    notes = replay_output.notes(replayed, guards, has_config=config is not None)
    if format == "json":
        shared.emit(replay_output.as_data(replayed, notes, problems_of(report.results)))
    elif report.sessions:
        replay_output.print_replays(replayed, notes, shared.console())
    raise typer.Exit(report.results.exit_code("never", lenient))

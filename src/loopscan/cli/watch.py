from typing import Annotated, Literal

import typer
from typer import Argument, Option

from loopscan.cli import options

_ALERTS = "When an incident opens"


def watch(
    paths: Annotated[
        list[str] | None,
        Argument(help="Log files, folders or stores; - reads standard input. By default, the agents on this machine."),
    ] = None,
    format: options.PlainFormat = "text",
    from_start: Annotated[bool, options.flag("--from-start", "Also tell the incidents that are over.")] = False,
    severity: Annotated[
        Literal["warning", "critical"], Option(help="Speak when an incident reaches this.", rich_help_panel=_ALERTS)
    ] = "warning",
    command: Annotated[
        str | None,
        Option(
            "--exec",
            metavar="COMMAND",
            help="Run this, with no shell, and the finding as JSON on its standard input.",
            rich_help_panel=_ALERTS,
        ),
    ] = None,
    webhook: Annotated[
        str | None,
        Option(metavar="URL", envvar="LOOPSCAN_WEBHOOK", help="Post the finding as JSON.", rich_help_panel=_ALERTS),
    ] = None,
    redact: options.Redact = None,
    config: options.Config = None,
    tools: options.Tools = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
) -> None:
    """Follow logs as they are written, and speak once when an incident opens.

    \b
    loopscan watch
    loopscan watch ~/.openclaw/agents --webhook https://hooks.example.com/loops
    claude -p "..." --verbose --output-format stream-json | loopscan watch - --format json
    """
    import gc

    from msgspec.structs import replace

    from loopscan.cli import shared
    from loopscan.cli.watch_output import Screen
    from loopscan.detect.registry import enabled
    from loopscan.live.watch.notify import Notifier
    from loopscan.live.watch.polling import news
    from loopscan.live.watch.watcher import Watcher
    from loopscan.model.problems import Problem
    from loopscan.report.json_report import as_data

    gc.enable()  # unlike the other commands, this one runs for days
    settings = shared.gather_settings(config, redact, tools, select, ignore)
    enabled(settings)
    if (command or webhook) and settings.redact == "none":
        settings = replace(settings, redact="secrets")
    watcher, code = Watcher(settings, severity), 0
    with Screen(watcher, is_json=format == "json") as screen:
        notifier = Notifier(command, webhook, screen.warn)
        for item in news(paths or [], watcher, from_start):
            if item is None:
                screen.show_sessions(paths or [])
            elif isinstance(item, Problem):
                screen.show_problem(item)
                code = 2
            else:
                findings = as_data(item)["findings"]
                for finding in findings:
                    notifier.send(finding)
                screen.show_findings(item, findings)
                code = code or 1
        notifier.finish()
        if not (watcher.sessions or code):
            screen.warn("no session came through the pipe")
            code = 2
    raise typer.Exit(code)

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from loopscan.cli import options
from loopscan.errors import LoopscanError

if TYPE_CHECKING:
    from loopscan.api import Report
    from loopscan.probe.scenarios import Scenario
    from loopscan.redact.redactor import Redactor

_WHERE = "Endpoint"
_WHAT = "Scenarios"


def probe(
    models: Annotated[list[str] | None, typer.Argument(help="Model names, as the endpoint knows them.")] = None,
    base_url: Annotated[
        str | None, Option(metavar="URL", help="An OpenAI-compatible API.", rich_help_panel=_WHERE)
    ] = None,
    provider: Annotated[
        str | None,
        Option(metavar="NAME", help="bailian, siliconflow, local, or one from the config.", rich_help_panel=_WHERE),
    ] = None,
    key_env: Annotated[
        str | None, Option(metavar="NAME", help="The variable that holds the key.", rich_help_panel=_WHERE)
    ] = None,
    api: Annotated[Literal["chat", "responses"], Option(help="Which API to speak.", rich_help_panel=_WHERE)] = "chat",
    timeout: Annotated[
        float, Option(min=0.1, metavar="S", help="Seconds for each request.", rich_help_panel=_WHERE)
    ] = 120,
    concurrency: Annotated[
        int, Option(min=1, max=64, metavar="N", help="Requests at once.", rich_help_panel=_WHERE)
    ] = 4,
    scenario: Annotated[
        list[str] | None,
        Option(
            metavar="NAMES",
            help="skill, exec, ticket (the default three), forced, missing-tool or all.",
            rich_help_panel=_WHAT,
        ),
    ] = None,
    log: Annotated[
        str | None, Option("--from", metavar="SESSION", help="Replay this log up to its loop.", rich_help_panel=_WHAT)
    ] = None,
    rounds: Annotated[
        int, Option(min=1, metavar="N", help="Fail if still calling after this many.", rich_help_panel=_WHAT)
    ] = 3,
    trials: Annotated[int, Option(min=1, metavar="N", help="Repeat each to get rates.", rich_help_panel=_WHAT)] = 1,
    max_tokens: Annotated[
        int, Option(min=16, metavar="N", help="The cap on each reply, reasoning included.", rich_help_panel=_WHAT)
    ] = 4096,
    dry_run: Annotated[bool, options.flag("--dry-run", "Print the first requests and send nothing.")] = False,
    format: options.PlainFormat = "text",
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the table as a page.")] = None,
    save: Annotated[Path | None, Option(metavar="DIR", help="Write dumps that analyze reads.")] = None,
    session: options.SessionId = None,
    redact: options.Redact = None,
    config: options.Config = None,
) -> None:
    """Ask a live model whether it loops. No tool is ever run.

    \b
    loopscan probe qwen3 --base-url http://localhost:8000/v1
    loopscan probe kimi-k2.5 glm-5 --provider bailian --trials 5
    loopscan probe glm-5 --provider bailian --from session.jsonl --dry-run
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import probe_output, shared
    from loopscan.config import settings_file
    from loopscan.outputs import Inputs
    from loopscan.probe.endpoints import choose_endpoint
    from loopscan.probe.requests import Dialect, first_request
    from loopscan.probe.scenarios import named
    from loopscan.probe.trials import Plan, run_trials, summarise
    from loopscan.redact.redactor import Redactor
    from loopscan.report.phrases import plural

    settings = shared.gather_settings(config, redact)
    endpoint = choose_endpoint(base_url, provider, key_env, settings.providers, needs_key=not dry_run)
    names = [name for each in scenario or () for name in each.split(",")]
    scenarios, models = named(names) if names or not log else [], models or list(endpoint.models)
    inputs, redactor = Inputs(), Redactor(settings.redact)
    if log:
        report = shared.scanned([log], settings, Selection(session))
        inputs, (replayed, logged_model) = report.inputs, _replayed(report, log, redactor)
        scenarios, models = [*scenarios, replayed], models or ([logged_model] if logged_model else [])
        what = f"{len(replayed.history)} messages from {log} (redaction: {settings.redact})"
        shared.say(f"{'Would send' if dry_run else 'Sending'} {what} to {endpoint.shown}")
    if not models:
        raise LoopscanError("Name a model to probe, such as: loopscan probe kimi-k2.5 --provider bailian")
    if dry_run:
        requests = [
            Dialect.guessed(api, model, max_tokens).applied(first_request(api, model, each))
            for model in models
            for each in scenarios
        ]
        shared.emit({"endpoint": endpoint.shown, "requests": requests})
        return

    inputs.add(settings_file(config))
    if html:
        inputs.check(html)  # before any request is paid for
    plan = Plan(endpoint, models, scenarios, api, rounds, trials, timeout, concurrency, max_tokens)
    done = run_trials(plan, redactor)
    rows = summarise(done)
    if format == "json":
        shared.emit({"schema": 1, "endpoint": endpoint.shown, "api": api, "results": rows})
    else:
        probe_output.print_table(rows, shared.console())
    if html:
        inputs.write(html, probe_output.as_html(rows, plan).encode())
        shared.announce(html, False)
    if save:
        shared.say(f"Wrote {plural(probe_output.save_dumps(done, save, inputs), 'dump')} to {save}")
    grades = {trial.grade for trial in done}
    raise typer.Exit(1 if "FAIL" in grades else 2 if "ERROR" in grades else 0)


def _replayed(report: Report, path: str, redactor: Redactor) -> tuple[Scenario, str | None]:
    """The worst loop as a scenario, and the model that made it."""
    from loopscan.model.findings import worst_first
    from loopscan.probe.scenarios import from_session

    loops = sorted((f for f in report.findings if f.category == "loop" and f.tool), key=worst_first)
    for session, incidents in report.incidents(loops[:1]):
        return from_session(session, incidents[loops[0].id], redactor), loops[0].model
    raise LoopscanError(f"{path} holds no tool loop to replay.")

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from loopscan.cli import options
from loopscan.errors import LoopscanError

if TYPE_CHECKING:
    from loopscan.analytics.tables import Key
    from loopscan.api import Report
    from loopscan.report.sheets import Audit

_KEYS: tuple[Key, ...] = "model", "tool", "kind", "agent", "harness", "version", "folder", "day"


def audit(
    paths: Annotated[
        list[str] | None, typer.Argument(help="Folders, files or URLs (default: this machine's agents).")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Also write an offline dashboard.")] = None,
    open_page: options.Open = False,
    format: options.Format = "text",
    by: Annotated[list[str] | None, Option(metavar="KEYS", help=f"Only the tables by {', '.join(_KEYS)}.")] = None,
    everything: options.Everything = False,
    no_cache: options.NoCache = False,
    jobs: options.Jobs = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")] = None,
    redact: options.Redact = None,
    config: options.Config = None,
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
    """Roll up a whole archive: what went wrong, what it cost, and with which model.

    \b
    loopscan audit
    loopscan audit logs/ --since 7d --out dashboard/
    loopscan audit logs/ --by version,folder
    loopscan audit logs/ --format sarif --baseline known.json
    """
    from loopscan.analytics.selection import Selection
    from loopscan.cli import shared
    from loopscan.cli.reporting import print_for_machines
    from loopscan.config import settings_file
    from loopscan.outputs import withdraw_page
    from loopscan.scan.depth import Depth
    from loopscan.scan.workers import Workers

    if open_page and not out:
        raise LoopscanError("--open needs a dashboard to open: add --out dashboard/")
    if out and not (index := out / "index.html").is_symlink():
        withdraw_page(index, *paths or ())
    keys = [_key(name.strip()) for names in by or () for name in names.split(",")]
    settings = shared.gather_settings(config, redact, tools, select, ignore)
    selection, workers = Selection(session, since, until, model, agent), Workers(jobs, cluster, meanwhile=_load_ahead)
    # The terminal's tables quote nothing.
    depth = Depth.FINDINGS if format != "text" or out or baseline else Depth.OUTLINES
    paths = paths or _local_stores()
    report = shared.scanned(paths, settings, selection, workers, not no_cache, depth)
    report.gate(fail_on, baseline, accept, max_rate)
    report.inputs.add(settings_file(config), tools)
    if format != "text":
        print_for_machines(report, format, fail_on, with_rollup=True)
    elif report.sessions:
        from loopscan.report.audit_terminal import print_audit

        is_cached = not no_cache and settings.redact != "none"
        audit = _tabulated(report, keys, everything, paths if is_cached else None)
        print_audit(report.results, audit, shared.console(), everything)
    if out and report.sessions:
        with shared.progress_bar("Writing") as workers.progress:
            index = report.write_dashboard(out)
        shared.announce(index, open_page)
    raise typer.Exit(report.results.exit_code(fail_on, lenient))


def _tabulated(report: Report, keys: list[Key], everything: bool, cached_paths: list[str] | None) -> Audit:
    """Polars takes a third of a repeated audit's time, so tables of unchanged results are not made again."""
    from loopscan.report.sheets import Audit, tabulate
    from loopscan.scan.memo import remembered

    def compute() -> Audit:
        return tabulate(results, report.tables, keys, everything)

    results = report.results
    if cached_paths is None:
        return compute()
    inputs = results.by_session, results.has_baseline, sorted(results.known), results.worse, keys, everything
    return remembered(cached_paths, inputs, Audit, compute)


def _key(name: str) -> Key:
    for key in _KEYS:
        if key == name:
            return key
    raise LoopscanError(f"--by takes {', '.join(_KEYS)}, not '{name}'.")


def _load_ahead() -> None:
    from loopscan.analytics import tables  # noqa: F401
    from loopscan.report import audit_terminal  # noqa: F401


def _local_stores() -> list[str]:
    from loopscan.cli.shared import say
    from loopscan.scan.stores import default_stores

    stores = default_stores()
    home = f"{Path.home()}{os.sep}"
    names = {place: f"~{os.sep}{place.removeprefix(home)}" if place.startswith(home) else place for place in stores}
    found = [names[place] for place, paths in stores.items() if paths]
    say(f"Looked in {', '.join(names.values())}")
    if not found:
        raise LoopscanError("None of them holds agent logs. Name a folder: loopscan audit PATH")
    say(f"Found logs in {', '.join(found)}")
    return [path for paths in stores.values() for path in paths]

"""Reads a JSON report back, as a baseline or as one side of a comparison."""

import re
from pathlib import Path
from typing import Any

import msgspec

from loopscan.analytics.selection import dismiss
from loopscan.config import read_text
from loopscan.detect.registry import enabled, is_shown
from loopscan.errors import LoopscanError
from loopscan.model.costs import Cost, Subtotal, Waste
from loopscan.model.findings import Finding
from loopscan.model.payloads import Json, amount, count, dig, epoch, obj, objects, parsed, string
from loopscan.model.problems import FileCounts, Problem
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult, SessionSummary
from loopscan.redact.redactor import inert

_HEAD = 200
_OPENING = rb'[^{]{0,9}\{\s*"(?:schema":\s*1,\s*"version"|complete":\s*(?:true|false),\s*"(?:dismissed|files)")'
"""As loopscan writes a report, or with sorted keys."""
_FINDING = "id", "session", "source", "detector", "category", "kind", "severity", "summary", "tool", "model", "count"
_FINDING_PLACE = "first_line", "last_line", "first_call", "last_call", "locator", "started", "run", "group"
_FINDING_DETAILS = "side_effect", "duplicates", "suggestion", "nearest", "outcome", "evidence"


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(_HEAD).replace(b"\0", b"")  # a shell on Windows redirects into UTF-16
    return re.match(_OPENING, head) is not None


def read_report(path: Path, purpose: str, settings: Settings | None = None) -> Results:
    """A report holds each session's totals only, so they count for its first day and its last model."""
    report = parsed(read_text(path))
    try:
        if isinstance(dig(report, "findings"), list) and dig(report, "schema") == 1:
            results = _results(report, settings or Settings())
            dismiss(results, results.settings.dismiss)
            results.filters = {inert(key): inert(string(value)) for key, value in obj(report.get("filters")).items()}
            return results
    except (msgspec.ValidationError, KeyError) as error:
        raise LoopscanError(f"{path} is a damaged report: {error}") from None
    raise LoopscanError(f"{path} is no {purpose}. Make one with: loopscan audit PATH --format json > {purpose}.json")


def _results(report: Json, settings: Settings) -> Results:
    enabled(settings)  # refuses a misspelt detector
    results = [SessionResult(_session(each), []) for each in objects(report.get("sessions"))]
    files = obj(report.get("files"))
    by_id = {result.summary.id: result for result in results}
    by_source = {(result.summary.id, result.summary.source): result for result in results}
    for finding in map(_finding, objects(report["findings"])):
        if is_shown(finding, settings):
            (by_source.get((finding.session, finding.source)) or by_id[finding.session]).findings.append(finding)
    for result in results:  # a run in which the model never spoke may have a finding, and is not counted
        counted = set(sorted({finding.run for finding in result.findings})[: result.summary.runs])
        for finding in result.findings:
            finding.wasted.subtotals[0].runs = int(finding.run in counted)
    return Results(
        by_session=results,
        problems=msgspec.convert(report.get("problems", []), list[Problem]),
        files=FileCounts(count(files.get("read")), count(files.get("passed_over")), count(files.get("failed"))),
        settings=settings,
    )


def _session(saved: Json) -> SessionSummary:
    models = [inert(model) for model in msgspec.convert(saved.get("models", []), list[str])]
    summary = SessionSummary(
        id=inert(string(saved.get("id"))),
        source=inert(string(saved.get("source"))),
        format=string(saved.get("format")),
        label=inert(string(saved.get("harness", saved.get("format")))),
        models=models,
        calls=count(saved.get("calls")),
        turns=count(saved.get("turns")),
        runs=count(saved.get("runs")),
        start=epoch(string(saved.get("started"))),
        end=epoch(string(saved.get("ended"))),
        provider=None,
        version=inert(string(saved.get("version"))) or None,
        agent=inert(string(saved.get("agent"))) or None,
        channel=None,
        failed_runs=count(saved.get("failed_runs")),
        gaps=[],
    )
    _add_up(summary, saved, Subtotal("".join(models[-1:]), summary.start, summary.runs, summary.turns, summary.calls))
    return summary


def _finding(saved: Json) -> Finding:
    fields: dict[str, Any] = {
        name: inert(value) if isinstance(value := saved[name], str) else value
        for name in (*_FINDING, *_FINDING_PLACE, *_FINDING_DETAILS)
        if name in saved
    }
    finding = msgspec.convert(fields | {"wasted": {}}, Finding)
    wasted = obj(saved.get("wasted"))
    finding.wasted = Waste(count(wasted.get("calls")))
    row = Subtotal(finding.model or "", epoch(finding.started), calls=finding.wasted.calls)
    _add_up(finding.wasted, wasted, row)
    return finding


def _add_up(cost: Cost, saved: Json, row: Subtotal) -> None:
    row.input_tokens, row.output_tokens = count(saved.get("input_tokens")), count(saved.get("output_tokens"))
    row.usd, row.estimated = amount(saved.get("cost_usd")) or None, saved.get("cost_estimated") is True
    if row.usd is None:
        row.unpriced_tokens = row.input_tokens + row.output_tokens
        row.unmeasured_turns = 0 if row.unpriced_tokens else row.turns or row.calls
    elif saved.get("cost_partial") or saved.get("unpriced_models"):
        row.unmeasured_turns = 1  # the report tells only that something is left out
    cost.add_up([row])

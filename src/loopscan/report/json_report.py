"""The JSON report, schema 1. Fields are listed by name, so that an internal change cannot alter it unnoticed."""

from collections.abc import Iterator
from typing import Any

import msgspec
import orjson

from loopscan.model.costs import Cost
from loopscan.model.findings import Finding
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.model.summaries import SessionSummary
from loopscan.report import phrases
from loopscan.version import __version__

SCHEMA_VERSION = 1

_SESSION = ("id", "source", "format", "models", "calls", "turns", "runs", "started", "ended")
_SESSION_DETAILS = ("provider", "version", "agent", "channel", "failed_runs", "gaps")
_FINDING = ("id", "session", "source", "detector", "category", "kind", "severity", "summary", "tool", "model", "count")
_FINDING_PLACE = ("first_line", "last_line", "locator", "started", "run", "group")
_FINDING_DETAILS = ("side_effect", "duplicates", "suggestion", "nearest", "causes", "outcome", "related")
_COST = ("input_tokens", "output_tokens", "cost_usd", "cost_estimated", "seconds")


def as_data(results: Results, rollup: Json | None = None) -> Json:
    return {key: list(part) if isinstance(part, Iterator) else part for key, part in _parts(results, rollup).items()}


def as_json(results: Results, rollup: Json | None = None) -> Iterator[bytes]:
    """The same as indented text, a little at a time, so that a large archive's report is never whole in memory."""
    for number, (key, part) in enumerate(_parts(results, rollup).items()):
        yield b'%b\n  "%b": ' % (b"," if number else b"{", key.encode())
        yield from _list_of(part) if isinstance(part, Iterator) else [_indented(part, 1)]
    yield b"\n}\n"


def problems_of(results: Results) -> list[Json]:
    return [_fields(problem, ("source", "line", "message", "fatal")) for problem in results.problems]


def _list_of(records: Iterator[Json]) -> Iterator[bytes]:
    before = b"["
    for record in records:
        yield before + b"\n    " + _indented(record, 2)
        before = b","
    yield b"[]" if before == b"[" else b"\n  ]"


def _indented(value: object, depth: int) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2).replace(b"\n", b"\n" + b"  " * depth)


def _parts(results: Results, rollup: Json | None) -> Json:
    """The two long lists are iterators."""
    files, ceiling = results.files, results.ceiling
    report = {
        "schema": SCHEMA_VERSION,
        "version": __version__,
        "complete": results.complete,
        "sessions": map(_session, results.sessions),
        "findings": (_finding(finding, results) for finding in results.findings),
        "problems": problems_of(results),
        "files": _fields(files, ("read", "passed_over", "failed")),
        "passed_over": [_fields(each, ("source", "reason")) for each in files.passed_over_files],
        "filters": results.filters,
        "dismissed": [_finding(each.finding, results) | {"reason": each.reason} for each in results.dismissed],
        "ceiling": ceiling and _fields(ceiling, ("max_rate", "runs", "failing_runs", "lost_runs", "rate", "exceeded")),
    }
    if rollup is not None:
        report["rollup"] = rollup
    return report


def _fields(record: Any, names: tuple[str, ...]) -> Json:
    return {name: getattr(record, name) for name in names}


def _cost(cost: Cost) -> Json:
    return _fields(cost, _COST) | {"unpriced_models": cost.unpriced, "cost_partial": cost.partial}


def _session(summary: SessionSummary) -> Json:
    return _fields(summary, _SESSION + _SESSION_DETAILS) | {"harness": summary.label} | _cost(summary)


def _finding(finding: Finding, results: Results) -> Json:
    return _fields(finding, _FINDING + _FINDING_PLACE + _FINDING_DETAILS) | {
        "verdict": phrases.verdict(finding),
        "wasted": _fields(finding.wasted, ("calls", "carried_tokens", "carried_usd")) | _cost(finding.wasted),
        "phases": msgspec.to_builtins(finding.phases),
        "evidence": msgspec.to_builtins(finding.evidence),
        **_fields(finding, ("remedies", "first_call", "last_call", "confidence", "reasons")),
        "guards": [
            _fields(guard, ("guard", "stops", "sentence", "warned_at", "blocked_at")) for guard in finding.guards
        ],
        "known": finding.id in results.known,
        "worse": results.worse.get(finding.id),
    }

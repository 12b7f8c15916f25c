"""Joins what a server's log says to the response dumps that were given with it.

The log names no response, so the two are matched by what went wrong and when.
"""

from loopscan.explain.advice import CAUSES
from loopscan.ingest.registry import formats
from loopscan.model.findings import Finding, Quote
from loopscan.model.payloads import epoch
from loopscan.model.summaries import SessionResult

_LONGEST_RESPONSE_SECONDS = 900


def explain_dumps(results: list[SessionResult]) -> None:
    for format in formats():
        if format.explains and (logs := [result for result in results if result.summary.format == format.id]):
            _join(logs, [f for result in results if result.summary.format == format.explains for f in result.findings])


def _join(logs: list[SessionResult], unmatched: list[Finding]) -> None:
    for log in logs:
        for logged in list(log.findings):
            fitting = [f for f in unmatched if (f.category, f.tool) == (logged.category, logged.tool)]
            fitting = [f for f in fitting if f.category != "budget" or f.kind == logged.kind]
            match = min(fitting, key=lambda finding: _apart(finding, logged), default=None)
            if match is not None and _apart(match, logged) <= _LONGEST_RESPONSE_SECONDS:
                unmatched.remove(match)
                log.findings.remove(logged)
                _absorb(match, logged, log)


def _apart(one: Finding, other: Finding) -> float:
    first, second = epoch(one.started), epoch(other.started)
    return abs(first - second) if first and second else _LONGEST_RESPONSE_SECONDS


def _absorb(finding: Finding, logged: Finding, log: SessionResult) -> None:
    finding.evidence.server_log = Quote(logged.locator, logged.summary)
    if not set(logged.causes) <= set(finding.causes):
        finding.causes = list(dict.fromkeys(finding.causes + logged.causes))
        finding.remedies = list(dict.fromkeys(logged.remedies + finding.remedies))
    if logged.outcome == "silent":
        finding.outcome = "silent"
    for other in log.findings:
        if logged.id in other.related:  # the names that the server kept from the client
            other.related[other.related.index(logged.id)] = finding.id
            finding.related.append(other.id)
            finding.causes = list(dict.fromkeys([*finding.causes, "invented-names"]))
            finding.remedies = [CAUSES["invented-names"][1]]

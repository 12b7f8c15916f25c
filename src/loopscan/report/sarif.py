"""SARIF 2.1.0, for code-scanning dashboards."""

from pathlib import Path
from urllib.parse import quote

from loopscan.model.findings import Finding
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.report import phrases
from loopscan.version import __version__

_LEVELS = {"info": "note", "warning": "warning", "critical": "error"}
# Viewers read brackets as links and braces as placeholders.
_PLAIN = str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"})


def as_sarif(results: Results) -> Json:
    rules = {phrases.label(finding): phrases.expected(finding) for finding in results.findings}
    driver = {
        "name": "loopscan",
        "version": __version__,
        "rules": [{"id": id, "shortDescription": {"text": text}} for id, text in sorted(rules.items())],
    }
    notifications = [
        {
            "level": "error" if problem.fatal else "note",
            "message": {"text": problem.message.translate(_PLAIN)},
            "locations": [_location(problem.source, problem.line, problem.line)],
        }
        for problem in results.problems
    ]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": results.complete, "toolExecutionNotifications": notifications}],
        "results": [
            _result(f, result.summary.format, results) for result in results.by_session for f in result.findings
        ],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, format: str, results: Results) -> Json:
    result = {
        "ruleId": phrases.label(finding),
        "level": _LEVELS[finding.severity],
        "message": {"text": " ".join([phrases.verdict(finding), *finding.remedies]).translate(_PLAIN)},
        "locations": [_location(finding.source, finding.first_line, finding.last_line)],
        "partialFingerprints": {"loopscan/v1": finding.id},
    }
    if results.known:
        result["baselineState"] = "unchanged" if finding.id in results.known else "new"
    return result


def _location(source: str, first: int | None, last: int | None) -> Json:
    path = Path(source)
    uri = quote(source, ":/") if "://" in source else path.as_uri() if path.is_absolute() else quote(path.as_posix())
    place: Json = {"artifactLocation": {"uri": uri}}
    if first:
        place["region"] = {"startLine": first, "endLine": max(first, last or first)}
    return {"physicalLocation": place}

"""SARIF 2.1.0, for code-scanning dashboards."""

import os
from pathlib import Path
from urllib.parse import quote

from loopscan.model.findings import Finding
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.version import __version__

_LEVELS = {"info": "note", "warning": "warning", "critical": "error"}
# Viewers read brackets as links and braces as placeholders.
_PLAIN = str.maketrans({"[": r"\[", "]": r"\]", "{": "{{", "}": "}}"})
_FAULTS = {
    "loop": "The agent repeats itself without getting further",
    "loop/repeat": "The agent repeats one call and gets the same result",
    "loop/cycle": "The agent repeats a sequence of calls",
    "loop/no-progress": "The agent varies a call and keeps getting the same result",
    "loop/busy-wait": "The agent polls without pausing",
    "loop/text": "The model repeats the same text",
    "loop/storm": "The agent is started again and again for the same thing",
    "unknown-tool": "The model calls a tool that is not on offer",
    "budget": "A run is stopped by a limit",
    "provider-error": "A run dies of an error at the provider",
    "leaked-call": "The model writes a tool call as text, so it never runs",
    "silent-exit": "A run ends with neither an answer nor an error",
}
"""By rule, or else by category."""


def as_sarif(results: Results) -> Json:
    rules = {phrases.label(finding): _rule(finding) for finding in results.findings}
    driver = {
        "name": "loopscan",
        "version": __version__,
        "rules": [rules[id] for id in sorted(rules)],
    }
    notifications = [
        {
            "level": "error" if problem.fatal else "note",
            "message": {"text": problem.message.translate(_PLAIN)},
            "locations": [_location(problem.source, problem.line, problem.line)],
        }
        for problem in results.problems
    ]
    if passed_over := results.files.passed_over:
        text = f"Passed over {phrases.plural(passed_over, 'file')} with no agent log; --format json lists them."
        notifications.append({"level": "note", "message": {"text": text}})
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": results.complete, "toolExecutionNotifications": notifications}],
        "results": [_result(finding, results) for finding in results.findings],
    }
    return {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}


def _rule(finding: Finding) -> Json:
    id = phrases.label(finding)
    fault = _FAULTS.get(id) or _FAULTS[finding.category]
    return {
        "id": id,
        "shortDescription": {"text": fault},
        "fullDescription": {"text": f"{fault}."},
        "help": {"text": f"{fault}. Expected: {phrases.expected(finding)} Run `loopscan analyze` on the log for more."},
    }


def _result(finding: Finding, results: Results) -> Json:
    member = _file_and_member(finding.source)[1]
    place = [f"In {inert(member)}, {finding.locator}:"] if member else []
    result = {
        "ruleId": phrases.label(finding),
        "level": _LEVELS[finding.severity],
        "message": {"text": " ".join([*place, phrases.verdict(finding), *finding.remedies]).translate(_PLAIN)},
        "locations": [_location(finding.source, finding.first_line, finding.last_line)],
        # GitHub follows an alert by the second alone. The id outlasts a loop's growth, as a hash of lines would not.
        "partialFingerprints": {"loopscan/v1": finding.id, "primaryLocationLineHash": f"{finding.id}:1"},
    }
    if results.has_baseline:
        is_known = finding.id in results.known
        result["baselineState"] = "updated" if finding.id in results.worse else "unchanged" if is_known else "new"
    return result


def _location(source: str, first: int | None, last: int | None) -> Json:
    """A viewer can open only real files, so what lies in an archive or a store is placed at that file's start."""
    file, member = _file_and_member(source)
    path = Path(file)
    uri = quote(file, ":/") if "://" in file else path.as_uri() if path.is_absolute() else quote(path.as_posix())
    region = {"startLine": first, "endLine": max(first, last or first)} if first and not member else {"startLine": 1}
    location: Json = {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}
    return location | ({"logicalLocations": [{"name": member, "kind": "resource"}]} if member else {})


def _file_and_member(source: str) -> tuple[str, str]:
    """A file's own name may hold the `!` that sets a member off."""
    cuts = [place for place, character in enumerate(source) if character == "!"]
    cut = next((cut for cut in (*cuts, len(source)) if os.path.isfile(source[:cut])), cuts[0]) if cuts else len(source)
    return source[:cut], source[cut + 1 :]

"""Text for a bug ticket. Whatever came from a log stands in code, where no tracker renders markup or mentions."""

import os
import re

from loopscan.explain.remedies import observed
from loopscan.model.findings import Finding
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.model.summaries import SessionSummary
from loopscan.redact.redactor import Redactor
from loopscan.report import phrases
from loopscan.report.audit_terminal import headline, overview
from loopscan.report.terminal import incomplete, scope, worst_stories
from loopscan.version import __version__

_STORIES = 10
_EVIDENCE_CHARACTERS = 1400
_NAME_CHARACTERS = 80


def as_markdown(results: Results, rollup: Json | None) -> str:
    stories = worst_stories(results, None)
    parts = [] if rollup is None else [_archive(results, rollup)]
    parts += [_ticket(result.summary, finding, stops) for result, finding, stops in stories[:_STORIES]]
    if len(stories) > _STORIES:
        parts.append(f"{len(stories) - _STORIES:,} smaller findings are left out.")
    if not stories and rollup is None:
        parts.append(f"No incidents in {scope(results)}.")
    if not results.complete:
        parts.append(f"**{incomplete(results)}**" if results.by_session else "**No session could be read.**")
    return "\n\n".join([*parts, f"_Found by loopscan {__version__}; redaction: {results.settings.redact}._\n"])


def _ticks(text: str, at_least: int) -> str:
    return "`" * max(at_least, 1 + max(map(len, re.findall("`+", text)), default=0))


def _code(text: str | None) -> str:
    if not text:
        return phrases.UNKNOWN
    text = re.sub("`{3,}", "``", text.replace("\n", " ")[:_NAME_CHARACTERS])
    ticks = _ticks(text, 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"`{text}`"


def _prose(sentence: str) -> str:
    """A sentence of ours that may hold tool names. Any word that is not plain is set as code."""
    words = sentence[:300].split(" ")
    return " ".join(
        word if re.fullmatch(r"\(?(?:[A-Za-z]+|[\d,]+|\.\.\.)[,;.)]*", word) else _code(word) for word in words if word
    )


def _ticket(summary: SessionSummary, finding: Finding, stops: list[Finding]) -> str:
    harness = summary.label
    evidence = "\n".join(f"# {caption} ({quote.where})\n{quote.text}" for caption, quote in phrases.quotes(finding))
    evidence = re.sub("`{9,}", "`" * 8, evidence[:_EVIDENCE_CHARACTERS])
    if finding.count > 1 and finding.kind != "text":
        evidence += f"\n# x{finding.count - 1:,} more"
    fence = _ticks(evidence, 3)
    actual = [*(_prose(phrases.also(stop)) for stop in stops[:2]), phrases.ending(finding), *observed(finding)]
    source = Redactor().name(os.path.basename(finding.source))
    lines = [
        f"## {_prose(phrases.verdict(finding))}",
        "",
        "### Environment",
        f"- Harness: {harness}, version {_code(summary.version)}",
        f"- Model: {_code(finding.model)}, provider {_code(summary.provider)}",
        f"- Log: {_code(source)}, from {_code(finding.locator)}, time {phrases.clock(finding.started)}",
        "",
        "### Expected behaviour",
        phrases.expected(finding),
        "",
        "### Actual behaviour",
        f"A {finding.severity} `{phrases.label(finding)}` finding. " + " ".join(actual),
        "",
        "### Evidence",
        f"{fence}text\n{evidence}\n{fence}",
        "",
        "### Impact",
        f"Wasted: {phrases.waste(finding) or 'nothing after the first occurrence'}.",
        "",
        "### Suggested fix",
        *(f"- {remedy}" for remedy in finding.remedies[-3:]),
    ]
    return "\n".join(lines)


def _archive(results: Results, rollup: Json) -> str:
    lines = [f"# {headline(results, rollup['totals'])}", ""]
    lines += [f"- {caption}: {text}" for caption, text in overview(results, rollup["totals"])]
    lines += ["", "| Model | Runs | Runs hit | 95% interval |", "|---|--:|--:|--:|"]
    lines += [
        f"| {_code(row['model'].replace('|', '/'))} | {row['runs']:,} | {row['rate']:.1%} "
        f"| {row['rate_low']:.1%} - {row['rate_high']:.1%} |"
        for row in rollup["by_model"][:20]
    ]
    return "\n".join(lines)

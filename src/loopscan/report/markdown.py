"""Text for a bug ticket. Whatever came from a log stands in code, where no tracker renders markup or mentions."""

import os
import re
import textwrap
from collections.abc import Iterable
from typing import TYPE_CHECKING

from loopscan.explain.remedies import observed
from loopscan.model.findings import Finding
from loopscan.model.results import Results
from loopscan.model.summaries import SessionSummary
from loopscan.redact.looks import PLACEHOLDER
from loopscan.redact.redactor import Redactor
from loopscan.report import comparison as compared
from loopscan.report import phrases
from loopscan.report.overview import Fact, brief_overview, conclusion, headline, incomplete, overview
from loopscan.report.sheets import LEGEND, Sheet, Sheets
from loopscan.report.stories import MOST_TOLD, standing, worst_stories
from loopscan.version import __version__

if TYPE_CHECKING:
    from loopscan.analytics.comparison import Comparison
    from loopscan.analytics.tables import Tables

_EVIDENCE_CHARACTERS = 1400
_SENTENCE_CHARACTERS, _NAME_CHARACTERS = 400, 80
_REMEDIES = 5
_PLAIN_WORD = re.compile(r"\(?(?:[A-Za-z]+(?:'s)?|~?\$?\d[\d,.]*[%MB]?\+?|\.\.\.|·)[,;:.)]*")


def as_markdown(results: Results, tables: Tables | None) -> str:
    if not results.by_session:
        return _signed(["**No session could be read.**"], results)
    stories = worst_stories(results)
    told = [story for story in stories if story.finding.severity != "info"]
    parts = [] if tables is None else _archive(results, tables)
    parts += [ticket(s.result.summary, s.finding, s.stops, standing(s.finding, results)) for s in told[:MOST_TOLD]]
    if len(told) > MOST_TOLD:
        parts.append(f"{len(told) - MOST_TOLD:,} smaller incidents are left out.")
    if tables is None:
        near_misses = [("Near miss", story.finding.summary) for story in stories[len(told) :][:MOST_TOLD]]
        parts += [conclusion(results), _list([*near_misses, *brief_overview(results)])]
    return _signed([*parts, "" if results.complete else f"**{incomplete(results)}**"], results)


def comparison_as_markdown(comparison: Comparison) -> str:
    parts = [f"# {compared.verdict(comparison)}", *map(_table, compared.sheets(comparison, everything=False))]
    remarks = "\n".join(f"- {_prose(remark)}" for remark in compared.remarks(comparison))
    return _signed([*parts, remarks], comparison.after.results)


def _signed(parts: list[str], results: Results) -> str:
    footer = f"_Found by loopscan {__version__}; redaction: {results.settings.redact}._\n"
    return "\n\n".join([*filter(None, parts), footer])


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
    words = textwrap.shorten(sentence, _SENTENCE_CHARACTERS, placeholder=" ...").split(" ")
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _code(word) for word in words if word)


def ticket(summary: SessionSummary, finding: Finding, stops: list[Finding], in_baseline: str | None = None) -> str:
    evidence = "\n".join(f"# {caption} ({quote.where})\n{quote.text}" for caption, quote in phrases.quotes(finding))
    evidence = re.sub("`{9,}", "`" * 8, evidence[:_EVIDENCE_CHARACTERS])
    if finding.count > 1 and finding.kind != "text":
        evidence += f"\n# x{finding.count - 1:,} more"
    fence = _ticks(evidence, 3)
    actual = [*(_prose(phrases.also(stop)) for stop in stops[:2]), phrases.ending(finding), *observed(finding)]
    actual += [_prose(phrases.reasons(finding)), *(_prose(guard.sentence) for guard in finding.guards)]
    confidence = None if finding.confidence is None else f"confidence {finding.confidence:.2f}"
    facts = "".join(f", {each}" for each in (phrases.steps(finding), confidence, in_baseline) if each)
    carried = phrases.carried(finding.wasted.carried_tokens, finding.wasted.carried_usd)
    source = _file_name(finding.source)
    lines = [
        f"## {_prose(phrases.verdict(finding))}",
        "",
        "### Environment",
        f"- Harness: {summary.label}, version {_code(summary.version)}",
        f"- Model: {_code(finding.model)}, provider {_code(summary.provider)}",
        f"- Log: {_code(source)}, from {_code(finding.locator)}, time {phrases.clock(finding.started)}",
        f"- Finding: `{finding.id}`, of group `{finding.group}`",
        "",
        "### Expected behaviour",
        phrases.expected(finding),
        "",
        "### Actual behaviour",
        f"A {finding.severity} `{phrases.label(finding)}` finding{facts}. " + " ".join(filter(None, actual)),
        "",
        "### Evidence",
        f"{fence}text\n{evidence}\n{fence}",
        "",
        "### Impact",
        f"Wasted: {_prose(phrases.waste(finding) or 'nothing after the first occurrence')}.",
        *([f"Left behind: {carried}."] if carried else []),
        "",
        "### Suggested fix",
        *(f"- {remedy}" for remedy in finding.remedies[:_REMEDIES]),
    ]
    return "\n".join(lines)


def _archive(results: Results, tables: Tables) -> list[str]:
    sheets = Sheets(results, tables, shorten=_file_name).usual()
    totals = tables.totals
    return [f"# {headline(results, totals)}", _list(overview(results, totals)), *map(_table, sheets), _code(LEGEND)]


def _file_name(source: str) -> str:
    """A secret in it gets no number, as that could stand for another one in the evidence."""
    return re.sub(PLACEHOLDER, r"[\1]", Redactor().name(os.path.basename(source)))


def _list(facts: Iterable[Fact]) -> str:
    return "\n".join(f"- {caption}: {_prose(text)}" for caption, text in facts)


def _table(sheet: Sheet) -> str:
    if not sheet.lines:
        return ""
    rows = [[column.replace("\n", " ") for column in sheet.columns], ["---", *("--:" for _ in sheet.columns[1:])]]
    for line in sheet.lines:
        rows.append(["<br>".join(_prose(text.replace("|", "/")) for text in (line.name, *line.notes)), *line.figures])
    rest = f" ({len(sheet.lines)} of {len(sheet.lines) + sheet.hidden:,})" if sheet.hidden else ""
    return "\n".join([f"### {sheet.title}{rest}", "", *(f"| {' | '.join(row)} |" for row in rows)])

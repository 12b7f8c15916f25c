"""A report as a piece of HTML with no script, for a notebook's cell. All text is escaped where it is placed."""

from collections.abc import Iterable, Sequence
from html import escape

from loopscan.model.results import Results
from loopscan.report import phrases, stories
from loopscan.report.overview import brief_overview, conclusion, incomplete

_COLOURS = {"critical": "#d1242f", "warning": "#bf8700", "info": "#218bff"}
_CELL = '<td style="text-align:left;vertical-align:top;white-space:pre-wrap;overflow-wrap:anywhere">'
_CAPTION = '<th style="text-align:left;vertical-align:top;white-space:nowrap">'


def report_html(results: Results) -> str:
    found = stories.worst_stories(results)
    parts = [_table(brief_overview(results))]
    if not results.complete:
        problems = [("Problem", phrases.problem(each)) for each in results.problems[: stories.MOST_TOLD]]
        parts += [f"<p><b>{escape(incomplete(results))}</b></p>", _table(problems)]
    for number, story in enumerate(found[: stories.MOST_TOLD]):
        finding = story.finding
        severity = f'<b style="color:{_COLOURS[finding.severity]}">{finding.severity}</b>'
        facts = _table([("Kind", stories.details(story, results)), *stories.all_facts(story)])
        opened = " open" if number == 0 and finding.severity != "info" else ""
        parts.append(
            f"<details{opened}><summary>{severity} {escape(phrases.verdict(finding))}</summary>{facts}</details>"
        )
    if len(found) > stories.MOST_TOLD:
        parts.append(f"<p>{len(found) - stories.MOST_TOLD:,} more are in <code>frames.findings</code>.</p>")
    return _block(conclusion(results), parts)


def figures_html(headline: str, rows: Iterable[Sequence[str]]) -> str:
    return _block(headline, [_table(rows)])


def _block(headline: str, parts: list[str]) -> str:
    # The classes keep a notebook from typesetting the text between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(headline)}</b></p>{"".join(parts)}</div>'


def _table(rows: Iterable[Sequence[str]]) -> str:
    lines = (
        f"<tr>{_CAPTION}{escape(caption)}</th>{''.join(f'{_CELL}{escape(cell)}</td>' for cell in cells)}</tr>"
        for caption, *cells in rows
    )
    return f"<table>{''.join(lines)}</table>"

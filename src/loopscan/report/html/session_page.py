"""The HTML report of one or a few sessions."""

import os
import re
from difflib import SequenceMatcher
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec

from loopscan.detect.incident import Incident
from loopscan.detect.registry import enabled
from loopscan.explain.evidence import Quoter, calls_before
from loopscan.explain.findings import examine
from loopscan.ingest.files import Unit, sha256_of
from loopscan.model.events import Event, Session
from loopscan.model.findings import Finding, Quote, worst_first
from loopscan.model.payloads import Json, text_of
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.report import phrases
from loopscan.report.html.rendering import render
from loopscan.report.html.timelines import Timelines

SESSIONS_SHOWN = 5
_MOST_BYTES = 2_450_000
# Points in an overview, and incidents told in full. Each is tried until the page is small enough.
_DETAIL = (1500, 10), (600, 6), (200, 3), (30, 1)
_LISTED = 50
_FILES_NAMED = 3


class Shown(NamedTuple):
    session: Session
    result: SessionResult
    unit: Unit


def render_page(shown: list[Shown], results: Results, plotly_url: str | None = None) -> str:
    digests = {file.path: sha256_of(each.unit, file) for each in shown for file in each.unit.files[:_FILES_NAMED]}
    inputs = [(Redactor().name(os.path.basename(path)), digest) for path, digest in digests.items()]
    on_page = {id(each.result) for each in shown}
    others = sorted((f for r in results.by_session if id(r) not in on_page for f in r.findings), key=worst_first)
    for points, stories in _DETAIL:
        redactor = Redactor(results.settings.redact)
        views = [_view(each, results, redactor, points // len(shown), stories) for each in shown]
        page = render(
            "report.html",
            "report.js",
            [view.pop("charts") for view in views],
            plotly_url,
            views=views,
            results=results,
            others=[(f, f"{redactor.name(os.path.basename(f.source))}, {f.locator}") for f in others[:_LISTED]],
            more_others=len(others[_LISTED:]),
            problems=[(redactor.name(os.path.basename(p.source)), p) for p in results.problems[:10]],
            detectors=enabled(results.settings),
            thresholds=msgspec.structs.asdict(results.settings.thresholds),
            inputs=inputs,
            masked=redactor.masked,
        )
        if len(page.encode()) <= _MOST_BYTES:
            break
    return page


def _view(shown: Shown, results: Results, redactor: Redactor, points: int, most: int) -> Json:
    session, result, _ = shown
    # Examined again so that one redactor numbers and counts all that the page masks.
    examined = {finding.id: (finding, incident) for finding, incident in examine(session, results.settings, redactor)}
    stories = [story for story in phrases.stories(result) if story[0].id in examined]
    timelines = Timelines(session, redactor, results.settings.prices, points)
    quoter = Quoter(redactor, session.source, 600)
    incidents = [examined[finding.id][1] for finding, _ in stories[:most]]
    told, loops = [], []
    for (finding, stops), incident in zip(stories, incidents, strict=False):
        has_chart = len(incident.events) > 1 and incident.category in ("loop", "unknown-tool")
        if has_chart:
            before = (finding.first_call or 1) - 1
            marks = [
                (label, at and at - before)
                for guard in finding.guards[:1]
                for label, at in (("guard warns", guard.warned_at), ("guard blocks", guard.blocked_at))
            ]
            starts = [1 + sum(phase.calls for phase in finding.phases[:n]) for n in range(len(finding.phases))]
            marks += [
                (phase.name.replace("-", " "), start) for phase, start in zip(finding.phases, starts, strict=True)
            ][1:]
            chart = timelines.loop(incident, max(2, points // 5))
            loops.append(chart | {"id": finding.id, "marks": [mark for mark in marks if mark[1]]})
        evidence = _evidence(examined[finding.id][0], incident, session, quoter)
        evidence += [("Server log", quote, None) for quote in (finding.evidence.server_log,) if quote]
        told.append(
            {
                "finding": finding,
                "stops": stops,
                "guard": " ".join(guard.sentence for guard in finding.guards),
                "has_chart": has_chart,
                "evidence": evidence,
            }
        )
    spans = [
        timelines.span(examined[f.id][1]) for f in result.findings[:200] if f.id in examined and f.severity != "info"
    ]
    overview = timelines.overview() | {"spans": spans}
    return {
        "summary": result.summary,
        "source": redactor.name(os.path.basename(result.summary.source)),
        "stories": told,
        "listed": [(finding, finding.locator) for finding, _ in stories[most : most + _LISTED]],
        "more": len(stories[most + _LISTED :]),
        "incidents": sum(finding.severity != "info" for finding in result.findings),
        "thinned": overview["thinned"],
        "charts": {"overview": overview, "loops": loops, "steps": timelines.steps},
    }


def _evidence(finding: Finding, incident: Incident, session: Session, quoter: Quoter) -> list[tuple[str, Any, Any]]:
    """Caption, quote, and for a variation its difference from the one before. Never the whole loop."""
    run, last_run = session.runs[incident.run], session.runs[incident.last_run or incident.run]
    first, calls = incident.events[0], incident.calls()
    pieces: list[tuple[str, Any, Any]] = []
    if run.prompt:
        pieces.append(("Prompt", Quote(quoter.where(run.origin, run.at), quoter.text(text_of(run.prompt))), None))
    pieces += [("Lead-up", quoter.call(call), None) for call in calls_before(run, first.step, 2)]
    if finding.evidence.filled_context:
        pieces.append(("Largest result", finding.evidence.filled_context, None))
    sample = next((call for call in calls if call.name == incident.tool), None)
    pieces.append(("Call", quoter.call(sample), None) if sample else ("Logged", quoter.event(first), None))
    if sample and (result := quoter.result(sample)):
        pieces.append(("Result", result, None))
    if finding.count > 1:
        pieces.append(
            (
                "More",
                Quote(
                    f"to {quoter.where(incident.events[-1].origin, incident.events[-1].at)}",
                    f"x{finding.count - 1:,} more",
                ),
                None,
            )
        )
    varied = quoter.variations(calls, 4) if finding.kind in ("no-progress", "cycle") else []
    if finding.kind == "cycle":
        pieces += [("In rotation", quote, None) for quote in varied]
    else:
        pieces += [("Varied", after, _difference(before.text, after.text)) for before, after in pairwise(varied)]
    endings: list[Event] = [*last_run.turns[-1:], *last_run.calls[-1:], *last_run.markers[-1:]]
    final = max(endings, key=lambda event: event.step)
    if final is not first:
        is_repeat = final is incident.events[-1]
        quote = Quote(quoter.where(final.origin, final.at), "(the last repeat)") if is_repeat else quoter.event(final)
        pieces.append(("Ending", quote, None))
    return pieces


def _difference(before: str, after: str) -> list[tuple[str, str]]:
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    parts = []
    for tag, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        changes = [("same", old[i:j])] if tag == "equal" else [("del", old[i:j]), ("ins", new[k:m])]
        parts += [(kind, "".join(words)) for kind, words in changes if words]
    return parts

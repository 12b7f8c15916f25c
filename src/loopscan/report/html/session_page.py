"""The HTML report: an index of the incidents, a card for each, and the sessions behind them."""

import os
import re
from collections import Counter
from typing import NamedTuple

from msgspec import json
from msgspec.structs import asdict, replace

from loopscan.detect.registry import enabled
from loopscan.errors import LoopscanError
from loopscan.ingest.files import Unit, sha256_of
from loopscan.model.events import Session
from loopscan.model.findings import Evidence, Finding, worst_first
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult
from loopscan.redact.looks import PLACEHOLDER
from loopscan.redact.redactor import Redactor
from loopscan.report import phrases
from loopscan.report.html.rendering import macros, render
from loopscan.report.html.transcript import Detail, transcript_of
from loopscan.report.log_names import log_names
from loopscan.report.markdown import as_markdown, ticket
from loopscan.report.overview import conditions, incomplete
from loopscan.report.session_view import SessionView
from loopscan.scan.revisit import revisit

_SESSIONS_SHOWN = 5
_MOST_BYTES = 2_490_000
# The most cards, and the detail of the sessions. Each is tried until the page is small enough.
_SIZES = (
    (500, Detail(2000, 700, 1200)),
    (300, Detail(1500, 500, 500)),
    (150, Detail(1000, 250, 300)),
    (50, Detail(400, 80, 200)),
    (10, Detail(50, 10, 100)),
)
_IN_DASHBOARD = Detail(2000, 300, 1000)
_CARDS_WITHOUT_SCRIPT = 10
_FILES_NAMED = 3
_BEFORE_NEAR_MISSES = (-0.5,)


class Shown(NamedTuple):
    session: Session
    result: SessionResult
    unit: Unit


class Card(NamedTuple):
    """A finding, or a session that has no incident."""

    id: str
    result: SessionResult
    log: str
    finding: Finding | None
    stops: dict[str, Finding]
    """The budget stops that the finding ran into, by the ids of their cards."""
    transcript: int | None
    """Which of the page's transcripts is this session's."""
    where: str = ""


def flagged_in(results: Results) -> list[SessionResult]:
    """The sessions that have an incident, worst first."""
    flagged = [each for each in results.by_session if any(finding.severity != "info" for finding in each.findings)]
    return sorted(flagged, key=lambda result: min(map(worst_first, result.findings)))


def render_ticket(results: Results, units: list[Unit]) -> str:
    """A page that needs no other file."""
    chosen = flagged_in(results) or sorted(results.by_session, key=lambda result: not result.findings)
    shown = [Shown(session, result, units[result.unit]) for session, result in revisit(chosen[:_SESSIONS_SHOWN], units)]
    if not shown:
        raise LoopscanError("There is no session to make a page of.")
    for most_cards, detail in _SIZES:
        page = _Page(shown, results).render(most_cards, detail, None)
        if len(page.encode()) <= _MOST_BYTES:
            break
    return page


def render_for_dashboard(shown: Shown, results: Results, plotly_url: str) -> str:
    """Every finding has its card, as the dashboard links to each."""
    return _Page([shown], results).render(None, _IN_DASHBOARD, plotly_url)


class _Page:
    def __init__(self, shown: list[Shown], results: Results) -> None:
        self._shown, self._results = shown, results
        self._redactor = Redactor(results.settings.redact)
        self._views = [SessionView(each.session, each.result, results.settings, self._redactor) for each in shown]

    def render(self, most_cards: int | None, detail: Detail, plotly_url: str | None) -> str:
        results, parts, everything = self._results, macros("incident.html"), self._cards()
        cards = everything[:most_cards]
        share = detail._replace(points=detail.points // len(self._views), quotes=detail.quotes // len(self._views))
        transcripts = [
            transcript_of(view, [card.finding for card in cards if card.finding and card.transcript == place], share)
            for place, view in enumerate(self._views)
        ]
        packed: list[Json] = [
            {"id": c.id, "finding": c.finding and c.finding.id, "transcript": c.transcript, "ticket": self._ticket(c)}
            for c in cards
        ]
        for number, card in list(enumerate(cards, 1))[_CARDS_WITHOUT_SCRIPT:]:  # markup compresses well
            packed[number - 1] |= {"card": parts.card(card, results, 2), "row": parts.index_row(card, number, results)}
        return render(
            "report.html",
            {"cards": packed, "transcripts": transcripts},
            plotly_url,
            cards=cards[:_CARDS_WITHOUT_SCRIPT],
            card_count=len(cards),
            left_out=len(everything) - len(cards),
            results=results,
            detectors=enabled(results.settings),
            thresholds=asdict(results.settings.thresholds),
            flagged=len(flagged_in(results)),
            conditions=conditions(results),
            inputs=self._inputs(),
            masked=self._redactor.masked,
        )

    def _cards(self) -> list[Card]:
        """Incidents worst first, then the sessions that have none, then near misses."""
        places = {id(each.result): place for place, each in enumerate(self._shown)}
        cards, uses = list[Card](), Counter[str]()
        for result, log in zip(self._results.by_session, log_names(self._results.sessions), strict=True):
            place = places.get(id(result))
            view = None if place is None else self._views[place]
            result = replace(result, findings=view.findings if view else list(map(_unnumbered, result.findings)))
            if view and all(finding.severity == "info" for finding in result.findings):
                cards.append(Card(f"session-{len(cards) + 1}", result, log, None, {}, place))
            uses.update(finding.id for finding in result.findings)
            # Two runs of one benchmark task may have the same ids.
            ids = {f.id: f.id if uses[f.id] == 1 else f"{f.id}-{uses[f.id]}" for f in result.findings}
            for finding, stops in phrases.stories(result):
                for each, met in (finding, stops), *((stop, []) for stop in stops):
                    where = (view.place(each) if view else phrases.steps(each)) or each.locator
                    cards.append(Card(ids[each.id], result, log, each, {ids[s.id]: s for s in met}, place, where))
        return sorted(cards, key=lambda card: worst_first(card.finding) if card.finding else _BEFORE_NEAR_MISSES)

    def _ticket(self, card: Card) -> str:
        results = self._results
        if card.finding is None:
            return as_markdown(replace(results, by_session=[card.result]), None)
        note = "" if results.complete else f"\n\n**{incomplete(results)}**"
        return f"{ticket(card.result.summary, card.finding, list(card.stops.values()))}{note}\n"

    def _inputs(self) -> list[tuple[str, str | None]]:
        files = {file.path: (each.unit, file) for each in self._shown for file in each.unit.files[:_FILES_NAMED]}
        return [(self._redactor.name(os.path.basename(path)), sha256_of(*source)) for path, source in files.items()]


def _unnumbered(finding: Finding) -> Finding:
    """The scan numbered each session's secrets apart, so on this page those numbers would mean other secrets."""
    evidence = re.sub(PLACEHOLDER, r"[\1]", json.encode(finding.evidence).decode())
    return replace(finding, evidence=json.decode(evidence, type=Evidence))

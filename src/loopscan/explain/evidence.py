"""Short redacted quotes from a session, each with its place."""

import os
from bisect import bisect_left
from collections import Counter
from typing import Any

import orjson

from loopscan.detect.effects import shell_command
from loopscan.detect.incident import Incident
from loopscan.detect.verdict import verdict_on
from loopscan.model.events import Call, Event, Origin, Run, Session, Turn
from loopscan.model.findings import Evidence, Quote
from loopscan.model.harness import Harness
from loopscan.model.payloads import obj, text_of
from loopscan.redact.redactor import Redactor

_VARIATIONS = 3
_COMPARED = 200


class Quoter:
    def __init__(self, redactor: Redactor, source: str, limit: int = 240) -> None:
        self._redactor, self._source, self._limit = redactor, source, limit

    def where(self, origin: Origin, at: int) -> str:
        place = f"{origin.unit} {at}"
        if origin.source == self._source:
            return place
        return self._redactor.name(os.path.basename(origin.source)) + ("" if at == 1 else f" {place}")

    def text(self, text: str) -> str:
        return self._redactor.quote(text.strip(), self._limit)

    def ends(self, text: str) -> str:
        """An error's cause often stands last, as in a traceback."""
        return self._redactor.quote_ends(text.strip(), self._limit)

    def arguments(self, call: Call) -> str:
        if not call.arguments:
            return "(arguments not recorded)"
        masked = self._masked(call)
        return self._cut((shell_command(masked) or "").strip() or _json(masked))

    def call(self, call: Call) -> Quote:
        return Quote(self.where(call.origin, call.at), f"{self._redactor.name(call.name)} {self.arguments(call)}")

    def result(self, call: Call) -> Quote | None:
        if not call.result_step:
            return None
        return Quote(self.where(call.origin, call.result_at), self.ends(text_of(call.result)) or "(empty)")

    def event(self, event: Event) -> Quote:
        if isinstance(event, Call):
            return self.call(event)
        text = (
            (event.error or event.text or text_of(event.thinking)) if isinstance(event, Turn) else text_of(event.text)
        )
        return Quote(self.where(event.origin, event.at), self.ends(text) or f"({getattr(event, 'kind', 'no text')})")

    def variations(self, calls: list[Call], most: int) -> list[Quote]:
        """The fields that differ, for the first few distinct calls."""
        distinct = list({(call.name, bytes(call.arguments)): call for call in reversed(calls[:_COMPARED])}.values())
        distinct = sorted(distinct, key=lambda call: call.step)[:most]
        if len(distinct) < 2:
            return []
        fields = [obj(call.decoded_arguments()) for call in distinct]
        if len({call.name for call in distinct}) > 1 or not all(fields) or shell_command(fields[0]):
            return [self.call(call) for call in distinct]
        differing = {key for own in fields for key in own if any(own[key] != other.get(key) for other in fields)}
        quotes = []
        for call, own in zip(distinct, fields, strict=True):
            # By position, as masking may change a key.
            shown = dict(pair for key, pair in zip(own, self._masked(call).items(), strict=False) if key in differing)
            quotes.append(Quote(self.where(call.origin, call.at), self._cut(_json(shown))))
        return quotes

    def _masked(self, call: Call) -> Any:
        """Arguments are masked whole, since what marks a secret may stand in another field."""
        return self._redactor.value(call.decoded_arguments(), self._limit)

    def _cut(self, text: str) -> str:
        return text if len(text) <= self._limit else text[: self._limit] + "…"


def _json(value: object) -> str:
    return orjson.dumps(value).decode()


def typical_of(incident: Incident, harness: Harness) -> Event:
    """The event to quote. Unless the detector names one, the first call with the commonest error."""
    incident.typical = incident.typical or _with_commonest_error(incident, harness)
    return incident.typical


def _with_commonest_error(incident: Incident, harness: Harness) -> Event:
    calls = incident.calls()[:_COMPARED]
    failed = [call for call in calls if call.status != "ok" and verdict_on(call, harness) == "failed"]
    if not failed:
        return next((call for call in calls if call.name == incident.tool), incident.events[0])
    errors = Counter(text_of(call.result) for call in failed)
    return max(failed, key=lambda call: errors[text_of(call.result)])


def evidence_for(incident: Incident, calls: list[Call], typical: Event, session: Session, quoter: Quoter) -> Evidence:
    runs = session.runs
    first = incident.events[0]
    evidence = Evidence(call=quoter.event(typical))
    if isinstance(typical, Call):
        evidence.result = quoter.result(typical)
    earlier = calls_before(runs[incident.run], first.step, 30)
    if useful := next((call for call in reversed(earlier) if verdict_on(call, session.harness) == "ok"), None):
        evidence.last_useful = quoter.call(useful)
    if incident.kind in ("no-progress", "cycle"):
        evidence.varied = quoter.variations(calls, _VARIATIONS)
    is_too_full = incident.kind == "context" and "output-reservation" not in incident.causes
    if is_too_full and (largest := _largest_result(incident, runs)):
        quote = quoter.call(largest)
        evidence.filled_context = Quote(quote.where, f"{len(text_of(largest.result)):,} characters from {quote.text}")
    return evidence


def calls_before(run: Run, step: int, most: int) -> list[Call]:
    end = bisect_left(run.calls, step, key=lambda call: call.step)
    return run.calls[max(0, end - most) : end]


def _largest_result(incident: Incident, runs: list[Run]) -> Call | None:
    """Among those since the last compaction before the first overflow."""
    start, end = incident.events[0].step, incident.events[-1].step
    recent = runs[max(0, incident.run - 50) : incident.runs.stop]
    since = max((m.step for run in recent for m in run.markers if m.kind == "compaction" and m.step < start), default=0)
    calls = [call for run in recent for call in run.calls if since < call.step < end and call.result]
    return max(calls, key=lambda call: len(call.result), default=None)

"""The shortest redacted transcript in which an incident can still be found. Each draft is checked by analysing it."""

from bisect import bisect_right
from collections.abc import Iterator

import msgspec

from loopscan.detect.incident import Case, Incident
from loopscan.detect.loops.engine import WINDOW
from loopscan.detect.registry import incidents_in
from loopscan.detect.triggers import trigger_of
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.errors import LoopscanError
from loopscan.explain.evidence import calls_before
from loopscan.ingest.files import File, Unit
from loopscan.ingest.formats import excerpt as lines
from loopscan.ingest.read import UnitReader
from loopscan.ingest.registry import formats, harness_of
from loopscan.model.events import Call, Marker, Run, Session, Status, Turn
from loopscan.model.payloads import Payload, text_of
from loopscan.model.settings import Settings
from loopscan.redact.redactor import Redactor

_SHORT_TEXT = 500
_WIDE = 3 * WINDOW
"""A call takes up to three steps: its turn, itself and its result."""
_DEPTHS = (_SHORT_TEXT, 0), (4000, 0), (50_000, 0), (4000, 12), (4000, _WIDE), (50_000, _WIDE)
"""How much of each text to keep, and how many steps around the incident: they decide what counts as news."""
_MOST_EVENTS = 2000
_LEFT_OUT = "(left out)"
_STATUSES: dict[Verdict, Status] = {"failed": "error", "blocked": "blocked", "not-run": "skipped"}


def make_excerpt(session: Session, incident: Incident, settings: Settings) -> bytes:
    sizes = sorted({min(len(incident.events), size) for size in (5, 8, 12, 20, 32, 64, 128, 512, _MOST_EVENTS)})
    for limit, margin in _DEPTHS:
        for size in sizes:
            draft = _Draft(session, incident, Redactor(settings.redact), limit)
            data = b"".join(map(_encoded, draft.written(size, margin)))
            if _shows(data, incident, settings):
                return data
    advice = " It needs words that --redact strict removes." if settings.redact == "strict" else ""
    raise LoopscanError(f"No short excerpt shows this incident.{advice} Attach the --html report instead.")


def _encoded(line: lines.Line) -> bytes:
    """The set of tools on offer is sorted, so that every run writes the same. Arguments keep their order."""
    return msgspec.json.encode(line, order=None if isinstance(line, lines.Tool) else "deterministic") + b"\n"


def _shows(data: bytes, incident: Incident, settings: Settings) -> bool:
    reader = UnitReader(Unit([File("excerpt", len(data), "")], [], True, data))
    wanted = incident.detector, incident.kind, incident.severity == "info"
    found = (each for session in reader.open().sessions() for each in incidents_in(Case(session, settings)))
    return any((each.detector, each.kind, each.severity == "info") == wanted for each in found)


def _other_harness(session: Session) -> str:
    if session.harness is harness_of(session.format):
        return ""
    return next((format.id for format in formats() if session.harness in (format.harness, harness_of(format.id))), "")


class _Draft:
    def __init__(self, session: Session, incident: Incident, redactor: Redactor, limit: int) -> None:
        self._session, self._incident, self._redactor, self._limit = session, incident, redactor, limit
        self._is_strict = redactor.level == "strict"
        self._members = {event.step for event in incident.events}

    def written(self, size: int, margin: int) -> Iterator[lines.Line]:
        session, incident, name = self._session, self._incident, self._redactor.name
        lead_up = calls_before(session.runs[incident.run], incident.events[0].step, 1)
        start, end = (lead_up[0] if lead_up else incident.events[0]).step, incident.events[size - 1].step
        start, end = start - margin, end + margin
        first = max(0, bisect_right(session.runs, start, key=lambda run: run.step) - 1)
        note = f"The first {size} of {len(incident.events):,} steps of an incident: {name(incident.summary)}."
        known = [incident.tool] if incident.kind == "unavailable" else incident.nearest
        tools = [name(tool) for tool in known if tool]
        details = note, name(session.version), tools, _other_harness(session)
        yield lines.Header(lines.VERSION, name(session.id), session.format, *details)
        for run in session.runs[first : incident.runs.stop]:
            if run.step <= end:
                trigger = trigger_of(run, session.harness)
                yield lines.User(self._text(run.prompt), run.time, trigger=trigger, sender=name(run.sender))
                yield from self._run(run, start, end)
        if "ends-on-result" in incident.causes:  # only a later prompt shows that the run was over
            later = session.runs[incident.runs.stop]
            yield lines.User(_LEFT_OUT, later.time, trigger=trigger_of(later, session.harness))

    def _run(self, run: Run, start: int, end: int) -> Iterator[lines.Line]:
        calls = [call for call in run.calls if start <= call.step <= end]
        if self._limit != _SHORT_TEXT:  # a loop inside a message may show only among all its calls
            messages = {call.turn.step for call in calls}
            calls = [call for call in run.calls if call.turn.step in messages]
        turns = {call.turn.step: call.turn for call in calls} | {t.step: t for t in run.turns if start <= t.step <= end}
        if run.turns and not run.turns[-1].calls:  # how it ended
            turns[run.turns[-1].step] = run.turns[-1]
        markers = [marker for marker in run.markers if start <= marker.step <= end]
        events: list[Turn | Call | Marker] = [*turns.values(), *calls, *markers]
        for event in sorted(events, key=lambda event: event.step):
            if isinstance(event, Marker):
                yield lines.Notice(event.kind, event.time, self._text(event.text), event.budget)
            else:
                yield self._turn(event) if isinstance(event, Turn) else self._call(event)
            if self._is_strict and self._incident.category == "budget" and event.step in self._members:
                yield lines.Notice("budget", event.time, "", self._incident.kind)  # type: ignore[arg-type]

    def _text(self, payload: Payload) -> str:
        return self._redactor.quote(text_of(payload), self._limit)

    def _turn(self, turn: Turn) -> lines.Assistant:
        name, text = self._redactor.name, self._text(turn.text)
        offer = turn.offer and turn.offer.renamed(name)
        is_leak = self._incident.category == "leaked-call" and turn.step in self._members
        if self._is_strict and is_leak:
            text = f"<function={name(self._incident.tool or 'unnamed')}>"
        is_needed = (is_leak and not text.strip()) or (self._incident.kind == "text" and turn.stop == "length")
        thinking = self._text(turn.thinking) if is_needed else _LEFT_OUT if turn.thinking else ""
        return lines.Assistant(
            turn.time, name(turn.model), text, thinking, turn.stop, self._text(turn.error), turn.usage, offer
        )

    def _call(self, call: Call) -> lines.Tool:
        name, arguments = self._redactor.name, self._redactor.value(call.decoded_arguments(), self._limit)
        line = lines.Tool(name(call.name), call.status, name(call.id.strip("\0")), arguments)
        line.exit_code, line.hosted, line.opaque = call.exit_code, call.hosted, call.opaque
        if call.result_step:
            line.result = self._redactor.quote_ends(text_of(call.result), self._limit)
            line.result_time = call.result_time
            if self._is_strict:
                self._restate(call, line)
        return line

    def _restate(self, call: Call, line: lines.Tool) -> None:
        """A harness's messages may not be recognised without their rarer words, so what they meant is written down."""
        harness = self._session.harness
        line.status = _STATUSES.get(verdict_on(call, harness), line.status)
        if self._incident.category == "unknown-tool" and harness.says("unknown-tool").opens(text_of(call.result)):
            line.result = f"Tool {line.name} not found"

"""One session as a person reads it. The page and `loopscan show` both draw this view.

A step is a tool call, counted from 1 in the session, as in a finding's `first_call` and in `replay`. Prompts, replies
and the harness's notes stand between the steps and have no number.
"""

from collections.abc import Hashable, Iterable, Iterator
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from loopscan.detect.effects import shell_command
from loopscan.detect.incident import Incident
from loopscan.detect.triggers import trigger_of
from loopscan.detect.verdict import Verdict, verdict_on
from loopscan.explain.costs import Meter
from loopscan.explain.evidence import Quoter
from loopscan.explain.findings import examine
from loopscan.model.costs import Cost
from loopscan.model.events import Call, Event, Marker, MarkerKind, Run, Session, Trigger, Turn
from loopscan.model.findings import Finding, worst_first
from loopscan.model.payloads import Payload, canonical, text_of
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.report.folding import Piece, difference, stretches
from loopscan.report.phrases import steps_between

Kind = Literal["prompt", "call", "reply", "note"]
State = Literal["ok", "failed", "blocked", "stopped", "no result", "not run"]

_PROMPTS: dict[Trigger, str] = {
    "person": "User",
    "schedule": "Scheduled prompt",
    "continuation": "Sent back to work",
    "agent": "Another agent",
}
_NOTES: dict[MarkerKind, tuple[str, State]] = {
    "nudge": ("Message in mid-run", "ok"),
    "compaction": ("Context compacted", "ok"),
    "delivery": ("Answer delivered", "ok"),
    "error": ("Error", "failed"),
    "abort": ("Aborted", "stopped"),
    "guard-stop": ("Stopped by a loop guard", "stopped"),
    "hook-stop": ("Stopped by a hook", "stopped"),
    "budget": ("Limit reached", "stopped"),
}
_CALL_STATES: dict[Verdict, State] = {
    "failed": "failed",
    "blocked": "blocked",
    "unknown": "no result",
    "not-run": "not run",
}
_REPLY_STATES: dict[str | None, State] = {"error": "failed", "length": "stopped", "aborted": "stopped"}
_REPLY_TITLES: dict[str | None, str] = {"length": "Reply, cut off", "aborted": "Reply, aborted"}


class Entry(Struct, gc=False):
    """A prompt, a call with its result, a reply, or a note of the harness. `SessionView.words` quotes it."""

    index: int
    kind: Kind
    step: int | None
    title: str
    """The tool's name, or who or what speaks."""
    state: State
    event: Run | Event
    turn: Turn | None
    """The model response that it opens. Each response belongs to one entry, so that costs add up."""
    finding: Finding | None
    """The worst finding that it is part of. A near miss is a finding of severity `info`."""


class Words(Struct, gc=False):
    """Redacted and shortened. Results and replies keep both ends."""

    where: str
    text: str
    """A call's arguments, or the whole of any other entry."""
    said: str = ""
    """What the model wrote beside a call."""
    result: str | None = None


class Variant(Struct, gc=False):
    """The entries of a row that are alike, letter for letter."""

    entries: list[Entry]
    like: Entry | None
    """The earlier entry of the row that `SessionView.changes` compares it with. None for the first of its sort."""


class Row(Struct, gc=False):
    """One entry, or a stretch of repeats."""

    entries: list[Entry]

    @property
    def steps(self) -> str:
        """Such as "step 4" or "steps 4-9". Empty if the row holds no call."""
        numbers = [entry.step for entry in self.entries if entry.step]
        return steps_between(numbers[0], numbers[-1]) if numbers else ""

    @property
    def findings(self) -> list[Finding]:
        return list({entry.finding.id: entry.finding for entry in self.entries if entry.finding}.values())

    def variants(self) -> list[Variant]:
        """In order of first appearance."""
        found: dict[Hashable, Variant] = {}
        same_request: dict[Hashable, Entry] = {}
        same_title: dict[str, Entry] = {}
        for entry in self.entries:
            request = _request(entry)
            key = request, entry.state, hash(text_of(entry.event.result)) if isinstance(entry.event, Call) else None
            if key not in found:
                found[key] = Variant([], same_request.get(request) or same_title.get(entry.title))
                same_request[request] = same_title[entry.title] = entry
            found[key].entries.append(entry)
        return list(found.values())


class SessionView:
    """Nothing is quoted until it is asked for, so a view of a long session is cheap."""

    def __init__(self, session: Session, result: SessionResult, settings: Settings, redactor: Redactor) -> None:
        self.session, self.summary, self._redactor = session, result.summary, redactor
        self._meter = Meter(session, settings, redactor)
        self.incidents: dict[str, Incident] = {}
        """By finding id. They hold the log's own text, unredacted."""
        self.findings = list(self._quoted_again(result.findings, settings))
        """The scan's findings, with their evidence quoted by this view's redactor."""
        self.entries = list(self._entries())
        keys = [(e.finding.id, e.state == "blocked") if e.finding else _request(e) for e in self.entries]
        self.rows = [Row(self.entries[stretch.start : stretch.stop]) for stretch in stretches(keys)]
        self._by_event = {entry.event.step: entry for entry in self.entries}
        self._by_event |= {entry.turn.step: entry for entry in self.entries if entry.turn}

    def entry_of(self, event: Event) -> Entry:
        return self._by_event[event.step]

    def entries_of(self, finding: Finding) -> list[Entry]:
        indexes = {self.entry_of(event).index for event in self.incidents[finding.id].events}
        return [self.entries[index] for index in sorted(indexes)]

    def place(self, finding: Finding) -> str:
        """In steps, also for a finding that holds no call. Empty if it comes before the first."""
        entries = self.entries_of(finding)
        before = self.session.calls_before(entries[0].event)
        return Row(entries).steps or (f"after step {before:,}" if before else "")

    def cost(self, entries: Iterable[Entry]) -> Cost:
        return self._meter.cost(entry.turn for entry in entries if entry.turn)

    def where(self, entry: Entry) -> str:
        return Quoter(self._redactor, self.session.source).where(entry.event.origin, entry.event.at)

    def words(self, entry: Entry, limit: int = 240) -> Words:
        """`limit` is about the most characters in each text."""
        quoter, event, where = Quoter(self._redactor, self.session.source, limit), entry.event, self.where(entry)
        if isinstance(event, Call):
            said = quoter.ends(entry.turn.text) if entry.turn and entry.turn.said else ""
            arguments, result = quoter.arguments(event), quoter.result(event)
            return Words(where, arguments, said, result.text if result else None)
        return Words(where, quoter.ends(text_of(_payload(event))))

    def changes(self, before: Entry, after: Entry, limit: int = 600) -> tuple[list[Piece], list[Piece]]:
        """How the texts differ, and how the results do, within the first and last characters that `limit` allows."""
        old, new = self.words(before, limit), self.words(after, limit)
        return difference(old.text, new.text), difference(old.result or "", new.result or "")

    def _quoted_again(self, findings: list[Finding], settings: Settings) -> Iterator[Finding]:
        examined = examine(self.session, settings, self._redactor) if findings else []
        by_id = {finding.id: (finding.evidence, incident) for finding, incident in examined}
        for finding in findings:
            if finding.id in by_id:  # a live log may have changed since the scan
                evidence, self.incidents[finding.id] = by_id[finding.id]
                yield replace(finding, evidence=replace(evidence, server_log=finding.evidence.server_log))

    def _entries(self) -> Iterator[Entry]:
        session = self.session
        owners = {
            event.step: finding
            for finding in sorted(self.findings, key=worst_first, reverse=True)
            for event in self.incidents[finding.id].events
        }
        unopened = {call.turn.step for call in session.calls}
        events: list[Run | Event] = [*session.calls, *session.markers, *(run for run in session.runs if run.prompt)]
        events += [turn for turn in session.turns if turn.step not in unopened]
        step = 0
        for index, event in enumerate(sorted(events, key=lambda each: each.step)):
            finding = owners.get(event.step)
            if isinstance(event, Call):
                step += 1
                turn = event.turn if event.turn.step in unopened else None
                unopened.discard(event.turn.step)
                state = _CALL_STATES.get(verdict_on(event, session.harness), "ok")
                name = self._redactor.name(event.name)[:80] or "(no name)"
                yield Entry(index, "call", step, name, state, event, turn, finding or owners.get(event.turn.step))
            elif isinstance(event, Turn):
                state = "failed" if event.error else _REPLY_STATES.get(event.stop, "ok")
                title = "Request failed" if state == "failed" else _REPLY_TITLES.get(event.stop, "Reply")
                yield Entry(index, "reply", None, title, state, event, event, finding)
            elif isinstance(event, Marker):
                yield Entry(index, "note", None, *_NOTES[event.kind], event, None, finding)
            else:
                yield Entry(
                    index, "prompt", None, _PROMPTS[trigger_of(event, session.harness)], "ok", event, None, None
                )


def _payload(event: Run | Turn | Marker) -> Payload:
    if isinstance(event, Turn):
        return event.error or event.text or event.thinking
    return event.prompt if isinstance(event, Run) else event.text


def _request(entry: Entry) -> Hashable:
    """A command stands for its call, as the caption beside it is not quoted."""
    event = entry.event
    if isinstance(event, Call):
        arguments = event.decoded_arguments()
        return entry.title, hash(shell_command(arguments) or canonical(arguments))
    return entry.kind, entry.title, hash(text_of(_payload(event)))

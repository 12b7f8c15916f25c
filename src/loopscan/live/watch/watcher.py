"""Examines sessions as they grow, with the detectors of a scan, and gives each incident once."""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice

from loopscan.analytics.selection import dismiss
from loopscan.detect.incident import Case, Incident
from loopscan.detect.registry import incidents_in, is_shown
from loopscan.explain.findings import explained
from loopscan.explain.summary import summarise
from loopscan.ingest.read import describe
from loopscan.model.events import Call, Event, Session
from loopscan.model.findings import SEVERITY_RANK, Finding
from loopscan.model.history import beginnings, since
from loopscan.model.payloads import epoch
from loopscan.model.problems import FileCounts, Problem
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult, SessionSummary
from loopscan.redact.redactor import Redactor

LIVE_SECONDS = 600
"""A session that was written this recently counts as live."""
_RECENT_TURNS = 150
_OPEN_TURNS = 10
"""An incident with no event in so many turns is over."""
_WHOLE_SHARE = 0.02
"""Of the time, at most this much goes into examining a long session whole when its end shows nothing new."""
_HOLD_SECONDS = {"silent-exit": 1, "rate-limit": 30, "timeout": 30, "server": 30}
"""These say that a run is over, which only silence confirms: the rest of a reply or a retry may yet come."""
_THINKING_SECONDS = 30
_TEXT_CALL_SECONDS = 120
"""An agent that offers no tools may run the calls in the text itself, which only its next request shows."""


@dataclass
class Watched:
    summary: SessionSummary
    grew_at: float = 0.0
    incidents: int = 0
    turns: int = 0
    """How many had been seen at the last look."""
    told: set[int] = field(default_factory=set)
    """The events of the incidents that need no more telling. An incident may grow either way, or change its name."""
    names: list[str | int] = field(default_factory=list)
    session: Session | None = None
    """Kept only until its next look, which is at `due_at`."""
    due_at: float = math.inf
    whole_at: float = 0.0


class Watcher:
    def __init__(self, settings: Settings, severity: str) -> None:
        self._settings, self._least = settings, SEVERITY_RANK[severity]
        self._redactor = Redactor(settings.redact)
        self._began = time.time() - time.process_time()  # what is written while the command starts up is news
        self._told_by_name: dict[str | int, set[int]] = {}
        self._waiting: dict[tuple[str, str], Watched] = {}
        self._failed: set[str] = set()
        self.problems: list[Problem] = []
        self.sessions: dict[tuple[str, str], Watched] = {}

    def see(self, session: Session, is_backlog: bool) -> Results | None:
        """A session is new or has grown. Of a backlog, only what is still going on is told."""
        with self._noting_faults(session):
            return self._see(session, is_backlog)
        return None

    def _see(self, session: Session, is_backlog: bool) -> Results | None:
        key, now = (session.source, session.id), time.time()
        if (watched := self.sessions.get(key)) is None:
            told = {mark for name in _names(session) for mark in self._told_by_name.get(name, ())}
            watched = self.sessions[key] = Watched(summarise(session, self._settings, self._redactor), told=told)
        watched.session, watched.grew_at = session, now
        if is_backlog and session.runs and session.runs[0].origin.unit != "line":  # a store holds old sessions too
            watched.grew_at = min(now, watched.summary.end or 0.0)
        self._waiting[key] = watched
        if now < watched.whole_at and not self._may_have_news(watched, session):
            watched.due_at, watched.turns = watched.whole_at, len(session.turns)
            return None
        return self._examine(watched, session, is_backlog)

    def due(self, is_last: bool = False) -> Iterator[Results]:
        """What had to wait. With `is_last`, no more will be written."""
        now = time.time()
        for key, watched in list(self._waiting.items()):
            if watched.session and (is_last or now >= watched.due_at):
                found, watched.due_at = None, math.inf
                with self._noting_faults(watched.session):
                    found = self._examine(watched, watched.session, False, is_last)
                yield from filter(None, [found])
            if watched.due_at == math.inf and now - watched.grew_at > LIVE_SECONDS:
                watched.session = None
                del self._waiting[key]

    def live(self) -> list[Watched]:
        """The latest first."""
        recent = (each for each in self._waiting.values() if time.time() - each.grew_at <= LIVE_SECONDS)
        return sorted(recent, key=lambda each: -each.grew_at)

    @contextmanager
    def _noting_faults(self, session: Session) -> Iterator[None]:
        """One session's fault must not end the watch on the others."""
        try:
            yield
        except Exception as error:
            if session.source not in self._failed:
                self._failed.add(session.source)
                self.problems.append(Problem(session.source, None, describe(error)))

    def _may_have_news(self, watched: Watched, session: Session) -> bool:
        if not _RECENT_TURNS < watched.turns <= len(session.turns):
            return True
        case = self._case(since(session, session.turns[watched.turns - _RECENT_TURNS].step), is_last=False)
        return any(watched.told.isdisjoint(_marks(each.events)) for each in self._alarms(incidents_in(case)))

    def _examine(self, watched: Watched, session: Session, is_backlog: bool, is_last: bool = False) -> Results | None:
        began, case = time.process_time(), self._case(session, is_last)
        incidents = incidents_in(case)
        alarms, now = self._alarms(incidents), time.time()
        if len(session.turns) < watched.turns:  # it was cut short, and what is written next is news
            watched.told &= {mark for each in incidents for mark in _marks(each.events)}
        watched.summary, watched.turns = summarise(session, self._settings, self._redactor), len(session.turns)
        watched.due_at, watched.incidents, watched.names = math.inf, len(alarms), _names(session)
        watched.whole_at = now + (time.process_time() - began) / _WHOLE_SHARE
        untold = set()
        for incident in alarms:
            marks = _marks(incident.events)
            if not watched.told.isdisjoint(marks) or (is_backlog and not self._is_going_on(incident, case)):
                self._note_told(watched, marks)
            elif not is_last and now < (sure_at := watched.grew_at + _hold(incident, session)):
                watched.due_at = min(watched.due_at, sure_at)
            else:
                untold.add(id(incident))
        if not untold:
            return None
        findings = []
        for finding, incident in explained(incidents, case, self._redactor):
            if id(incident) in untold and SEVERITY_RANK[finding.severity] >= self._least:
                self._note_told(watched, _marks(incident.events))
                if finding.outcome == "unfinished" and not is_last:
                    finding.outcome = "ongoing"
                findings.append(finding)
        return self._results(watched, findings)

    def _note_told(self, watched: Watched, marks: set[int]) -> None:
        watched.told |= marks
        for name in watched.names:
            self._told_by_name.setdefault(name, set()).update(marks)

    def _case(self, session: Session, is_last: bool) -> Case:
        """A call that still waits for its result is left out, as that result may be the first one to differ."""
        case = Case(session, self._settings)
        for call in () if is_last else reversed(session.calls):
            if call.turn is not session.turns[-1]:
                break
            if call.status == "unanswered":
                case.claimed.add(call.step)
        return case

    def _alarms(self, incidents: list[Incident]) -> list[Incident]:
        return [each for each in incidents if each.severity != "info" and is_shown(each, self._settings)]

    def _is_going_on(self, incident: Incident, case: Case) -> bool:
        session, last = case.session, incident.events[-1]
        moment = epoch(last.time) or 0.0
        if moment >= self._began:
            return True
        is_in_last_run = incident.runs[-1] == len(session.runs) - 1 and not case.ending(incident.runs[-1]).answered_at
        is_live = last.origin.unit == "line" or moment >= self._began - LIVE_SECONDS
        return is_in_last_run and is_live and sum(turn.step > last.step for turn in session.turns) < _OPEN_TURNS

    def _results(self, watched: Watched, findings: list[Finding]) -> Results | None:
        result = SessionResult(watched.summary, findings)
        results = Results(by_session=[result], problems=[], files=FileCounts(), settings=self._settings)
        dismiss(results, self._settings.dismiss)
        return results if results.findings else None


def _hold(incident: Incident, session: Session) -> float:
    if incident.runs[-1] < len(session.runs) - 1:
        return 0
    if incident.kind == "leaked-call" and (offer := session.turns[-1].offer) is not None and not offer.names:
        return _TEXT_CALL_SECONDS
    is_thinking = incident.kind == "silent-exit" and session.turns[-1].thinking
    return _THINKING_SECONDS if is_thinking else _HOLD_SECONDS.get(incident.kind, 0)


def _names(session: Session) -> list[str | int]:
    """What it has in common with its rotated log, its copies and its forks, which are no news."""
    return [session.id, *(digest for _, digest in islice(beginnings(session), 1))]


def _marks(events: Iterable[Event]) -> set[int]:
    """By time where there is one, as steps move when the top of a log is dropped."""
    return {hash((each.time or each.step, each.id if isinstance(each, Call) else type(each))) for each in events}

"""What each guard would have done to a session: when it fires, what that saves, and what it would cut short."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import starmap

from msgspec import Struct
from msgspec.structs import replace

from loopscan.detect.incident import Case, Incident
from loopscan.detect.registry import incidents_in
from loopscan.explain.costs import Meter
from loopscan.model.costs import Waste
from loopscan.model.events import Call, Session
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.replay import openclaw, own_guard, releases
from loopscan.replay.records import Record, records_of
from loopscan.replay.releases import GuardSettings, Release, release_of
from loopscan.replay.verdicts import Verdict, by_loop, loops_among, runs_of, stop_of

TURN_CAPS = 10, 25, 50, 100, 200
CALL_CAPS = 10, 25, 50, 100, 200
CRITICAL_THRESHOLDS = 3, 5, 10, 20


@dataclass(frozen=True)
class Guards:
    """Which guards to replay."""

    release: Release | None = None
    """By default the one in each log, or else the newest."""
    openclaw: dict[str, GuardSettings] = field(default_factory=lambda: {"": GuardSettings()})
    max_turns: int = 10
    max_tool_calls: int = 25

    def settings_for(self, session: Session) -> GuardSettings:
        return self.openclaw.get(session.agent.lower(), self.openclaw[""])


class Replay(Struct, kw_only=True):
    """Positions count the session's calls from 1."""

    session: str
    source: str
    guard: str
    limit: int | None = None
    release: str | None = None
    release_assumed: bool = False
    warned_at: int | None = None
    blocked_at: int | None = None
    ended_at: int | None = None
    rule: str | None = None
    why_not: str | None = None
    setup: str | None = None
    loops: int
    loops_stopped: int
    healthy_runs_cut: int
    saved: Waste


def threshold_settings(critical: int) -> GuardSettings:
    """The defaults' proportions, scaled down."""
    return GuardSettings(warning=max(2, critical // 2), critical=critical, breaker=critical + max(2, critical // 2))


def replay_session(
    session: Session, result: SessionResult, _: object, guards: Guards, settings: Settings, tune: bool
) -> tuple[list[Replay], list[Replay]]:
    """The replays that were asked for, and those of the settings to choose among."""
    incidents = incidents_in(Case(session, settings))
    trial = _Trial(session, result, incidents, settings)
    asked = [trial.cap("max-turns", guards.max_turns), trial.cap("max-tool-calls", guards.max_tool_calls)]
    asked.append(trial.own_guard())
    choices = []
    if session.format == "openclaw":
        release = guards.release or release_of(session)
        records = records_of(session, release.version)
        asked.insert(0, trial.openclaw(records, guards.settings_for(session), release))
        thresholds = CRITICAL_THRESHOLDS if release.version < releases.FIXED_THRESHOLDS else CRITICAL_THRESHOLDS[-1:]
        choices = [trial.openclaw(records, threshold_settings(each), release) for each in thresholds if tune]
    if tune:
        choices.append(asked[-1])
        choices += [trial.cap("max-turns", cap) for cap in TURN_CAPS]
        choices += [trial.cap("max-tool-calls", cap) for cap in CALL_CAPS]
    return asked, choices


class _Trial:
    def __init__(self, session: Session, result: SessionResult, incidents: list[Incident], settings: Settings) -> None:
        self._session, self._summary, self._settings = session, result.summary, settings
        self._meter = Meter(session, settings, Redactor(settings.redact))
        self._loops = loops_among(incidents)

    def cap(self, guard: str, limit: int) -> Replay:
        """A cap ends the run, wherever it falls."""
        cuts, before, first = {}, 0, None
        for index, run in enumerate(self._session.runs):
            events = run.turns if guard == "max-turns" else run.calls
            if len(events) > limit:
                cuts[index] = events[limit].step
                # If only the answer was over the cap, no call was refused.
                first = first or next((before + n for n, c in enumerate(run.calls, 1) if c.step >= cuts[index]), None)
            before += len(run.calls)
        stops = [cuts.get(loop.runs[-1]) for loop in self._loops]
        return replace(self._scored(guard, stops, cuts.keys()), limit=limit, blocked_at=first)

    def openclaw(self, records: list[Record], settings: GuardSettings, release: Release) -> Replay:
        replay = self._judged("openclaw", openclaw.verdicts(self._session, records, settings, release.version))
        replay.limit = settings.as_honoured_by(release.version).critical
        replay.release, replay.release_assumed = str(release), release.assumed
        if self._loops and not replay.blocked_at:
            longest = {call.step for call in max((loop.calls() for loop in self._loops), key=len)}
            loop = [record for record in records if record.step in longest]
            replay.why_not = openclaw.why_not_blocked(loop, settings, release.version)
        return replay

    def own_guard(self) -> Replay:
        replay = self._judged("loopscan", list(own_guard.verdicts(self._session, self._settings)))
        replay.setup = own_guard.setup_for(self._session.format)
        if self._loops and not replay.blocked_at:
            replay.why_not = "it needs more evidence within one run than a report does, and spares paced retries"
        return replay

    def _judged(self, guard: str, verdicts: list[Verdict]) -> Replay:
        stops = [stop and stop.first_cut for stop in starmap(stop_of, by_loop(self._loops, verdicts))]
        replay = self._scored(guard, stops, {verdict.run for verdict in verdicts if verdict.blocks})
        warning = next((verdict for verdict in verdicts if not verdict.blocks), None)
        block = next((verdict for verdict in verdicts if verdict.blocks), None)
        replay.warned_at = warning.position if warning else None
        replay.blocked_at = block.position if block else None
        replay.ended_at = next((verdict.position for verdict in verdicts if verdict.action == "end"), None)
        replay.rule = block.rule if block else warning.rule if warning else None
        replay.why_not = None if block or self._loops else "the session has no tool loop"
        return replay

    def _scored(self, guard: str, stops: list[int | None], cut_runs: Iterable[int]) -> Replay:
        """`stops` has, for each loop, the step from which it would not have gone on."""
        spared: list[list[Call]] = [
            [call for call in loop.calls()[1:] if call.step >= stop]
            for loop, stop in zip(self._loops, stops, strict=True)
            if stop is not None
        ]
        saved = Waste(sum(map(len, spared)))
        # The turn that asked for the refused call is paid for either way.
        turns = {
            c.turn.step: c.turn
            for calls in spared
            for c in calls
            if c.turn is not calls[0].turn or guard == "max-turns"
        }
        saved.add_up(self._meter.cost(turns.values()).subtotals)
        return Replay(
            session=self._summary.id,
            source=self._summary.source,
            guard=guard,
            loops=len(self._loops),
            loops_stopped=sum(map(bool, spared)),
            healthy_runs_cut=len(set(cut_runs) - runs_of(self._loops)),
            saved=saved,
        )

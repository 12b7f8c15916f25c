"""What each guard would have done to each incident, so that a report recommends only a guard that helps."""

from msgspec import Struct

from loopscan.detect.incident import Incident
from loopscan.model.events import Session
from loopscan.model.findings import GuardReplay
from loopscan.model.settings import Settings
from loopscan.replay import openclaw, releases
from loopscan.replay.records import records_of
from loopscan.replay.releases import GuardSettings, release_of
from loopscan.replay.verdicts import Verdict, loops_among, runs_of, stop_of


class LoopReplay(Struct):
    """One loop under one guard. Positions count the loop's own calls from 1."""

    name: str
    warned_at: int | None
    blocked_at: int | None
    act: str

    def sentence(self) -> str:
        warning = f"warned at call {self.warned_at} and " if self.warned_at else ""
        return f"Switched on, {self.name} would have {warning}{self.act} (an estimate)."


def replay_guards(session: Session, incidents: list[Incident], settings: Settings) -> list[list[GuardReplay]]:
    """One list an incident, empty where no guard has a say."""
    return [
        [GuardReplay("harness", replay.blocked_at is not None, replay.sentence())] if replay else []
        for replay in replay_loops(session, incidents)
    ]


def replay_loops(session: Session, incidents: list[Incident]) -> list[LoopReplay | None]:
    """For each incident, what the harness's guard would have done with its defaults. None where it has no say."""
    loops = loops_among(incidents) if session.format == "openclaw" else []
    if not loops:
        return [None] * len(incidents)
    version, settings = (release := release_of(session)).version, GuardSettings()
    records = records_of(session, version, runs_of(loops) if version >= releases.PER_RUN_HISTORY else None)
    verdicts, record_at = openclaw.verdicts(session, records, settings, version), {r.step: r for r in records}
    replays = {}
    for loop in loops:
        seen = [record_at[call.step] for call in loop.calls() if call.step in record_at]
        why_not = openclaw.why_not_blocked(seen, settings, version)
        replays[id(loop)] = _on_loop(f"OpenClaw {release}'s guard", loop, verdicts, why_not)
    return [replays.get(id(incident)) for incident in incidents]


def _on_loop(name: str, loop: Incident, verdicts: list[Verdict], why_not: str) -> LoopReplay:
    place_of = {call.step: place for place, call in enumerate(loop.calls(), 1)}
    stop = stop_of(loop, verdicts)
    warnings = (each for each in verdicts if not each.blocks and (stop is None or each.step < stop.step))
    warned = next((place_of[each.step] for each in warnings if each.step in place_of), None)
    if stop is None:
        return LoopReplay(name, warned, None, f"let it run: {why_not}")
    blocked = next(place for step, place in place_of.items() if step >= stop.step)
    if stop.step not in place_of:
        act = "ended the run over another loop" + (f", before call {blocked} of this one" if blocked > 1 else "")
    elif stop.message_step not in (None, stop.step):
        act = f"refused the whole message that holds call {blocked} of this loop"
    elif blocked == 1:
        act = "blocked this loop from its start, as it repeats earlier calls"
    else:
        act = f"blocked call {blocked} of this loop"
    return LoopReplay(name, warned, blocked, act)

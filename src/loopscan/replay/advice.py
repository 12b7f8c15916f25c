"""What each guard would have done to each incident, so that a report recommends only a guard that helps."""

from collections.abc import Iterator
from typing import Literal

from loopscan.detect.incident import Incident
from loopscan.model.events import Session
from loopscan.model.findings import GuardReplay
from loopscan.model.settings import Settings
from loopscan.replay import openclaw, own_guard, releases
from loopscan.replay.records import records_of
from loopscan.replay.releases import GuardSettings, release_of
from loopscan.replay.verdicts import Verdict, by_loop, loops_among, runs_of, stop_of


def replay_guards(session: Session, incidents: list[Incident], settings: Settings) -> list[list[GuardReplay]]:
    """One list an incident, empty where no guard has a say."""
    found: dict[int, list[GuardReplay]] = {}
    if loops := loops_among(incidents):
        theirs = _of_openclaw(session, loops) if session.format == "openclaw" else ()
        for loop, replay in *theirs, *_of_own_guard(session, loops, settings):
            found.setdefault(id(loop), []).append(replay)
    return [found.get(id(incident), []) for incident in incidents]


def _of_openclaw(session: Session, loops: list[Incident]) -> Iterator[tuple[Incident, GuardReplay]]:
    version, settings = (release := release_of(session)).version, GuardSettings()
    records = records_of(session, version, runs_of(loops) if version >= releases.PER_RUN_HISTORY else None)
    record_at = {record.step: record for record in records}
    for loop, verdicts in by_loop(loops, openclaw.verdicts(session, records, settings, version)):
        replay = _on_loop("harness", f"OpenClaw {release}'s guard", session, loop, verdicts)
        if replay.blocked_at is None:
            seen = [record_at[call.step] for call in loop.calls() if call.step in record_at]
            why_not = openclaw.why_not_blocked(seen, settings, version)
            replay.sentence = _sentence(f"OpenClaw {release}'s guard", replay.warned_at, f"let it run: {why_not}")
        yield loop, replay


def _of_own_guard(
    session: Session, loops: list[Incident], settings: Settings
) -> Iterator[tuple[Incident, GuardReplay]]:
    """It is mentioned only where it would have done something."""
    for loop, own in by_loop(loops, own_guard.verdicts(session, settings, runs_of(loops))):
        replay = _on_loop("loopscan", "loopscan's guard", session, loop, own)
        if replay.warned_at or replay.blocked_at:
            replay.setup = f"Stop such a loop while it runs: {own_guard.setup_for(session.format)}"
            yield loop, replay


def _on_loop(
    guard: Literal["harness", "loopscan"], name: str, session: Session, loop: Incident, verdicts: list[Verdict]
) -> GuardReplay:
    calls, stop = loop.calls(), stop_of(loop, verdicts)
    steps = {call.step for call in calls}
    warnings = (each for each in verdicts if not each.blocks and (stop is None or each.step < stop.step))
    warned = next((each.position for each in warnings if each.step in steps), None)
    if stop is None:
        return GuardReplay(guard, False, _sentence(name, warned, "let it run"), warned_at=warned)
    first_cut = next(call for call in calls if call.step >= stop.step)
    blocked = session.calls_before(first_cut) + 1
    if stop.step not in steps:
        act = f"ended the run over another loop, before step {blocked}"
    elif stop.first_cut > stop.step:
        act = f"ended the run after step {blocked}"
    elif stop.first_cut < stop.step:
        act = f"refused the whole message that holds step {blocked}"
    elif first_cut is calls[0]:
        act = "blocked this loop from its start, as it repeats earlier calls"
    else:
        act = f"blocked step {blocked}"
    return GuardReplay(guard, True, _sentence(name, warned, act), warned_at=warned, blocked_at=blocked)


def _sentence(name: str, warned_at: int | None, act: str) -> str:
    warning = f"warned at step {warned_at} and " if warned_at else ""
    return f"Switched on, {name} would have {warning}{act} (an estimate)."

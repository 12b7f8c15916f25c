"""The facts about a session that a report needs, whether or not anything went wrong in it."""

from functools import lru_cache
from itertools import groupby

from loopscan.detect.costs import add_up
from loopscan.events import Origin, Session, Turn
from loopscan.findings import RunGroup, SessionSummary
from loopscan.payloads import Stamp, epoch, iso, storable
from loopscan.redact import Redactor


def summarise(session: Session, redactor: Redactor) -> SessionSummary:
    turns = session.turns
    worked = [run.turns for run in session.runs if run.turns]
    firsts = [own[0] for own in worked]
    # A UTC time stands for its day by its first characters, which are checked only once for each day.
    keys = [(t.model, t.time[:10] if isinstance(t.time, str) and t.time[-1:] == "Z" else t.time) for t in firsts]
    runs: dict[tuple[str, str], int] = {}
    for (model, time), own in groupby(keys):
        runs[model, _day(time)] = runs.get((model, _day(time)), 0) + len(list(own))
    models = [model for model in dict.fromkeys([turn.model for turn in turns]) if model]
    began = (epoch(session.runs[0].time) or (epoch(turns[0].time) if turns else None)) if session.runs else None
    ended = epoch(turns[-1].time) if turns else began
    name = redactor.name
    summary = SessionSummary(
        id=name(session.id),
        source=storable(session.source),
        format=session.format,
        models=[name(model) for model in models],
        calls=len(session.calls),
        turns=len(turns),
        runs=len(worked),
        run_groups=[RunGroup(name(model), day, count) for (model, day), count in runs.items()],
        start=began,
        end=ended,
        provider=name(session.provider) if session.provider else None,
        version=name(session.version) if session.version else None,
        agent=name(session.agent) if session.agent else None,
        channel=name(session.channel) if session.channel else None,
        failed_runs=[own[-1].stop for own in worked].count("error"),
        gaps=session.gaps + _gaps(session, turns),
        seconds=round(ended - began, 3) if began and ended and ended >= began else None,
    )
    if session.total is not None:
        turns = [Turn(Origin(""), 0, model=models[0] if models else "", usage=session.total)]
    add_up(summary, turns, redactor)
    return summary


@lru_cache(maxsize=4096)
def _day(time: Stamp) -> str:
    return (iso(epoch(time)) or "")[:10]


def _gaps(session: Session, turns: list[Turn]) -> list[str]:
    gaps = []
    if calls := session.calls:
        if not calls[0].result_step and not any(call.result_step for call in calls):
            gaps.append("no tool results are recorded, so a loop takes more repeats to show")
        if not calls[0].arguments and not any(call.arguments for call in calls):
            gaps.append("no arguments are recorded, so repeats cannot be compared")
        if not (turns[-1].offer and turns[-1].offer.complete):
            gaps.append("no full tool list is recorded, so a bad tool name shows only if the harness complained")
    if turns and turns[-1].time is None:
        gaps.append("no times are recorded, so waiting and storms cannot be timed")
    return gaps

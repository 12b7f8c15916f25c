"""The facts about a session that a report needs, whether or not anything went wrong in it."""

from collections import Counter
from functools import lru_cache
from operator import attrgetter

from loopscan.detect.costs import add_up
from loopscan.events import Origin, Session, Turn
from loopscan.findings import RunGroup, SessionSummary
from loopscan.payloads import epoch, iso, storable
from loopscan.redact import Redactor

_DAY = 86400
_MODEL = attrgetter("model")


def summarise(session: Session, redactor: Redactor) -> SessionSummary:
    turns = session.turns
    worked = [run.turns for run in session.runs if run.turns]
    began = (epoch(session.runs[0].time) or (epoch(turns[0].time) if turns else None)) if session.runs else None
    ended = epoch(turns[-1].time) if turns else began
    name = redactor.name
    models = [name(model) for model in dict.fromkeys(map(_MODEL, turns))]
    if began and ended and began // _DAY == ended // _DAY and len(models) == 1:
        run_groups = [RunGroup(models[0], _date(began // _DAY), len(worked))]
    else:
        runs = Counter([(own[0].model, (epoch(own[0].time) or 0) // _DAY) for own in worked])
        run_groups = [RunGroup(name(model), _date(day), count) for (model, day), count in runs.items()]
    summary = SessionSummary(
        id=name(session.id),
        source=storable(session.source),
        format=session.format,
        models=list(filter(None, models)),
        calls=len(session.calls),
        turns=len(turns),
        runs=len(worked),
        run_groups=run_groups,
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
        turns = [Turn(Origin(""), 0, model=next(filter(None, models), ""), usage=session.total)]
    add_up(summary, turns, redactor)
    return summary


@lru_cache(maxsize=4096)
def _date(day: float) -> str:
    return (iso(day * _DAY) or "")[:10] if day else ""


def _gaps(session: Session, turns: list[Turn]) -> list[str]:
    gaps = []
    if calls := session.calls:
        if not any(call.result_step for call in calls):
            gaps.append("no tool results are recorded, so a loop takes more repeats to show")
        if not any(call.arguments for call in calls):
            gaps.append("no arguments are recorded, so repeats cannot be compared")
        if not (turns[-1].offer and turns[-1].offer.complete):
            gaps.append("no full tool list is recorded, so a bad tool name shows only if the harness complained")
    if turns and turns[-1].time is None:
        gaps.append("no times are recorded, so waiting and storms cannot be timed")
    return gaps

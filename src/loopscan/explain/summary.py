"""The facts about a session that a report needs, whether or not anything went wrong in it."""

from functools import lru_cache
from operator import attrgetter

from loopscan.explain.costs import add_up
from loopscan.model.events import Origin, Session, Turn
from loopscan.model.payloads import Stamp, epoch, iso, storable
from loopscan.model.settings import Settings
from loopscan.model.summaries import RunGroup, SessionSummary
from loopscan.redact.redactor import Redactor

_DAY = 86400
_MODEL, _RESULT_STEP, _ARGUMENTS = map(attrgetter, ("model", "result_step", "arguments"))


def summarise(session: Session, settings: Settings, redactor: Redactor) -> SessionSummary:
    turns, runs, name = session.turns, session.runs, redactor.name
    began = (epoch(runs[0].time) or (epoch(turns[0].time) if turns else None)) if runs else None
    ended = epoch(turns[-1].time) if turns else began
    models = dict.fromkeys(map(_MODEL, turns), "")
    for model in models:
        models[model] = name(model)
    day = _date(began // _DAY) if began and ended and began // _DAY == ended // _DAY else None
    groups: dict[tuple[str, str], RunGroup] = {}
    worked = failed = 0
    for run in runs:
        if own := run.turns:
            key = models[own[0].model], day or _day_of(own[0].time)
            group = groups.get(key) or groups.setdefault(key, RunGroup(*key, 0))
            group.runs += 1
            worked += 1
            if own[-1].stop == "error":
                failed += 1
    summary = SessionSummary(
        id=name(session.id),
        source=storable(session.source),
        format=session.format,
        label=session.label,
        models=list(filter(None, models.values())),
        calls=len(session.calls),
        turns=len(turns),
        runs=worked,
        run_groups=list(groups.values()),
        start=began,
        end=ended,
        provider=name(session.provider) if session.provider else None,
        version=name(session.version) if session.version else None,
        agent=name(session.agent) if session.agent else None,
        channel=name(session.channel) if session.channel else None,
        failed_runs=failed,
        gaps=_gaps(session),
        seconds=round((ended - began) * 1000) / 1000 if began and ended and ended >= began else None,
    )
    if session.total is not None:
        turns = [Turn(Origin(""), 0, model=next(filter(None, models), ""), usage=session.total)]
    add_up(summary, turns, settings, redactor)
    return summary


def _day_of(time: Stamp) -> str:
    """Most times are in UTC already, and many runs share a day."""
    return _day_at(time[:10] if isinstance(time, str) and time[10:11] == "T" and time[-1] == "Z" else time)


@lru_cache(maxsize=4096)
def _day_at(time: Stamp) -> str:
    return _date((epoch(time) or 0) // _DAY)


@lru_cache(maxsize=4096)
def _date(day: float) -> str:
    return (iso(day * _DAY) or "")[:10] if day else ""


def _gaps(session: Session) -> list[str]:
    gaps, turns = session.gaps.copy(), session.turns
    if calls := session.calls:
        if not any(map(_RESULT_STEP, calls)):
            gaps.append("no tool results are recorded, so a loop takes more repeats to show")
        if not any(map(_ARGUMENTS, calls)):
            gaps.append("no arguments are recorded, so repeats cannot be compared")
        if not (turns[-1].offer and turns[-1].offer.complete):
            gaps.append("no full tool list is recorded, so a bad tool name shows only if the harness complained")
    if turns and turns[-1].time is None:
        gaps.append("no times are recorded, so waiting and storms cannot be timed")
    return gaps

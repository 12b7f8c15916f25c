"""The facts about a session that a report needs, whether or not anything went wrong in it."""

from operator import attrgetter

from loopscan.explain.costs import Meter
from loopscan.explain.runs import ends_of_runs, run_numbers
from loopscan.model.events import Session, Trigger
from loopscan.model.payloads import epoch, storable
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionSummary
from loopscan.redact.redactor import Redactor

_RESULT_STEP, _ARGUMENTS = map(attrgetter, ("result_step", "arguments"))


def summarise(
    session: Session, settings: Settings, redactor: Redactor, triggers: list[Trigger] | None = None
) -> SessionSummary:
    turns, runs, name = session.turns, session.runs, redactor.name
    began = (epoch(runs[0].time) or (epoch(turns[0].time) if turns else None)) if runs else None
    ended = epoch(turns[-1].time) if turns else began
    ends = ends_of_runs(session, run_numbers(session, triggers)).values()
    spent = Meter(session, settings, redactor).spent(ends)
    endings = [last.stop for _, last in ends]
    summary = SessionSummary(
        id=name(session.id),
        source=storable(session.source),
        format=session.format,
        label=session.label,
        models=list({row.model: None for row in spent if row.model}),
        calls=len(session.calls),
        turns=len(turns),
        runs=len(endings),
        start=began,
        end=ended,
        provider=name(session.provider) if session.provider else None,
        version=name(session.version) if session.version else None,
        agent=name(session.agent) if session.agent else None,
        channel=name(session.channel) if session.channel else None,
        failed_runs=endings.count("error"),
        gaps=_gaps(session),
        seconds=round((ended - began) * 1000) / 1000 if began and ended and ended >= began else None,
    )
    summary.add_up(spent)
    return summary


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

"""Reads scanned sessions again, for what needs more than their findings: pages, excerpts, replays, exports."""

import gc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from loopscan.errors import LoopscanError
from loopscan.ingest.discover import Unit
from loopscan.ingest.read import UnitReader
from loopscan.model.events import Session
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.scan.shard import collector_paused
from loopscan.scan.workers import Work, Workers

R = TypeVar("R")
Visit = Callable[[Session, SessionResult, Unit], R]
_Wanted = tuple[Unit, list[SessionResult]]


def revisit(results: Sequence[SessionResult], units: list[Unit]) -> Iterator[tuple[Session, SessionResult]]:
    for wanted in _by_unit(results, units):
        yield from _sessions(wanted)


def revisit_all(visit: Visit[R], results: Sequence[SessionResult], units: list[Unit], workers: Workers) -> list[R]:
    """The same in parallel. `visit` must be picklable."""
    return _in_parallel(partial(_visit_each, visit=visit), _by_unit(results, units), workers, 1)


def revisit_in_parts(
    visit: Callable[[Iterable[Session]], R],
    results: Sequence[SessionResult],
    units: list[Unit],
    workers: Workers,
    effort: int,
) -> list[R]:
    """One answer for each stretch of sessions. `effort` is how many times as long `visit` takes as a scan."""
    return _in_parallel(partial(_visit_together, visit=visit), _by_unit(results, units), workers, effort)


def _in_parallel(work: Work[_Wanted, list[R]], wanted: list[_Wanted], workers: Workers, effort: int) -> list[R]:
    answers = dict(workers.run(work, wanted, [unit.size * effort for unit, _ in wanted]))
    for index, (unit, _) in enumerate(wanted):
        if index not in answers:
            raise LoopscanError(f"{unit.files[0].path}: the worker process died while reading this input")
    return [each for index in sorted(answers) for each in answers[index]]


def _by_unit(results: Sequence[SessionResult], units: list[Unit]) -> list[_Wanted]:
    grouped: dict[int, list[SessionResult]] = {}
    for result in results:
        grouped.setdefault(result.unit, []).append(result)
    return [(units[index], members) for index, members in grouped.items()]


def _sessions(wanted: _Wanted) -> Iterator[tuple[Session, SessionResult]]:
    unit, results = wanted
    by_place = {result.place: result for result in results}
    for place, session in enumerate(UnitReader(unit).open().sessions()):
        # A live store may have gained a session since the scan.
        if (result := by_place.pop(place, None)) and (session.id == result.summary.id or _is_masked(session.id)):
            yield session, result
        if not by_place:
            break


def _is_masked(id: str) -> bool:
    return Redactor().name(id) != id


def _visit_each(shard: list[_Wanted], visit: Visit[R]) -> list[list[R]]:
    with collector_paused():
        answers = [[visit(session, result, wanted[0]) for session, result in _sessions(wanted)] for wanted in shard]
        gc.collect(0)  # rendering a template leaves cycles
    return answers


def _visit_together(shard: list[_Wanted], visit: Callable[[Iterable[Session]], R]) -> list[list[R]]:
    with collector_paused():
        answer = visit(session for wanted in shard for session, _ in _sessions(wanted))
    return [[answer], *([] for _ in shard[1:])]

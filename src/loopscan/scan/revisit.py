"""Reads scanned sessions again, for what needs more than their findings: pages, excerpts, replays, exports."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from loopscan.errors import LoopscanError
from loopscan.ingest.files import Span, Unit, is_database, local_file
from loopscan.ingest.pieces import share_a_database
from loopscan.ingest.read import Shared, UnitReader
from loopscan.model.events import Session
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.scan.shard import collector_paused
from loopscan.scan.workers import Work, Workers

type Visit[R] = Callable[[Session, SessionResult, Unit], R]
_Wanted = tuple[Unit, list[SessionResult]]


def revisit(results: Sequence[SessionResult], units: list[Unit]) -> Iterator[tuple[Session, SessionResult]]:
    """Raises if a log is gone or no longer holds its session."""
    return ((session, result) for session, result, _ in _sessions(_by_unit(results, units)))


def revisit_all[R](
    visit: Visit[R], results: Sequence[SessionResult], units: list[Unit], workers: Workers, effort: int = 1
) -> list[R]:
    """The same in parallel. `visit` must be picklable, and `effort` is how many times as long it takes as a scan."""
    return _in_parallel(partial(_visit_each, visit=visit), _by_unit(results, units), workers, effort)


def revisit_in_parts[R](
    visit: Callable[[Iterable[Session]], R],
    results: Sequence[SessionResult],
    units: list[Unit],
    workers: Workers,
    effort: int,
) -> list[R]:
    """One answer for each stretch of sessions."""
    return _in_parallel(partial(_visit_together, visit=visit), _by_unit(results, units), workers, effort)


def _in_parallel[R](work: Work[_Wanted, list[R]], wanted: list[_Wanted], workers: Workers, effort: int) -> list[R]:
    units = [unit for unit, _ in wanted]
    answers = dict(workers.run(work, wanted, [unit.size * effort for unit in units], share_a_database(units)))
    for index, (unit, _) in enumerate(wanted):
        if index not in answers:
            raise LoopscanError(f"{unit.files[0].path}: the worker process died while reading this input")
    return [each for index in sorted(answers) for each in answers[index]]


def _by_unit(results: Sequence[SessionResult], units: list[Unit]) -> list[_Wanted]:
    grouped: dict[int, list[SessionResult]] = {}
    for result in results:
        grouped.setdefault(result.unit, []).append(result)
    return [(units[index], members) for index, members in grouped.items()]


def _sessions(shard: list[_Wanted]) -> Iterator[tuple[Session, SessionResult, Unit]]:
    shared: Shared = {}
    for unit, results in shard:
        left = {result.place: result for result in results}
        for reading in _readings(unit):
            for session, result in _matched(UnitReader(reading, shared).open().sessions(), left):
                yield session, result, unit
            if not left:
                break
        else:
            path = next(iter(left.values())).summary.source
            raise LoopscanError(f"{path} was changed or removed after it was scanned. Scan it again.")


def _readings(unit: Unit) -> list[Unit]:
    """The ways to get at what was scanned. A log that grew is cut back; one that was saved anew is taken as it is."""
    files = []
    for file in unit.files:
        if file.changed:
            try:
                now = local_file(file.path, os.stat(file.location), file.base)
            except OSError:
                return []
            if now.size > file.size and not file.piece:
                file = replace(file, piece=Span(0, 0, file.size, 1))
            elif now.size <= file.size and now.state != file.state and not is_database(file):
                return []
        files.append(file)
    if files == unit.files or any(map(is_database, unit.files)):
        return [unit]
    return [replace(unit, files=files), unit]


def _matched(sessions: Iterator[Session], left: dict[int, SessionResult]) -> Iterator[tuple[Session, SessionResult]]:
    """Takes each result that it finds out of `left`. A live database may have gained sessions, so places can shift."""
    places = {result.summary.id: place for place, result in left.items()}
    for place, session in enumerate(sessions):
        result = left.get(place)
        if not (result and (session.id == result.summary.id or _is_masked(session.id))):
            moved = places.get(session.id, place)
            result = left.get(moved) if moved < place else None
        if result and len(session.calls) >= result.summary.calls:
            yield session, left.pop(result.place)
        if not left:
            break


def _is_masked(id: str) -> bool:
    return Redactor().name(id) != id


def _visit_each[R](shard: list[_Wanted], visit: Visit[R]) -> list[list[R]]:
    with collector_paused():
        answers = [visit(*each) for each in _sessions(shard)]
        gc.collect(0)  # rendering a template leaves cycles
    return [answers, *([] for _ in shard[1:])]


def _visit_together[R](shard: list[_Wanted], visit: Callable[[Iterable[Session]], R]) -> list[list[R]]:
    with collector_paused():
        answer = visit(session for session, _, _ in _sessions(shard))
    return [[answer], *([] for _ in shard[1:])]

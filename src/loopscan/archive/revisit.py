"""Reads scanned sessions again, for what needs more than their findings: pages, excerpts, replays, exports."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from loopscan.archive.shard import collector_paused
from loopscan.archive.workers import Workers
from loopscan.errors import LoopscanError
from loopscan.events import Session
from loopscan.findings import SessionResult
from loopscan.ingest.discover import Unit
from loopscan.ingest.read import UnitReader
from loopscan.redact import Redactor

R = TypeVar("R")
Visit = Callable[[Session, SessionResult, Unit], R]
_Wanted = tuple[Unit, list[SessionResult]]


def revisit(results: Sequence[SessionResult], units: list[Unit]) -> Iterator[tuple[Session, SessionResult]]:
    for wanted in _by_unit(results, units):
        yield from _sessions(wanted)


def revisit_all(visit: Visit[R], results: Sequence[SessionResult], units: list[Unit], workers: Workers) -> list[R]:
    """The same in parallel. `visit` must be picklable."""
    wanted = _by_unit(results, units)
    answers = dict(workers.run(partial(_visit_shard, visit=visit), wanted, [unit.size for unit, _ in wanted]))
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


def _visit_shard(shard: list[_Wanted], visit: Visit[R]) -> list[list[R]]:
    with collector_paused():
        return [[visit(session, result, wanted[0]) for session, result in _sessions(wanted)] for wanted in shard]

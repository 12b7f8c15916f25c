"""The work done for each unit, in this process, a worker or a cluster. Only redacted results leave it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, msgpack
from xxhash import xxh3_64_intdigest

from loopscan.detect.incident import Case
from loopscan.detect.registry import incidents_in
from loopscan.explain.findings import explained, outlined
from loopscan.explain.summary import summarise
from loopscan.ingest.files import Piece, Unit
from loopscan.ingest.pieces import pieces_of
from loopscan.ingest.read import Shared, UnitReader, describe
from loopscan.model.findings import Finding
from loopscan.model.payloads import storable, utf8
from loopscan.model.problems import FileCounts, Problem
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.replay.advice import replay_guards
from loopscan.scan.depth import Depth


class UnitResult(Struct, gc=False, array_like=True):
    """A scan holds one for each file. Most of its tuples are empty, and then take no memory."""

    files: FileCounts
    sessions: tuple[SessionResult, ...] = ()
    problems: tuple[Problem, ...] = ()
    links: tuple[int, ...] = ()
    secrets: tuple[int, ...] = ()
    """Digests of the masked secrets, by which equal ones get equal placeholders across units."""
    digest: bytes = b""
    may_recover: bool = False
    """See `UnitReader` for these two."""
    pieces: tuple[Piece, ...] = ()
    """If there are any, the unit was not read, and each of them is to be read as a unit."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Reading makes millions of objects and no cycles to speak of."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def scan_shard(units: list[Unit], settings: Settings, depth: Depth) -> list[bytes]:
    """Each unit's `UnitResult`, encoded. Empty for a piece whose result is known."""
    shared: Shared = {}
    with collector_paused():
        return [_scan(unit, shared, settings, depth) for unit in units]


def failed_unit(unit: Unit, message: str) -> UnitResult:
    problem = Problem(storable(unit.files[0].path), None, message)
    return UnitResult(FileCounts(failed=0 if unit.files[0].piece else len(unit.files)), problems=(problem,))


def _scan(unit: Unit, shared: Shared, settings: Settings, depth: Depth) -> bytes:
    if pieces := pieces_of(unit):
        return msgpack.encode(UnitResult(FileCounts(read=1), pieces=tuple(pieces)))
    reader, redactor, results = UnitReader(unit, shared).open(), Redactor(settings.redact), []
    digest = reader.digest
    if digest and digest == unit.known:
        return b""
    for place, session in enumerate(reader.sessions()):
        try:
            case = Case(session, settings)
            findings = _findings(case, redactor, depth)
            results.append(SessionResult(summarise(session, settings, redactor, case.triggers), findings, 0, place))
        except Exception as error:
            reader.problems.append(Problem(session.source, None, describe(error)))
    for problem in reader.problems:
        problem.source, problem.message = storable(problem.source), redactor.name(problem.message)
    links = tuple(xxh3_64_intdigest(utf8(link)) for link in reader.links)
    problems, secrets = tuple(reader.problems), tuple(redactor.numbers)
    return msgpack.encode(
        UnitResult(reader.files, tuple(results), problems, links, secrets, digest, reader.may_recover)
    )


def _findings(case: Case, redactor: Redactor, depth: Depth) -> list[Finding]:
    if depth is Depth.SESSIONS:
        return []
    if depth is Depth.OUTLINES:
        return outlined(incidents_in(case), case, redactor)
    return [finding for finding, _ in explained(incidents_in(case), case, redactor, replay_guards)]

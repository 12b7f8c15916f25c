"""The work done for each unit, in this process, a worker or a cluster. Only redacted results leave it."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct, msgpack
from xxhash import xxh3_64_intdigest

from loopscan.detect.explain import examine
from loopscan.detect.summary import summarise
from loopscan.findings import FileCounts, Problem, SessionResult
from loopscan.ingest.discover import Unit
from loopscan.ingest.read import UnitReader, describe
from loopscan.payloads import storable
from loopscan.redact import Redactor
from loopscan.settings import Settings


class UnitResult(Struct, gc=False):
    sessions: list[SessionResult]
    problems: list[Problem]
    files: FileCounts
    links: list[int] = []
    secrets: list[int] = []
    """Digests of the masked secrets, by which equal ones get equal placeholders across units."""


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


def scan_shard(units: list[Unit], settings: Settings) -> list[bytes]:
    """Each unit's `UnitResult`, encoded as the cache stores it."""
    with collector_paused():
        return [msgpack.encode(_scan_unit(unit, settings)) for unit in units]


def failed_unit(unit: Unit, message: str) -> UnitResult:
    return UnitResult([], [Problem(storable(unit.files[0].path), None, message)], FileCounts(failed=len(unit.files)))


def _scan_unit(unit: Unit, settings: Settings) -> UnitResult:
    reader, redactor, sessions = UnitReader(unit), Redactor(settings.redact), []
    try:
        for place, session in enumerate(reader.sessions()):
            try:
                findings = [finding for finding, _ in examine(session, settings, redactor)]
                sessions.append(SessionResult(summarise(session, redactor), findings, 0, place))
            except Exception as error:
                reader.problems.append(Problem(session.source, None, describe(error)))
    except Exception as error:
        return failed_unit(unit, describe(error))
    for problem in reader.problems:
        problem.source, problem.message = storable(problem.source), redactor.name(problem.message)
    links = [xxh3_64_intdigest(link.encode(errors="replace")) for link in reader.links]
    return UnitResult(sessions, reader.problems, reader.files, links, list(redactor.numbers))

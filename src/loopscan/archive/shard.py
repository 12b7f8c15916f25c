"""The work done for each unit, in this process, a worker or a cluster. Only redacted results leave it."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

from msgspec import Struct, msgpack
from xxhash import xxh3_64_intdigest

from loopscan.detect.explain import examine
from loopscan.detect.summary import summarise
from loopscan.events import Session
from loopscan.findings import FileCounts, Problem, SessionResult
from loopscan.ingest.discover import Unit
from loopscan.ingest.read import UnitReader, describe
from loopscan.payloads import storable
from loopscan.redact import Redactor
from loopscan.settings import Settings

_BATCH_BYTES, _BATCH_UNITS = 1 << 20, 64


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
    encoded = [b""] * len(units)
    with collector_paused():
        for batch in _batches(units):
            # A batch goes through each stage together, while the stage's code is in the processor's cache.
            scans = [_Scan(units[index], settings) for index in batch]
            for stage in _Scan.open, _Scan.read, _Scan.examine:
                for scan in scans:
                    stage(scan)
            for index, scan in zip(batch, scans, strict=True):
                encoded[index] = msgpack.encode(scan.result())
    return encoded


def _batches(units: list[Unit]) -> Iterator[list[int]]:
    batch: list[int] = []
    filled = 0
    for size, index in sorted([(unit.size, index) for index, unit in enumerate(units)]):
        if batch and (filled + size > _BATCH_BYTES or len(batch) == _BATCH_UNITS):
            yield batch
            batch, filled = [], 0
        batch.append(index)
        filled += size
    yield batch


def failed_unit(unit: Unit, message: str) -> UnitResult:
    return UnitResult([], [Problem(storable(unit.files[0].path), None, message)], FileCounts(failed=len(unit.files)))


class _Scan:
    __slots__ = ("_reader", "_redactor", "_results", "_sessions", "_settings")

    def __init__(self, unit: Unit, settings: Settings) -> None:
        self._reader, self._settings, self._redactor = UnitReader(unit), settings, Redactor(settings.redact)
        self._sessions: Iterable[Session] = ()
        self._results: list[SessionResult] = []

    def open(self) -> None:
        self._reader.open()

    def read(self) -> None:
        """Only the first session: a store may hold more than fit in memory together."""
        sessions = self._reader.sessions()
        self._sessions = chain(list(islice(sessions, 1)), sessions)

    def examine(self) -> None:
        for place, session in enumerate(self._sessions):
            try:
                findings = [finding for finding, _ in examine(session, self._settings, self._redactor)]
                self._results.append(SessionResult(summarise(session, self._redactor), findings, 0, place))
            except Exception as error:
                self._reader.problems.append(Problem(session.source, None, describe(error)))

    def result(self) -> UnitResult:
        reader = self._reader
        for problem in reader.problems:
            problem.source, problem.message = storable(problem.source), self._redactor.name(problem.message)
        links = [xxh3_64_intdigest(link.encode(errors="replace")) for link in reader.links]
        return UnitResult(self._results, reader.problems, reader.files, links, list(self._redactor.numbers))

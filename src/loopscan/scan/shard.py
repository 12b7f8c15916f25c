"""The work done for each unit, in this process, a worker or a cluster. Only redacted results leave it."""

import gc
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import zip_longest

from msgspec import Struct, msgpack
from xxhash import xxh3_64_intdigest

from loopscan.detect.incident import Case
from loopscan.detect.registry import incidents_in
from loopscan.explain.findings import explained
from loopscan.explain.summary import summarise
from loopscan.ingest.discover import Unit
from loopscan.ingest.read import UnitReader, describe
from loopscan.model.payloads import storable
from loopscan.model.problems import FileCounts, Problem
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.replay.advice import replay_guards

_BATCH_BYTES, _BATCH_UNITS = 1 << 20, 64


class UnitResult(Struct, gc=False, array_like=True):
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


def scan_shard(units: list[Unit], settings: Settings, stories: bool) -> list[bytes]:
    """Each unit's `UnitResult`, encoded as the cache stores it."""
    encoded = [b""] * len(units)
    with collector_paused():
        for batch in _batches(units):
            # Small units take turns at each stage, while its code is in the processor's cache. That saves them a third.
            scans = [_scan(units[index], settings, stories, partial(encoded.__setitem__, index)) for index in batch]
            deque(zip_longest(*scans), maxlen=0)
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


def _scan(unit: Unit, settings: Settings, stories: bool, deliver: Callable[[bytes], None]) -> Iterator[None]:
    """Pauses between stages."""
    reader, redactor, results = UnitReader(unit), Redactor(settings.redact), []
    yield from reader.opening()
    for place, session in enumerate(reader.sessions()):
        try:
            yield
            case = Case(session, settings)
            yield
            incidents = incidents_in(case)
            yield
            told = explained(incidents, case, redactor, stories, replay_guards if stories else None)
            findings = [finding for finding, _ in told]
            yield
            results.append(SessionResult(summarise(session, settings, redactor), findings, 0, place))
            yield
        except Exception as error:
            reader.problems.append(Problem(session.source, None, describe(error)))
    for problem in reader.problems:
        problem.source, problem.message = storable(problem.source), redactor.name(problem.message)
    links = [xxh3_64_intdigest(link.encode("utf-8", "replace")) for link in reader.links]
    deliver(msgpack.encode(UnitResult(results, reader.problems, reader.files, links, list(redactor.numbers))))
    yield

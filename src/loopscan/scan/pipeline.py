"""From paths to results.

Each unit is first read on its own. Units that turn out to share a session, such as copies under other names, are then
read again together. That costs the few copies a second reading and spares every other file a first look.
"""

import os
from collections.abc import Sequence
from functools import partial

import msgspec
from msgspec import msgpack

from loopscan.detect.registry import enabled
from loopscan.ingest.discover import Piped, Unit, discover, merge
from loopscan.model.problems import FileCounts
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.outputs import Inputs
from loopscan.redact.redactor import Redactor
from loopscan.scan.cache import Cache
from loopscan.scan.server_logs import explain_dumps
from loopscan.scan.shard import UnitResult, collector_paused, failed_unit, scan_shard
from loopscan.scan.workers import Workers

_DECODER = msgpack.Decoder(UnitResult)


def scan(
    paths: Sequence[str | Piped], settings: Settings, workers: Workers, use_cache: bool, stories: bool
) -> tuple[Results, list[Unit]]:
    """The results, and the units from which a session can be read again. See `explained` for `stories`."""
    enabled(settings)  # refuses a misspelt detector before any work is done
    if workers.cluster:  # the workers have a working directory of their own
        paths = [
            path if isinstance(path, Piped) or "://" in path or path == "-" else os.path.abspath(path) for path in paths
        ]
    cache = (
        Cache([path for path in paths if isinstance(path, str)], settings)
        if use_cache and settings.redact != "none"
        else None
    )
    scan_units = partial(_scan_units, settings=settings, workers=workers, cache=cache, stories=stories)
    with collector_paused():
        found = discover(paths)
        units = found.units
        results = scan_units(units)
        if groups := _linked(results):
            merged = [merge([units[index] for index in group]) for group in groups]
            for group, unit, result in zip(groups, merged, scan_units(merged), strict=True):
                for index in group:
                    results[index] = UnitResult([], [], FileCounts())
                units[group[0]], results[group[0]] = unit, result

        total = Results(by_session=[], problems=found.problems, files=FileCounts(), settings=settings)
        total.files.passed_over, total.files.failed = len(found.passed_over), len(found.problems)
        total.files.passed_over_files = found.passed_over
        redactor = Redactor()
        for index, result in enumerate(results):
            _collect(total, result, index, redactor)
        explain_dumps(total.by_session)
    if cache:
        cache.save()
    return total, units


def inputs_of(results: Results, units: list[Unit]) -> Inputs:
    """Every file that a scan was given or came across. Call it before the working directory changes."""
    inputs = Inputs()
    inputs.add(*(file.path for unit in units if unit.named for file in unit.files))
    inputs.add_found(file.path for unit in units for file in unit.files + unit.sides)
    inputs.add_found(each.source for each in results.files.passed_over_files)
    inputs.add_found(problem.source for problem in results.problems)
    return inputs


def _scan_units(
    units: list[Unit], settings: Settings, workers: Workers, cache: Cache | None, stories: bool
) -> list[UnitResult]:
    """Each result is decoded as it comes in, while the workers go on."""
    results: list[UnitResult | None] = [None] * len(units)
    for index, stored in cache.hits(units, stories) if cache else ():
        results[index] = result = _DECODER.decode(stored)
        result.files.cached = result.files.read
    missing = [index for index, result in enumerate(results) if result is None]
    work = partial(scan_shard, settings=settings, stories=stories)
    for place, encoded in workers.run(work, [units[i] for i in missing], [units[i].size for i in missing]):
        index = missing[place]
        results[index] = result = _DECODER.decode(encoded)
        # A failure may be the moment's: a permission, a lock, a missing extra.
        if cache and not (result.problems and any(problem.line is None for problem in result.problems)):
            cache.put(units[index], encoded, stories or not any(session.findings for session in result.sessions))
    died = "the worker process died while reading this input"
    return [result or failed_unit(unit, died) for unit, result in zip(units, results, strict=True)]


def _linked(results: list[UnitResult]) -> list[list[int]]:
    """The groups of two or more units that are joined by links."""
    first_with: dict[int, int] = {}
    parent: dict[int, int] = {}

    def root(index: int) -> int:
        while (above := parent.setdefault(index, index)) != index:
            parent[index] = parent[above]
            index = above
        return index

    for index, result in enumerate(results):
        for link in result.links:
            if (other := first_with.setdefault(link, index)) != index:
                parent[root(index)] = root(other)
    groups: dict[int, list[int]] = {}
    for index in sorted(parent):
        groups.setdefault(root(index), []).append(index)
    return list(groups.values())


def _collect(total: Results, result: UnitResult, unit: int, redactor: Redactor) -> None:
    sessions = result.sessions
    if result.secrets:
        text = redactor.adopt(msgspec.json.encode(sessions).decode(), result.secrets)
        sessions = msgspec.json.decode(text, type=list[SessionResult])
    for session in sessions:
        session.unit = unit
    total.by_session += sessions
    total.problems += result.problems
    files, more = total.files, result.files
    files.read += more.read
    files.passed_over += more.passed_over
    files.passed_over_files += more.passed_over_files
    files.failed += more.failed
    files.cached += more.cached

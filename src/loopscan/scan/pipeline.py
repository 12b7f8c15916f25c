"""From paths to results.

Each unit is first read on its own. Units that turn out to share a session, such as copies under other names, are then
read again together. That costs the few copies a second reading and spares every other file a first look.
A large file of many sessions is treated like a folder: its pieces are units.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import islice

import msgspec
from msgspec import msgpack

from loopscan.detect.registry import enabled
from loopscan.ingest.discover import discover
from loopscan.ingest.files import Piped, Unit, merge
from loopscan.ingest.pieces import as_units, share_a_database
from loopscan.model.problems import FileCounts
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult
from loopscan.outputs import Inputs
from loopscan.redact.redactor import Redactor
from loopscan.scan.cache import Cache, Entry
from loopscan.scan.depth import Depth
from loopscan.scan.relatives import Relatives
from loopscan.scan.server_logs import explain_dumps
from loopscan.scan.shard import UnitResult, collector_paused, failed_unit, scan_shard
from loopscan.scan.workers import Workers

_DECODER = msgpack.Decoder(UnitResult)


def scan(
    paths: Sequence[str | Piped], settings: Settings, workers: Workers, use_cache: bool, depth: Depth
) -> tuple[Results, list[Unit]]:
    """The results, and the units from which a session can be read again."""
    enabled(settings)  # refuses a misspelt detector before any work is done
    with collector_paused():
        is_cached = use_cache and settings.redact != "none"
        cache = Cache([path for path in paths if isinstance(path, str)], settings) if is_cached else None
        scan_units = partial(_scan_units, settings=settings, workers=workers, cache=cache, depth=depth)
        found = discover(paths)
        units = found.units
        results = scan_units(units)
        if any(result.pieces for result in results):
            units, results = _with_pieces(units, results, scan_units)
        if groups := _linked(results):
            merged = [merge([units[index] for index in group]) for group in groups]
            for group, unit, result in zip(groups, merged, scan_units(merged), strict=True):
                for index in group:
                    results[index] = UnitResult(FileCounts())
                units[group[0]], results[group[0]] = unit, result
        if cache:
            cache.save()

        total = Results(by_session=[], problems=found.problems, files=FileCounts(), settings=settings)
        total.files.passed_over, total.files.failed = len(found.passed_over), len(found.problems)
        total.files.passed_over_files = found.passed_over
        redactor = Redactor()
        for index, result in enumerate(results):
            _collect(total, result, index, redactor)
        total.secrets = redactor.kinds
        explain_dumps(total.by_session)
    return total, units


def inputs_of(results: Results, units: list[Unit]) -> Inputs:
    """Every file that a scan was given or came across. Call it before the working directory changes."""
    inputs = Inputs()
    inputs.add(*(file.path for unit in units if unit.named for file in unit.files))
    inputs.add_found(file.path for unit in units for file in unit.files + unit.sides)
    inputs.add_found(each.source for each in results.files.passed_over_files)
    inputs.add_found(problem.source for problem in results.problems)
    return inputs


def _with_pieces(
    units: list[Unit], results: list[UnitResult], scan_units: Callable[[list[Unit]], list[UnitResult]]
) -> tuple[list[Unit], list[UnitResult]]:
    """Each file that was divided is followed by its pieces."""
    divided = [
        as_units(unit, result.pieces) if result.pieces else [] for unit, result in zip(units, results, strict=True)
    ]
    answers = iter(scan_units([piece for pieces in divided for piece in pieces]))
    all_units, all_results = [], []
    for unit, result, pieces in zip(units, results, divided, strict=True):
        all_units += [unit, *pieces]
        all_results += [result, *islice(answers, len(pieces))]
    return all_units, all_results


def _scan_units(
    units: list[Unit], settings: Settings, workers: Workers, cache: Cache | None, depth: Depth
) -> list[UnitResult]:
    """Each result is decoded as it comes in, while the workers go on."""
    results: list[UnitResult | None] = [None] * len(units)
    earlier: dict[int, Entry] = {}
    for index, unit in enumerate(units):
        entry, is_current = cache.get(unit, depth) if cache else (None, False)
        if entry and is_current:
            results[index] = entry.result
            entry.result.files.cached = entry.result.files.read
        elif entry and entry.result.digest:
            earlier[index], unit.known = entry, entry.result.digest
    missing = [index for index, result in enumerate(results) if result is None]
    unread = [units[index] for index in missing]
    work = partial(scan_shard, settings=settings, depth=depth)
    for place, encoded in workers.run(work, unread, [unit.size for unit in unread], share_a_database(unread)):
        index = missing[place]
        results[index] = result = _DECODER.decode(encoded) if encoded else earlier[index].result
        if cache and not result.may_recover:
            cache.put(units[index], result, depth if encoded else earlier[index].depth)
    died = "the worker process died while reading this input"
    return [result or failed_unit(unit, died) for unit, result in zip(units, results, strict=True)]


def _linked(results: list[UnitResult]) -> list[list[int]]:
    """The groups of two or more units that are joined by links."""
    relatives = Relatives[int]()
    for index, result in enumerate(results):
        relatives.add(index, result.links)
    return sorted(map(sorted, relatives.groups()))


def _collect(total: Results, result: UnitResult, unit: int, redactor: Redactor) -> None:
    sessions = result.sessions
    if result.secrets:
        text = redactor.adopt(msgspec.json.encode(sessions).decode(), result.secrets)
        sessions = msgspec.json.decode(text, type=tuple[SessionResult, ...])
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

"""Follows logs while they are written, and gives each session as it grows."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from loopscan.ingest.discover import discover
from loopscan.ingest.files import SETTLED_NS, Unit, is_database, load, local_file, merge
from loopscan.ingest.pieces import as_units, rows_of
from loopscan.ingest.read import Shared, UnitReader, describe, labelled, stored_sessions
from loopscan.model.events import Session
from loopscan.model.problems import Problem
from loopscan.scan.lookout import Lookout, written
from loopscan.scan.pipes import Pipe
from loopscan.scan.relatives import Relatives
from loopscan.scan.tail import Tail, tail_of

_SEARCH_SHARE, _IDLE_SEARCH_SHARE = 0.2, 0.002
"""Of the time, at most this much goes into searching the folders. Between searches only recent logs are checked."""
_FEW_LOGS = 30
"""So many are searched for at each poll."""
_QUIET_SECONDS = 3600
_WRITING_SECONDS = 1


class _Log(Struct):
    unit: Unit
    read_at: float = 0.0
    """Zero if it is quiet: then only its files' sizes and times are kept."""
    is_settled: bool = True
    """If not, it was written so shortly before it was read that it may have changed again and look the same."""
    tail: Tail | None = None
    marks: dict[str, object] = {}
    digests: dict[str, bytes] = {}
    problems: list[Problem] = []
    """They wait until it has stopped changing, as a file that is being saved looks damaged."""


class Follower:
    def __init__(
        self, paths: Sequence[str] | Callable[[], Sequence[str]], skip_older_than: float | None = None
    ) -> None:
        """A log that has been quiet for that many seconds is left alone until it changes. Then it is read whole."""
        self.problems: list[Problem] = []
        self._paths = paths if callable(paths) else lambda: paths
        self._logs: dict[str, _Log] = {}
        self._pipes: dict[str, Pipe] = {}
        self._extents: dict[tuple[str, str], tuple[int, ...]] = {}
        self._relatives = Relatives[str]()
        self._held: dict[str, list[Session]] = {}
        """What a file gave alone, until the end of the poll shows whether others belong with it."""
        self._reported: set[tuple[str, int | None, str]] = set()
        self._searched_at = self._search_seconds = 0.0
        self._lookout: Lookout | None = None
        self.skipped: set[str] = set()
        """The paths of the files that were left alone at first."""
        if skip_older_than is not None:
            latest = time.time_ns() - skip_older_than * 1e9
            for unit in self._search():
                if unit.piped is None and all(written(file.location) <= latest for file in unit.files + unit.sides):
                    self._logs[unit.files[0].path] = _Log(unit)
                    self.skipped.update(file.path for file in unit.files)
            self._lookout = None

    @property
    def has_ended(self) -> bool:
        """Whether only pipes were given, and all that came through them has been polled."""
        pipes = self._pipes.values()
        return bool(pipes) and all(pipe.has_ended for pipe in pipes) and len(pipes) == len(set(self._paths()))

    def poll(self) -> Iterator[Session]:
        """The sessions that are new or have grown. One that was read anew is a new object, with the same id."""
        now = time.monotonic()
        recent = [log for log in self._logs.values() if log.read_at]
        units = self._search() if self._is_search_due(now) else [_as_it_is_now(log.unit) for log in recent]
        for unit in [*units, *(pipe.unit() for pipe in self._pipes.values())]:
            log = self._logs.get(unit.files[0].path)
            if log is None or not log.is_settled or _looks(log.unit) != _looks(unit):
                log = self._logs.setdefault(unit.files[0].path, _Log(unit))
                log.unit, log.read_at = replace(unit, named=False), now
                log.is_settled = all(
                    abs(time.time_ns() - written(f.location)) > SETTLED_NS for f in unit.files + unit.sides
                )
                yield from self._grown(log, self._read(log))
        for path in list(self._held):
            if path in self._held:
                yield from self._grown(self._logs[path], self._read_with_relatives(path))
        for log in [*recent, *(self._logs[pipe.name] for pipe in self._pipes.values())]:
            if log.problems and (log.unit.piped is not None or now - log.read_at > _WRITING_SECONDS):
                self._report(log.problems)
                log.problems = []
            if now - log.read_at > _QUIET_SECONDS:
                log.read_at, log.tail = 0.0, None

    def _is_search_due(self, now: float) -> bool:
        if self._lookout is None:
            return True
        share = _SEARCH_SHARE if self._lookout.has_seen_change() else _IDLE_SEARCH_SHARE
        return now >= self._searched_at + self._search_seconds / share

    def _search(self) -> list[Unit]:
        began, paths = time.process_time(), self._paths()
        for path in paths:
            if path not in self._pipes and (path == "-" or _is_pipe(path)):
                self._pipes[path] = Pipe(path)
        found = discover([path for path in paths if path not in self._pipes])
        self._report(found.problems)
        self._lookout = self._lookout_on(found.units, paths) if len(found.units) > _FEW_LOGS else None
        self._searched_at, self._search_seconds = time.monotonic(), time.process_time() - began
        return found.units

    def _lookout_on(self, units: list[Unit], paths: Sequence[str]) -> Lookout:
        quiet = [unit for unit in units if (log := self._logs.get(unit.files[0].path)) and not log.read_at]
        files = [file.location for unit in quiet for file in (*unit.files, *unit.sides)]
        return Lookout((unit.files[0].location for unit in units), files, paths)

    def _grown(self, log: _Log, sessions: Iterable[Session]) -> Iterator[Session]:
        try:
            for session in sessions:
                extent = _extent(session)
                if self._extents.get(key := (session.source, session.id)) != extent:
                    self._extents[key] = extent
                    yield session
        except Exception as error:
            log.tail, log.marks = None, {}
            self._report([Problem(log.unit.files[0].path, None, describe(error))])

    def _read(self, log: _Log) -> Iterator[Session]:
        unit = log.unit
        if log.tail and len(unit.files) == 1 and log.tail.feed_new_lines(unit):
            yield from map(labelled, log.tail.reader.sessions())
            return
        log.tail = None
        is_store = unit.piped is None and is_database(unit.files[0])
        yield from self._read_changed_rows(log) if is_store else self._read_anew(log)

    def _read_anew(self, log: _Log) -> Iterator[Session]:
        reader, path = UnitReader(log.unit).open(), log.unit.files[0].path
        logs = reader.logs.copy()
        sessions = list(reader.sessions())
        log.problems = reader.problems if logs or not _is_first_line_unfinished(log.unit) else []
        if reader.links and log.unit.piped is None and not any(format.appends for format, _ in logs):
            self._relatives.add(path, reader.links)
            self._held[path] = sessions
            return
        yield from sessions
        if len(logs) == 1 and reader.last_reader:
            log.tail = tail_of(*logs[0], reader.last_reader, log.unit.files[0].size)

    def _read_with_relatives(self, path: str) -> Iterator[Session]:
        """Where each request has a file of its own, only all of them together are the session."""
        logs, sessions = [self._logs[each] for each in self._relatives.of(path)], self._held[path]
        for log in logs:
            self._held.pop(log.unit.files[0].path, None)
        logs = [log for log in logs if os.path.exists(log.unit.files[0].location)]
        if len(logs) < 2:
            yield from sessions
            return
        reader = UnitReader(merge([log.unit for log in logs])).open()
        for log in logs:
            log.problems = []
        yield from reader.sessions()
        self._logs[path].problems = reader.problems

    def _read_changed_rows(self, log: _Log) -> Iterator[Session]:
        pieces = rows_of(load(log.unit.files[0]))
        shared: Shared = {}
        stored = stored_sessions(log.unit.files[0], shared, []) if pieces else None
        for unit in as_units(log.unit, pieces) if pieces else [log.unit]:
            key = getattr(unit.files[0].piece, "session", "")
            known, log.marks[key] = log.marks.get(key), stored.mark_of(key) if stored else None
            if known is not None and known == log.marks[key]:
                continue
            reader = UnitReader(unit, shared).open()
            if not reader.digest or log.digests.get(key) != reader.digest:
                log.digests[key] = reader.digest
                yield from reader.sessions()
                self._report(reader.problems)

    def _report(self, problems: list[Problem]) -> None:
        for problem in problems:
            if problem.fatal and (key := (problem.source, problem.line, problem.message)) not in self._reported:
                self._reported.add(key)
                self.problems.append(problem)


def _looks(unit: Unit) -> list[tuple[str, int, int | str]]:
    """Without `changed`, which SQLite can move by merely opening a database."""
    return [(file.path, file.size, file.state) for file in unit.files + unit.sides]


def _is_pipe(path: str) -> bool:
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


def _is_first_line_unfinished(unit: Unit) -> bool:
    return b"\n" not in load(unit.files[0], unit.piped).data[:]


def _as_it_is_now(unit: Unit) -> Unit:
    try:
        files, sides = (
            [local_file(f.path, os.stat(f.location), f.base) for f in each] for each in (unit.files, unit.sides)
        )
    except OSError:  # the next search will tell
        return unit
    return replace(unit, files=files, sides=sides)


def _extent(session: Session) -> tuple[int, ...]:
    """Changes when a session gains an event, a result or more of a reply."""
    answered = sum([call.result_step > 0 for call in session.calls])
    last = session.turns[-1] if session.turns else None
    ending = (hash(last.stop), len(last.said)) if last else ()
    return len(session.runs), len(session.turns), len(session.calls), len(session.markers), answered, *ending

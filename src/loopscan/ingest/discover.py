"""Finds the files under the given paths and groups them into units, by name alone and without opening them."""

import os
import re
import sys
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from stat import S_ISDIR, S_ISREG

from msgspec import Struct

from loopscan.errors import LoopscanError
from loopscan.ingest.containers.blobs import filesystem, is_url
from loopscan.ingest.layout import Layout, Layouts, above, split
from loopscan.ingest.registry import formats
from loopscan.model.payloads import storable
from loopscan.model.problems import PassedOver, Problem

STDIN = "<stdin>"

_NEVER_LOGS = frozenset(
    "py pyc pkl pickle md rst html css js ts tsx png jpg jpeg gif webp svg pdf mp3 mp4 wav so parquet csv tsv toml "  # noqa: SIM905
    "lock sh patch diff sqlite-wal sqlite-shm sqlite-journal db-wal db-shm db-journal".split()
)
_SKIPPED_FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__"})
_NAME = attrgetter("name")


class File(Struct, frozen=True, order=True, gc=False):
    path: str
    size: int
    state: int | str
    """With the size and `changed`, differs whenever the content may differ."""
    changed: int = 0
    """When, in nanoseconds."""


Listed = tuple[File, str, str]
"""With its folder and name."""


class Unit(Struct, gc=False):
    """Files that must be read together, such as a transcript and its backups."""

    files: list[File]
    sides: list[File]
    """Files that only describe those, such as an index."""
    named: bool = False
    """The user named the file, so it is a problem if it is no log."""
    piped: bytes | None = None

    @property
    def size(self) -> int:
        files = self.files
        return files[0].size if len(files) == 1 else sum([file.size for file in files])


class Piped(Struct, frozen=True):
    """A log that is in memory."""

    name: str
    data: bytes


class Discovery(Struct):
    units: list[Unit] = []
    problems: list[Problem] = []
    passed_over: list[PassedOver] = []


def discover(given: Sequence[str | Piped]) -> Discovery:
    walk = _Walk()
    paths = [each for each in given if isinstance(each, str)]
    for each in given:
        if isinstance(each, Piped):
            walk._add_piped(each.name, each.data)
    # Folders come first, so that the result does not depend on the order of overlapping paths.
    for path in sorted(set(paths), key=lambda path: (not os.path.isdir(path), path)):
        try:
            walk.add(path)
        except OSError as error:
            walk.fail(path, error)
    walk.found.units = sorted(walk.units.values(), key=lambda unit: unit.files[0].path)
    if named := [unit for unit in walk.found.units if unit.named]:  # `sessions/*` names the index too
        sides = {side.path for unit in named for side in unit.sides}
        for unit in named:
            unit.named = unit.files[0].path not in sides
    return walk.found


def merge(units: list[Unit]) -> Unit:
    return Unit(
        sorted(file for unit in units for file in unit.files),
        sorted({side for unit in units for side in unit.sides}),
        False,
        next((unit.piped for unit in units if unit.piped is not None), None),
    )


@cache
def layouts() -> Layouts:
    return Layouts([*(format.layout for format in formats() if format.layout), *_MOVING])


def _jsonl_unit(folder: str, name: str) -> str | None:
    return f"{folder}{name.partition('.jsonl')[0].partition('.checkpoint.')[0]}.jsonl" if ".jsonl" in name else None


def _events_unit(folder: str, name: str) -> str | None:
    if folder.endswith(("events/", "event_cache/")) and (name[0].isdigit() or name.startswith("event-")):
        return above(folder) + "events/"
    return folder + "events/" if re.fullmatch(r"event-\d{5,}-[\w-]+\.json", name) else None


_MOVING = (
    Layout(
        marks=(".jsonl",),
        unit=_jsonl_unit,
        sides=lambda folder, name: (
            folder + "sessions.json",
            f"{folder}{name.partition('.jsonl')[0]}.trajectory.jsonl",
        ),
        not_logs=(".trajectory.jsonl",),
    ),
    Layout(
        marks=("events/", "event_cache/", "event-"),
        unit=_events_unit,
        sides=lambda folder, name: [above(folder) + "base_state.json"] if name.startswith("event-") else [],
    ),
    Layout(
        marks=("trajectory.",),
        sides=lambda folder, name: [above(folder) + "result.json"] if name.startswith("trajectory.") else [],
    ),
)


def side_files(path: str) -> list[str]:
    """Where the files that describe this one would be."""
    return [*layouts().place(*split(path.replace(os.sep, "/")))[1], path + "-wal"]


def _local_file(path: str, stat: os.stat_result) -> File:
    return File(path, stat.st_size, stat.st_ino << 64 ^ stat.st_mtime_ns, stat.st_ctime_ns)


class _Walk:
    def __init__(self) -> None:
        self.found = Discovery()
        self.units: dict[str, Unit] = {}
        self._seen: set[tuple[int, int]] = set()

    def fail(self, path: str, error: Exception) -> None:
        self.found.problems.append(Problem(storable(path), None, getattr(error, "strerror", None) or str(error)))

    def add(self, path: str) -> None:
        if path == "-":
            self._add_piped(STDIN, sys.stdin.buffer.read())
        elif is_url(path):
            self._add_remote(path)
        elif os.path.isdir(path):
            self._add_folder(path)
        elif not os.path.isfile(path):  # a pipe, as from <(command), can be read only once
            with open(path, "rb") as pipe:
                self._add_piped(path, pipe.read())
        elif self._is_new(stat := os.stat(path)):
            sides = [_local_file(side, os.stat(side)) for side in side_files(path) if os.path.isfile(side)]
            self._group(_local_file(path, stat), *os.path.split(path), sides).named = True

    def _is_new(self, stat: os.stat_result) -> bool:
        """False for a link to something already seen, which also ends link cycles."""
        if (identity := (stat.st_dev, stat.st_ino)) in self._seen:
            return not stat.st_ino
        self._seen.add(identity)
        return True

    def _add_piped(self, name: str, data: bytes) -> None:
        self.units[name] = Unit([File(name, len(data), "")], [], True, data)

    def _group(self, file: File, folder: str, name: str, sides: list[File]) -> Unit:
        key = layouts().place(*split(file.path))[0]
        unit = self.units.get(key)
        if unit is None:
            unit = self.units[key] = Unit([file], sides)
        else:
            unit.files.append(file)
        return unit

    def _add_listing(self, listing: list[Listed]) -> None:
        describing = {file.path: file for file, _, _ in listing}
        for file, folder, name in listing:
            if name.rpartition(".")[2] in _NEVER_LOGS or file.path.endswith(layouts().not_logs):
                self.found.passed_over.append(PassedOver(storable(file.path), "its name is not a log's"))
            else:
                sides = [describing[side] for side in side_files(file.path) if side in describing]
                self._group(file, folder, name, sides)

    def _add_folder(self, top: str) -> None:
        listing: list[Listed] = []
        folders = [top]
        while folders:
            folder = folders.pop()
            try:
                entries = sorted(os.scandir(folder), key=_NAME) if self._is_new(os.stat(folder)) else []
            except OSError as error:
                self.fail(folder, error)
                continue
            inner = []
            for entry in entries:
                try:
                    if S_ISREG((stat := entry.stat()).st_mode):
                        if self._is_new(stat):
                            listing.append((_local_file(entry.path, stat), folder, entry.name))
                    elif S_ISDIR(stat.st_mode) and entry.name not in _SKIPPED_FOLDERS:
                        inner.append(entry.path)
                except OSError as error:
                    self.fail(entry.path, error)
            folders += reversed(inner)  # so that they are taken in order
        self._add_listing(listing)

    def _add_remote(self, url: str) -> None:
        listing: list[Listed] = []
        try:
            system, inner = filesystem(url)
            for name, info in sorted(system.find(inner, detail=True).items()):
                path = system.unstrip_protocol(name)
                folder, _, own_name = path.rpartition("/")
                listing.append((File(path, info["size"], str(system.ukey(name))), folder, own_name))
        except LoopscanError:
            raise
        except Exception as error:  # each store's client has error types of its own
            self.fail(url, error)
            return
        if not listing:
            self.fail(url, FileNotFoundError("nothing found there"))
        self._add_listing(listing)

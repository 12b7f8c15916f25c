"""Finds the files under the given paths and groups them into units, by name alone and without opening them."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from stat import S_ISDIR, S_ISREG

from msgspec import Struct

from loopscan.errors import Unreadable
from loopscan.ingest.containers import remote
from loopscan.ingest.files import File, Piped, Unit, local_file
from loopscan.ingest.layout import Layouts, split
from loopscan.ingest.registry import formats
from loopscan.model.payloads import storable
from loopscan.model.problems import PassedOver, Problem

STDIN = "<stdin>"
BY_NAME = "its name is not a log's"

_NEVER_LOGS = frozenset(
    "py pyc pkl pickle md rst html css js ts tsx png jpg jpeg gif webp svg pdf mp3 mp4 wav so parquet csv tsv toml "  # noqa: SIM905
    "lock sh patch diff sqlite-wal sqlite-shm sqlite-journal db-wal db-shm db-journal".split()
)
_SKIPPED_FOLDERS = frozenset({".git", "node_modules", ".venv", "__pycache__"})
_NAME = attrgetter("name")


class Guessed(str):
    """A path where a harness keeps its logs. Nobody named it, so it need not be a log."""


class Discovery(Struct):
    units: list[Unit] = []
    problems: list[Problem] = []
    passed_over: list[PassedOver] = []


def discover(given: Sequence[str | Piped]) -> Discovery:
    walk = _Walk()
    paths = [each for each in given if isinstance(each, str)]
    for each in given:
        if isinstance(each, Piped):
            walk.add_piped(each.name, each.data)
    # Folders come first, so that the result does not depend on the order of overlapping paths.
    for path in sorted(set(paths), key=lambda path: (not os.path.isdir(path), path)):
        try:
            walk.add(path)
        except (OSError, Unreadable) as error:
            walk.fail(remote.without_credentials(path) if remote.is_url(path) else path, error)
    walk.found.units = units = sorted(walk.units.values(), key=lambda unit: unit.files[0].path)
    if sides := {side.path for unit in units for side in unit.sides}:
        for unit in units:
            if all(file.path in sides for file in unit.files):  # `sessions/*` names the index too
                unit.named, unit.is_side = False, True
        walk.found.passed_over = [each for each in walk.found.passed_over if each.source not in sides]
    return walk.found


@cache
def layouts() -> Layouts:
    return Layouts(format.layout for format in formats() if format.layout)


def side_files(path: str) -> list[str]:
    """Where the files that describe this one would be."""
    return _place(path)[1]


def _place(path: str) -> tuple[str, list[str]]:
    key, sides = layouts().place(*split(path.replace(os.sep, "/")))
    sides.append(path + "-wal")
    return key, sides


def is_never_a_log(path: str) -> bool:
    return path.rpartition(".")[2] in _NEVER_LOGS or path.endswith(layouts().not_logs)


class _Walk:
    def __init__(self) -> None:
        self.found = Discovery()
        self.units: dict[str, Unit] = {}
        self._seen: set[tuple[int, int]] = set()
        self._unopened: dict[object, File] = {}

    def fail(self, path: str, error: Exception) -> None:
        self.found.problems.append(Problem(storable(path), None, getattr(error, "strerror", None) or str(error)))

    def add(self, path: str) -> None:
        if path == "-":
            if sys.stdin is None:
                raise Unreadable("standard input is closed")
            self.add_piped(STDIN, sys.stdin.buffer.read())
        elif remote.is_web(path):
            self.add_piped(remote.without_credentials(path), remote.download(path))
        elif remote.is_url(path):
            files = [File(*each) for each in remote.listing(path)]
            self._add_listing(files, named=[file.path for file in files] == [path])
        elif os.path.isdir(path):
            self._add_folder(str(path))
        elif not os.path.isfile(path):  # a pipe, as from <(command), can be read only once
            with open(path, "rb") as pipe:
                self.add_piped(path, pipe.read())
        else:
            self._add_file(str(path), named=not isinstance(path, Guessed))

    def add_piped(self, name: str, data: bytes) -> None:
        while name in self.units:  # links that differ only in their query
            name += "+"
        self.units[name] = Unit([File(name, len(data), "")], [], True, data)

    def _add_file(self, path: str, named: bool) -> None:
        file = local_file(path, stat := os.stat(path), _base_of(path))
        if not self._is_new(stat):  # a folder holds it too
            if (known := self._unopened.pop((file.size, file.state), None)) is None:
                if named and (unit := self.units.get(_place(path)[0])):
                    unit.named = True
                return
            self.found.passed_over.remove(PassedOver(storable(known.path), BY_NAME))
        key, places = _place(path)
        places[-1] = os.path.realpath(path) + "-wal" if os.path.islink(path) else places[-1]
        sides = [local_file(side, os.stat(side), _base_of(side)) for side in places if os.path.isfile(side)]
        self._group(key, file, sides).named = named

    def _is_new(self, stat: os.stat_result) -> bool:
        """False for a link to something already seen, which also ends link cycles."""
        if (identity := (stat.st_dev, stat.st_ino)) in self._seen:
            return not stat.st_ino
        self._seen.add(identity)
        return True

    def _group(self, key: str, file: File, sides: list[File]) -> Unit:
        unit = self.units.get(key)
        if unit is None:
            unit = self.units[key] = Unit([file], sides)
        else:
            unit.files.append(file)
            if sides:
                unit.sides += [side for side in sides if side not in unit.sides]
        return unit

    def _add_listing(self, files: list[File], named: bool = False) -> None:
        by_path = {file.path: file for file in files}
        for file in files:
            if not named and is_never_a_log(file.path):
                self._pass_over(file.path, BY_NAME)
                self._unopened[file.size, file.state] = file
            else:
                key, sides = _place(file.path)
                self._group(key, file, [by_path[side] for side in sides if side in by_path]).named = named

    def _pass_over(self, path: str, reason: str) -> None:
        self.found.passed_over.append(PassedOver(storable(path), reason))

    def _add_folder(self, top: str) -> None:
        files: list[File] = []
        folders, base = [top], _base_of(top)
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
                    stat = entry.stat()
                except OSError as error:
                    self.fail(entry.path, error)
                    continue
                if S_ISREG(stat.st_mode):
                    if self._is_new(stat):
                        files.append(local_file(entry.path.replace(os.sep, "/"), stat, base))
                elif not S_ISDIR(stat.st_mode):
                    self._pass_over(entry.path, "a pipe, socket or device")
                elif entry.name in _SKIPPED_FOLDERS:
                    self._pass_over(entry.path, "a folder of code, which is searched only if it is named")
                else:
                    inner.append(entry.path)
            folders += reversed(inner)  # so that they are taken in order
        self._add_listing(files)


def _base_of(path: str) -> str:
    return "" if os.path.isabs(path) else os.path.join(os.getcwd(), "")

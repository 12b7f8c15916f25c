"""Says when a large archive is worth searching again, from the times of a few of its folders and files."""

import os
import time
from collections.abc import Collection, Iterable
from itertools import cycle, islice
from pathlib import Path

_LATEST, _IN_TURN = 100, 300
_BUSY_NS = 10 * 10**9


class Lookout:
    """The latest are checked each time, as they are the likeliest to change, and the others in turn."""

    def __init__(self, files: Iterable[str], quiet_files: Iterable[str], tops: Collection[str]) -> None:
        folders = {path: written(path) for path in _folders_above(files, tops)}
        # A new folder gets its first log a moment later.
        self._is_stirring = any(0 <= time.time_ns() - each < _BUSY_NS for each in folders.values())
        times = folders | {path: written(path) for path in quiet_files}
        ordered = sorted(times.items(), key=lambda each: -each[1])
        self._latest, self._others = ordered[:_LATEST], cycle(ordered[_LATEST:])

    def has_seen_change(self) -> bool:
        checked = (*self._latest, *islice(self._others, _IN_TURN))
        self._is_stirring = self._is_stirring or any(written(path) != then for path, then in checked)
        return self._is_stirring


def _folders_above(files: Iterable[str], tops: Collection[str]) -> set[str]:
    """Up to the folders that were named, or else to the home folder, which changes for other reasons."""
    found, home = {os.path.abspath(top) for top in tops if os.path.isdir(top)}, str(Path.home())
    for folder in map(os.path.abspath, set(map(os.path.dirname, files))):
        while folder not in found and folder != home:
            found.add(folder)
            folder = os.path.dirname(folder)
    return found


def written(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except OSError:
        return 0

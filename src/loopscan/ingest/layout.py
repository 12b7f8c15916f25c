"""How a harness spreads a session over files, told from their paths alone.

A `folder` is empty or ends in its separator, so that `folder + name` is the path. The separator is `/` on every
system, or `!` after an archive's name.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True, eq=False, kw_only=True)
class Layout:
    marks: tuple[str, ...]
    """It is asked only about paths that contain one of these. Where two layouts answer, the longer mark wins."""
    unit: Callable[[str, str], str | None] = lambda folder, name: None
    """From a folder and a name: a key that is equal for files that must be read together."""
    sides: Callable[[str, str], Sequence[str]] = lambda folder, name: ()
    """From a folder and a name: where the files that describe this one would be."""
    not_logs: tuple[str, ...] = ()
    """Endings of paths that are not worth opening as logs. They can still be side files."""


def split(path: str) -> tuple[str, str]:
    """The folder and the name."""
    cut = max(path.rfind("/"), path.rfind("!")) + 1
    return path[:cut], path[cut:]


def above(folder: str) -> str:
    """The folder that holds this one."""
    inner, name = split(folder[:-1])
    return folder + "../" if name in ("", ".", "..") else inner


class Layouts:
    """Several layouts as one. This runs for every file of an audit, so one search finds those that may apply."""

    def __init__(self, layouts: Iterable[Layout]) -> None:
        from ahocorasick_rs import BytesAhoCorasick

        layouts = list(dict.fromkeys(layouts))
        marked = [(mark, layout) for layout in layouts for mark in layout.marks]
        marked.sort(key=lambda pair: -len(pair[0]))
        self._owners = [layout for _, layout in marked]
        self._search = BytesAhoCorasick([mark.encode() for mark, _ in marked]).find_matches_as_indexes
        self.not_logs = tuple(ending for layout in layouts for ending in layout.not_logs)

    def place(self, folder: str, name: str) -> tuple[str, list[str]]:
        """The key of the file's unit, and where its side files would be."""
        key, sides = None, list[str]()
        for mark, _, _ in sorted(self._search((folder + name).encode(errors="replace"), True)):
            layout = self._owners[mark]
            key = key or layout.unit(folder, name)
            sides += layout.sides(folder, name)
        return key or folder + name, sides

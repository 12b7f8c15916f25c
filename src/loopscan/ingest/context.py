"""What a reader is given besides its records."""

from collections.abc import Callable
from typing import Any

from loopscan.errors import Unreadable
from loopscan.ingest.containers.text import as_utf8
from loopscan.ingest.containers.window import Data
from loopscan.ingest.discover import side_files
from loopscan.ingest.document import Document
from loopscan.ingest.files import File, load
from loopscan.model.payloads import Json, loads, obj


class Context:
    """What a reader may use and report beyond its documents."""

    __slots__ = ("links", "members", "parsed", "sides")

    def __init__(self, sides: list[File], parsed: dict[object, Any] | None = None) -> None:
        self.links: set[str] = set()
        """Units that report the same link hold parts or copies of one session, and are read again as one unit."""
        self.sides = {side.path: side for side in sides} if sides else {}
        self.members: dict[str, Data] = {}
        """Files unpacked from archives, among which the side files of their neighbours are."""
        self.parsed = {} if parsed is None else parsed
        """Shared by units that are read in a row: the side file that each function parsed last, and its value."""

    def side_path(self, document: Document, ending: str) -> str | None:
        if self.sides or self.members:
            for path in side_files(document.origin.source):
                if path.endswith(ending) and (path in self.sides or path in self.members):
                    return path
        return None

    def side_data(self, path: str) -> Data:
        try:
            return as_utf8(self.members[path] if path in self.members else load(self.sides[path]).data)
        except OSError, Unreadable:
            return b""

    def side_parsed[T](self, path: str, parse: Callable[[bytes], T]) -> T:
        """For a side file that serves many logs, such as an index. `parse` must be the same function each time."""
        file = self.sides.get(path, path)
        last: tuple[object, T] | None = self.parsed.get(parse)
        if last is None or last[0] != file:
            last = self.parsed[parse] = file, parse(self.side_data(path)[:])
        return last[1]

    def side_object(self, document: Document, ending: str) -> Json:
        path = self.side_path(document, ending)
        try:
            return obj(loads(self.side_data(path)[:])) if path else {}
        except ValueError:  # a side file only adds detail, and may be half written
            return {}

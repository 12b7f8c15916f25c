"""The one way to write a file: never over an input, and whole or not at all."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from loopscan.errors import LoopscanError

StrPath = str | os.PathLike[str]
IsReport = Callable[[Path], bool]

SIGNATURE = "<!-- written by loopscan -->"
"""Stands at the top of every page."""
_NOTICE = f"""<!doctype html>
{SIGNATURE}
<meta charset="utf-8">
<title>loopscan: no result</title>
<h1>No result</h1>
<p>The last scan is still running, has failed or found no session. Its own output says more.
The result before it has been withdrawn.</p>
"""


def is_signed(path: Path) -> bool:
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(100)


class Inputs:
    """The files that a command has read or come across. They are evidence, so no output may replace one."""

    def __init__(self) -> None:
        self._folder = os.getcwd()
        self._given: list[str] = []
        self._found: list[str] = []

    def add(self, *paths: StrPath | None) -> None:
        """Files that the user named, or that were read as settings."""
        self._given += [os.path.abspath(path) for path in paths if path is not None]

    def add_found(self, paths: Iterable[str]) -> None:
        """Files that lay in a folder that was read. An earlier report among them may be replaced."""
        self._found += paths

    def check(self, path: StrPath, is_report: IsReport = is_signed) -> None:
        """Refuses if writing to this path would replace an input. `is_report` knows an earlier output of its kind."""
        target = _status(path)
        if target is None or not stat.S_ISREG(target.st_mode):
            return
        if self._holds([0, *self._given], target) or (not is_report(Path(path)) and self._holds(self._found, target)):
            raise LoopscanError(f"{path} is among the files being read, so it is left alone. Choose another output.")

    def write(self, path: StrPath, data: bytes, is_report: IsReport = is_signed) -> None:
        with self.writing(path, is_report) as draft:
            draft.write_bytes(data)

    @contextmanager
    def writing(self, path: StrPath, is_report: IsReport = is_signed) -> Iterator[Path]:
        """A draft with the same ending, which takes the path's place only if the block ends without an error."""
        self.check(path, is_report)
        with replacing(path) as draft:
            yield draft

    def _holds(self, sources: Iterable[str | int], target: os.stat_result) -> bool:
        """By identity, which sees through links and spellings. The number 0 is standard input."""
        found = (_status(each if isinstance(each, int) else os.path.join(self._folder, each)) for each in sources)
        return any(each is not None and os.path.samestat(each, target) for each in found)


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """The second half of `Inputs.writing`, for a path that has been checked."""
    old = _status(path)
    if old is not None and not stat.S_ISREG(old.st_mode):  # a pipe or a device, such as /dev/stdout
        yield Path(path)
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".loopscan-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        draft.touch(0o666 if old is None else stat.S_IMODE(old.st_mode), exist_ok=False)
        yield draft
        draft.replace(target)
    except OSError as error:
        raise LoopscanError(f"Cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def _status(path: StrPath | int) -> os.stat_result | None:
    try:
        return os.stat(path)
    except OSError, ValueError:
        return None


def withdraw_page(path: StrPath | None, *given: StrPath | None) -> None:
    """An earlier page may say that all is well. A notice takes its place, and stays if the scan fails or is killed."""
    if path and os.path.isfile(path) and os.access(path, os.R_OK) and is_signed(Path(path)):
        inputs = Inputs()
        inputs.add(*given)
        inputs.write(path, _NOTICE.encode())

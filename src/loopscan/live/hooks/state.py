"""What a hook remembers between two calls: one small private file for each agent of a session."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from locket import lock_file
from msgspec import Struct, field, msgpack

from loopscan.detect.loops.noise import digest
from loopscan.ingest.locations import folder
from loopscan.live.policy import Memory, Ruling
from loopscan.version import __version__

_LOCK_SECONDS = 1.0
_KEPT_SECONDS = 24 * 3600
_MOST_BYTES = 1 << 20


class State(Struct):
    run: int = 0
    memory: Memory = field(default_factory=Memory)
    judged: list[int] = []
    """The ids of the calls that a batch will show again."""
    awaited: list[int] = []
    """The calls that began and got no event afterwards."""
    endings: dict[int, Ruling] = {}
    """By the call's id, to be said again at its batch: after a failed call, Claude Code ignores the order to stop."""
    version: str = __version__


def state_folder() -> Path:
    return folder("XDG_STATE_HOME", ".local/state") / "loopscan" / "guard"


@contextmanager
def state_of(session: str, agent: str, run: str) -> Iterator[State]:
    """Locked, as the hooks of parallel calls overlap. A new run, or a damaged file, gives a fresh state."""
    state_folder().mkdir(0o700, parents=True, exist_ok=True)
    path = state_folder() / f"{digest(session):016x}-{digest(agent):016x}"
    with lock_file(f"{path}.lock", timeout=_LOCK_SECONDS, retry_period=0.005):
        state = _restored(path)
        if state is None or state.version != __version__ or (run and state.run != digest(run)):
            state = State(digest(run))
            _remove_stale()
        path.unlink(missing_ok=True)  # so that a state which makes the guard fail does so only once
        yield state
        path.write_bytes(msgpack.encode(state))


def forget(session: str) -> None:
    for path in state_folder().glob(f"{digest(session):016x}-*"):
        path.unlink(missing_ok=True)


def _restored(path: Path) -> State | None:
    try:
        with path.open("rb") as file:
            return msgpack.decode(file.read(_MOST_BYTES), type=State)
    except OSError, ValueError:
        return None


def _remove_stale() -> None:
    """Not every session says that it has ended."""
    oldest = time.time() - _KEPT_SECONDS
    for entry in os.scandir(state_folder()):
        with suppress(OSError):
            if entry.stat().st_mtime < oldest:
                os.unlink(entry)

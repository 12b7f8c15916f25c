"""Maps large files, and keeps handing their pages back, so that a file does not count as memory in use.

Payloads are views into the file, and any stage may look at one. A page that is needed again returns by itself.
"""

import mmap
import time
from threading import Lock, Thread
from weakref import WeakSet

_PAUSE_SECONDS = 0.001

_mappings: WeakSet[mmap.mmap] = WeakSet()
_lock = Lock()
_is_releasing = False


def mapped(descriptor: int) -> mmap.mmap:
    global _is_releasing
    data = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    with _lock:
        _mappings.add(data)
        if not _is_releasing and hasattr(mmap, "MADV_DONTNEED"):
            _is_releasing = True
            Thread(target=_release_until_all_are_gone, daemon=True).start()
    return data


def _release_until_all_are_gone() -> None:
    while _release():
        time.sleep(_PAUSE_SECONDS)


def _release() -> bool:
    global _is_releasing
    with _lock:
        for data in _mappings:
            data.madvise(mmap.MADV_DONTNEED)
        _is_releasing = bool(_mappings)
        return _is_releasing

"""Bytes that stay in their file until a slice of them is asked for.

A mapping would do the same, but kills the process when its file is truncated.
"""

import io
import weakref
from typing import IO, Any

from loopscan.errors import Unreadable

_BUFFER_BYTES = 1 << 18


class Window:
    def __init__(self, file: IO[bytes], start: int, size: int, whole: Window | None = None) -> None:
        self._file, self._start, self._size, self._whole = file, start, size, whole
        if whole is None:
            weakref.finalize(self, file.close)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, part: slice) -> bytes:
        start, end, _ = part.indices(self._size)
        self._file.seek(self._start + start)
        data = self._file.read(max(end - start, 0))
        if len(data) < end - start:
            raise Unreadable("the file was cut short while it was being read")
        return data

    def part(self, start: int, size: int) -> Window:
        return Window(self._file, self._start + start, size, self)


Data = bytes | Window


def part_of(data: Data, start: int, end: int) -> Data:
    return data[start:end] if isinstance(data, bytes) else data.part(start, end - start)


def stream_of(data: Data, start: int = 0) -> IO[bytes]:
    stream = io.BytesIO(data) if isinstance(data, bytes) else io.BufferedReader(_Stream(data), _BUFFER_BYTES)
    stream.seek(start)
    return stream


class _Stream(io.RawIOBase):
    def __init__(self, window: Window) -> None:
        self._window, self._place = window, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._place = max(offset + (0, self._place, len(self._window))[whence], 0)
        return self._place

    def readinto(self, buffer: Any) -> int:
        data = self._window[self._place : self._place + len(buffer)]
        buffer[: len(data)] = data
        self._place += len(data)
        return len(data)

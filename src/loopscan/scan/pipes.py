"""A pipe as a log that grows."""

import threading
from queue import SimpleQueue

from loopscan.ingest.discover import STDIN
from loopscan.ingest.files import File, Unit


class Pipe:
    """A thread waits for its bytes, so that a poll need not."""

    def __init__(self, path: str) -> None:
        self.name, self._data = STDIN if path == "-" else path, b""
        self._chunks: SimpleQueue[bytes] = SimpleQueue()
        self.has_ended = False
        threading.Thread(target=self._receive, args=(path,), daemon=True).start()

    def _receive(self, path: str) -> None:
        try:
            with open(0 if path == "-" else path, "rb", buffering=0, closefd=path != "-") as pipe:
                while chunk := pipe.read(1 << 20):
                    self._chunks.put(chunk)
        finally:
            self._chunks.put(b"")

    def unit(self) -> Unit:
        chunks = [self._chunks.get() for _ in range(self._chunks.qsize())]
        self.has_ended |= b"" in chunks
        self._data += b"".join(chunks)
        return Unit([File(self.name, len(self._data), "")], [], piped=self._data)

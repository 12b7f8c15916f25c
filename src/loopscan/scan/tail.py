"""Reads only the lines that were added to a log."""

from msgspec import Struct
from msgspec.structs import replace

from loopscan.errors import Unreadable
from loopscan.ingest.containers.blobs import Blob
from loopscan.ingest.containers.text import read_lines
from loopscan.ingest.document import Document
from loopscan.ingest.files import Span, Unit, load
from loopscan.ingest.format import Format, Reader
from loopscan.ingest.joined import logs_in
from loopscan.model.problems import Problem

_SEAM_BYTES = 256


class Tail(Struct):
    """A reader that has been fed a log up to some line."""

    format: Format
    reader: Reader
    fed: Document
    offset: int
    line: int
    seam: bytes
    """The last bytes that it got. If they are still there, the file was only added to."""

    def feed_new_lines(self, unit: Unit) -> bool:
        """False if the log has to be read anew."""
        file, start = unit.files[0], self.offset - len(self.seam)
        if file.size < self.offset:
            return False
        span = replace(file, piece=Span(0, start, file.size, 1))
        try:
            data = load(span).data[:] if unit.piped is None else unit.piped[start:]
        except Unreadable:
            return False
        if not data.startswith(self.seam):
            return False
        lines = data[len(self.seam) : data.rfind(b"\n") + 1]
        problems: list[Problem] = []
        document = read_lines(Blob(file.path, lines, first_line=self.line), problems)
        document.proof, document.hints, document.noisy = self.fed.proof, self.fed.hints, self.fed.noisy
        begins = self.format.begins
        if begins and (any(map(begins, document.head(1))) or len(logs_in(document, self.format)) > 1):
            return False
        known = {id(session): len(session.unread) for session in self.reader.sessions()}
        self.reader.feed(document)
        for session in self.reader.sessions():
            for _, at, cause in session.unread[known.get(id(session), 0) :]:
                document.unread(at, cause)
        self.offset, self.line = self.offset + len(lines), self.line + lines.count(b"\n")
        self.seam = (self.seam + lines)[-_SEAM_BYTES:]
        return not problems  # which a whole reading may be able to explain


def tail_of(format: Format, document: Document, reader: Reader, file_size: int) -> Tail | None:
    """None unless the reader got the file as it is, up to the end of a line."""
    if not (format.appends and document.lines and document.blocks):
        return None
    data = document.lines.data
    if data[-1:] != b"\n" or len(data) != file_size:
        return None
    line = document.lines.first_line + sum(lines for _, lines, _ in document.blocks())
    return Tail(format, reader, document, len(data), line, data[-_SEAM_BYTES:])

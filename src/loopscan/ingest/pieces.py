"""Divides a large file of many sessions into pieces, which workers can share and the cache can keep one by one."""

from collections.abc import Sequence
from itertools import pairwise

from msgspec.structs import replace

from loopscan.ingest import limits
from loopscan.ingest.containers.blobs import SQLITE_MAGIC, Blob
from loopscan.ingest.containers.text import read_lines
from loopscan.ingest.files import Piece, Rows, Span, Unit, load
from loopscan.ingest.joined import log_starts, recognise
from loopscan.model.problems import Problem


def pieces_of(unit: Unit) -> list[Piece]:
    """None if the unit is to be read whole. That reading also reports whatever is wrong with it."""
    file = unit.files[0]
    size = (
        file.size + sum([side.size for side in unit.sides if side.path.endswith("-wal")]) if unit.sides else file.size
    )
    if size <= limits.DIVIDED_BYTES or len(unit.files) > 1 or file.piece or not file.changed:
        return []
    try:
        blob = load(file)
        pieces = rows_of(blob) if blob.data[:16] == SQLITE_MAGIC else _spans_of(blob)
    except Exception:
        return []
    return pieces if len(pieces) > 1 else []


def as_units(whole: Unit, pieces: Sequence[Piece]) -> list[Unit]:
    file = whole.files[0]
    average = sum(each.size for each in (file, *whole.sides)) // len(pieces) + 1
    shares = (piece.end - piece.start if isinstance(piece, Span) else average for piece in pieces)
    return [Unit([replace(file, piece=p)], whole.sides, share=share) for p, share in zip(pieces, shares, strict=True)]


def share_a_database(units: list[Unit]) -> bool:
    return any(isinstance(unit.files[0].piece, Rows) for unit in units)


def rows_of(blob: Blob) -> list[Piece]:
    from loopscan.ingest.databases import StoredSessions

    problems: list[Problem] = []
    ids = StoredSessions(blob, problems).ids
    return [] if problems else [Rows(number, id) for number, id in enumerate(ids)]


def _spans_of(blob: Blob) -> list[Piece]:
    if blob.data[:1] != b"{" or b"\n" not in blob.data[: limits.DIVIDED_BYTES]:  # as in a file that is one value
        return []
    document = read_lines(blob, [])
    format = recognise(document, document.head(1))
    if format is None or format.begins is None:
        return []
    starts = [(0, 1), *log_starts(document, format, limits.PIECE_BYTES), (len(blob.data), 0)]
    return [Span(number, start, end, line) for number, ((start, line), (end, _)) in enumerate(pairwise(starts))]

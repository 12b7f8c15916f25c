"""The event frame as a file, written in batches so that an archive need not fit in memory."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import polars as pl

from loopscan.errors import LoopscanError
from loopscan.events import Session
from loopscan.frame import to_frame
from loopscan.redact import Redactor

_FORMATS = (".parquet", ".ndjson", ".jsonl", ".csv")
_BATCH_CALLS = 5000


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise LoopscanError(f"Name the output file .parquet, .ndjson or .csv; '{path.name}' is none of these.")


def export(sessions: Iterable[Session], redactor: Redactor, path: Path) -> int:
    """Returns the number of rows."""
    rows, parts = 0, list[Path]()
    with tempfile.TemporaryDirectory() as folder:
        for batch in batches(sessions):
            frame = to_frame(batch, redactor)
            rows += frame.height
            parts.append(Path(folder, f"{len(parts)}.arrow"))
            frame.write_ipc(parts[-1], compression="lz4")
        events, suffix = pl.scan_ipc(parts), path.suffix.lower()
        if suffix == ".parquet":
            events.sink_parquet(path)
        elif suffix == ".csv":
            # A spreadsheet would run a cell that starts like a formula.
            events.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'${1}")).sink_csv(path)
        else:
            events.sink_ndjson(path)
    return rows


def batches(sessions: Iterable[Session]) -> Iterator[list[Session]]:
    """At least one, so that no sessions still give the columns."""
    batch: list[Session] = []
    size = 0
    for session in sessions:
        batch.append(session)
        size += len(session.runs) + len(session.calls)
        if size >= _BATCH_CALLS:
            yield batch
            batch, size = [], 0
    yield batch

"""The event frame of many sessions, made in parts so that an archive need not fit in memory or wait for one core."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from loopscan.errors import LoopscanError
from loopscan.model.events import Session
from loopscan.model.settings import Redaction
from loopscan.redact.redactor import Redactor

if TYPE_CHECKING:  # workers can be forked only before Polars is loaded
    import polars as pl

Part = tuple[list["pl.DataFrame | Path"], Redactor]

_FORMATS = (".parquet", ".ndjson", ".jsonl", ".csv")
_BATCH_CALLS = 5000
_MASKED_COLUMNS = "session", "model", "tool", "call_id", "arguments", "text"


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise LoopscanError(f"Name the output file .parquet, .ndjson or .csv; '{path.name}' is none of these.")


def make_part(sessions: Iterable[Session], level: Redaction, folder: Path | None) -> Part:
    """With a folder, the frames wait there and not in memory."""
    from loopscan.analytics.frame import to_frame

    frames, redactor = list["pl.DataFrame | Path"](), Redactor(level)
    for batch in _batches(sessions):
        frame = to_frame(batch, redactor)
        if folder:
            frame.write_ipc(path := folder / uuid4().hex, compression="lz4")
        frames.append(path if folder else frame)
    return frames, redactor


def joined(parts: list[Part]) -> "pl.LazyFrame":
    """Equal secrets get equal placeholders, whichever parts they are in."""
    import polars as pl

    from loopscan.analytics.frame import SCHEMA

    whole, numbering = [SCHEMA.to_frame().lazy()], Redactor()
    for frames, redactor in parts:
        part = pl.concat([pl.scan_ipc(each, glob=False) if isinstance(each, Path) else each.lazy() for each in frames])
        if changes := numbering.absorb(redactor):
            part = part.with_columns(pl.col(_MASKED_COLUMNS).str.replace_many(changes))
        whole.append(part)
    return pl.concat(whole)


def write(events: "pl.LazyFrame", path: Path) -> int:
    """Returns the number of rows."""
    import polars as pl

    suffix = path.suffix.lower()
    if suffix == ".parquet":
        events.sink_parquet(path)
    elif suffix == ".csv":
        # A spreadsheet would run a cell that starts like a formula.
        events.with_columns(pl.col(pl.String).str.replace(r"^(\s*[=+\-@]|[\t\r])", "'${1}")).sink_csv(path)
    else:
        events.sink_ndjson(path)
    return int(events.select(pl.len()).collect().item())


def _batches(sessions: Iterable[Session]) -> Iterator[list[Session]]:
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

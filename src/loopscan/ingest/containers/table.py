"""Tables as JSON lines: a Parquet file, a CSV file that `loopscan export` wrote, or a frame in memory."""

import io
from typing import TYPE_CHECKING

from loopscan.errors import Unreadable

if TYPE_CHECKING:
    import polars as pl

PARQUET_MAGIC = b"PAR1"
EXPORT_HEADER = b"session,format,run,step,"
FORMULA = r"(\s*[=+\-@]|[\t\r])"
"""A spreadsheet would run a cell that starts like this, so the export puts an apostrophe before it."""


def is_table(head: bytes) -> bool:
    return head.startswith((PARQUET_MAGIC, EXPORT_HEADER))


def as_json_lines(data: bytes) -> bytes:
    import polars as pl

    try:
        if data.startswith(PARQUET_MAGIC):
            return json_lines_of(pl.read_parquet(io.BytesIO(data)))
        cells = pl.read_csv(io.BytesIO(data), infer_schema=False)
        return json_lines_of(cells.select(pl.all().str.replace(f"^'{FORMULA}", "${1}")))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise Unreadable(f"unreadable table ({type(error).__name__})") from None  # its text could quote the log


def json_lines_of(frame: pl.DataFrame) -> bytes:
    import polars as pl

    frame.drop(pl.selectors.binary(), pl.selectors.object()).write_ndjson(lines := io.BytesIO())
    return lines.getvalue()

"""The event frame of many sessions, made in parts so that an archive need not fit in memory or wait for one core.

Workers write their rows as JSON lines, which spares each of them the import of Polars.
"""

import os
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec.json import Encoder

from loopscan.errors import LoopscanError
from loopscan.ingest.containers.table import EXPORT_HEADER, FORMULA, PARQUET_MAGIC
from loopscan.ingest.formats.event_frame import Row
from loopscan.model.events import Session
from loopscan.model.settings import Redaction
from loopscan.redact.redactor import Redactor
from loopscan.report.event_rows import rows_of

if TYPE_CHECKING:
    import polars as pl

Part = tuple[bytes | Path, int, dict[int, str]]
"""Its rows, how many they are, and the secrets that were masked in them."""

_FORMATS = (".parquet", ".ndjson", ".jsonl", ".csv")
_MASKED_COLUMNS = "session", "model", "tool", "call_id", "arguments", "text", "details"
_INTEGERS = "run", "step", "line", "time", "exit_code", "_step", "_tokens"


def check_format(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS:
        raise LoopscanError(f"Name the output file .parquet, .ndjson or .csv; '{path.name}' is none of these.")


def is_export(path: Path) -> bool:
    """An earlier export may be replaced, though it lies among the logs."""
    with path.open("rb") as file:
        head = file.read(2000)
        if head.startswith(PARQUET_MAGIC):  # its columns are named at its end
            file.seek(max(0, path.stat().st_size - 2**20))
            return b"call_step" in file.read()
    return head.startswith(EXPORT_HEADER) or (head.startswith(b'{"session":') and b',"call_step":' in head)


def make_part(sessions: Iterable[Session], level: Redaction, folder: Path | None) -> Part:
    """With a folder, the rows wait there and not in memory."""
    redactor, encode, count = Redactor(level), Encoder().encode_lines, 0
    path = folder and folder / os.urandom(8).hex()
    with path.open("wb") if path else BytesIO() as file:
        for session in sessions:
            file.write(encode(rows := rows_of(session, redactor)))
            count += len(rows)
        return file.getvalue() if isinstance(file, BytesIO) else Path(file.name), count, redactor.kinds


def joined(parts: list[Part]) -> pl.LazyFrame:
    """Equal secrets get equal placeholders, whichever parts they are in."""
    import polars as pl

    schema: dict[str, Any] = {
        name: pl.Int64 if name.endswith(_INTEGERS) else pl.String for name in Row.__struct_fields__
    }
    schema["cost_usd"] = pl.Float64
    whole, numbering = [pl.LazyFrame(schema=schema)], Redactor()
    for rows, count, secrets in parts:
        if count:
            part = pl.scan_ndjson(rows, schema=schema)
            if changes := numbering.absorb(Redactor(known=secrets)):
                part = part.with_columns(pl.col(_MASKED_COLUMNS).str.replace_many(changes))
            whole.append(part)
    return pl.concat(whole).cast({"time": pl.Datetime("ms", "UTC")})


def write(events: pl.LazyFrame, path: Path, ending: str) -> None:
    import polars as pl

    if ending == ".parquet":
        events.sink_parquet(path)
    elif ending == ".csv":
        events.with_columns(pl.col(pl.String).str.replace(f"^{FORMULA}", "'${1}")).sink_csv(path)
    else:
        events.sink_ndjson(path)

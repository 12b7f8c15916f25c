"""All the tables of an audit as plain data, which the JSON report holds as it is."""

import polars as pl

from loopscan.analytics.tables import KEYS, Tables
from loopscan.model.payloads import Json

_SESSIONS = 25


def roll_up(tables: Tables) -> Json:
    return {
        "totals": tables.totals,
        "groups": _rows(tables.groups()),
        **{f"by_{key}": _rows(tables.by(key)) for key in KEYS},
        "costliest_sessions": _rows(tables.costliest(_SESSIONS)),
        "unpriced_models": _rows(tables.unpriced()),
    }


def _rows(table: pl.DataFrame) -> list[Json]:
    return table.drop("finding_index", strict=False).to_dicts()

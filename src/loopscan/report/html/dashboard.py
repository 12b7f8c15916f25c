"""An audit as a folder: an index, a page for each flagged session, and one copy of Plotly."""

import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace
from xxhash import xxh3_64_hexdigest

from loopscan.errors import LoopscanError
from loopscan.ingest.files import Unit
from loopscan.model.events import Session
from loopscan.model.problems import FileCounts
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult
from loopscan.outputs import SIGNATURE, is_signed, replacing, withdraw_page
from loopscan.report.html.rendering import plotly_source
from loopscan.report.html.session_page import Shown, flagged_in, render_for_dashboard
from loopscan.scan.revisit import revisit_all
from loopscan.scan.workers import Workers

if TYPE_CHECKING:
    from loopscan.analytics.tables import Tables

_INDEX, _PLOTLY, _PAGES = "index.html", "plotly.min.js", "sessions"
_PAGE_EFFORT = 6


def write_dashboard(folder: Path, results: Results, tables: Tables, units: list[Unit], workers: Workers) -> Path:
    """Returns the path of the index, which is written last."""
    from loopscan.report.html.dashboard_index import render_index  # the workers need no Polars

    flagged = flagged_in(results)
    _prepare(folder, flagged)
    shared = Results(by_session=[], problems=results.problems, files=FileCounts(), settings=results.settings)
    revisit_all(partial(_write_page, folder=folder, shared=shared), flagged, units, workers, _PAGE_EFFORT)
    pages = {id(result): _page_name(result) for result in flagged}
    page = render_index(results, tables, [pages.get(id(result)) for result in results.by_session], _PLOTLY)
    _write(folder / _INDEX, page)
    return folder / _INDEX


def _prepare(folder: Path, flagged: list[SessionResult]) -> None:
    """Refuses before anything is written if a file that loopscan did not write is in the way."""
    wanted = {folder / name for name in (_INDEX, _PLOTLY, *map(_page_name, flagged))}
    in_the_way = [path for path in sorted(wanted) if os.path.lexists(path) and not _is_ours(path)]
    if in_the_way or (folder / _PAGES).is_symlink():
        path = in_the_way[0] if in_the_way else folder / _PAGES
        raise LoopscanError(f"{path} was not written by loopscan, so it is left alone. Choose another --out folder.")
    withdraw_page(folder / _INDEX)
    (folder / _PAGES).mkdir(parents=True, exist_ok=True)
    for stale in set((folder / _PAGES).glob("[0-9a-f]" * 16 + ".html")) - wanted:
        if _is_ours(stale):
            stale.unlink()
    _write(folder / _PLOTLY, f"/* {SIGNATURE} */\n{plotly_source()}")


def _write_page(session: Session, result: SessionResult, unit: Unit, folder: Path, shared: Results) -> None:
    sources = {result.summary.source, *(file.path for file in unit.files)}
    own = replace(shared, by_session=[result], problems=[each for each in shared.problems if each.source in sources])
    _write(folder / _page_name(result), render_for_dashboard(Shown(session, result, unit), own, f"../{_PLOTLY}"))


def _page_name(result: SessionResult) -> str:
    """A hash, so that no name from a log ever chooses a path."""
    identity = f"{result.summary.source} {result.summary.id} {result.place}"
    return f"{_PAGES}/{xxh3_64_hexdigest(identity.encode(errors='replace'))}.html"


def _is_ours(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and is_signed(path)


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(text.encode())

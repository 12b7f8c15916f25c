"""An audit as a folder: an index, a page for each flagged session, and one copy of Plotly."""

import os
from pathlib import Path

from xxhash import xxh3_64_hexdigest

from loopscan.errors import LoopscanError
from loopscan.model.findings import worst_first
from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult
from loopscan.redact.redactor import Redactor
from loopscan.report import phrases
from loopscan.report.html.rendering import SIGNATURE, plotly_source, render
from loopscan.report.overview import headline, overview

PLOTLY = "plotly.min.js"
_PAGES = "sessions"
_ROWS_WITHOUT_SCRIPT = 25


def page_name(result: SessionResult) -> str:
    """A hash, so that no name from a log ever chooses a path."""
    identity = f"{result.summary.source} {result.summary.id} {result.place}"
    return f"{_PAGES}/{xxh3_64_hexdigest(identity.encode(errors='replace'))}.html"


def _is_ours(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return SIGNATURE.encode() in file.read(100)


def prepare(folder: Path, flagged: list[SessionResult]) -> None:
    """Refuses before anything is written if a file that loopscan did not write is in the way."""
    wanted = {folder / name for name in ("index.html", PLOTLY, *map(page_name, flagged))}
    in_the_way = [path for path in sorted(wanted) if os.path.lexists(path) and not _is_ours(path)]
    if in_the_way or (folder / _PAGES).is_symlink():
        path = in_the_way[0] if in_the_way else folder / _PAGES
        raise LoopscanError(f"{path} was not written by loopscan, so it is left alone. Choose another --out folder.")
    (folder / _PAGES).mkdir(parents=True, exist_ok=True)
    for stale in set((folder / _PAGES).glob("[0-9a-f]" * 16 + ".html")) - wanted:
        if _is_ours(stale):
            stale.unlink()
    (folder / PLOTLY).write_bytes(f"/* {SIGNATURE} */\n{plotly_source()}".encode())


def write_index(folder: Path, results: Results, rollup: Json) -> Path:
    redactor = Redactor(results.settings.redact)
    found = [(f, result) for result in results.by_session for f in result.findings if f.severity != "info"]
    rows = [
        {
            "severity": f.severity,
            "summary": f.summary,
            "kind": phrases.label(f),
            "model": f.model or "",
            "day": (f.started or "")[:10],
            "calls": f.wasted.calls,
            "usd": f.wasted.cost_usd,
            "cost": phrases.money(f.wasted) if f.wasted.cost_usd else "",
            "log": redactor.name(os.path.basename(f.source)),
            "page": f"{page_name(result)}#{f.id}",
        }
        for f, result in sorted(found, key=lambda pair: worst_first(pair[0]))
    ]
    page = render(
        "dashboard.html",
        "dashboard.js",
        {
            "rows": rows,
            "days": [row for row in rollup["by_day"] if row["day"][0].isdigit()],
            "models": rollup["by_model"][:15],
        },
        PLOTLY,
        headline=headline(results, rollup["totals"]),
        overview=overview(results, rollup["totals"]),
        rollup=rollup,
        results=results,
        rows=rows[:_ROWS_WITHOUT_SCRIPT],
        problems=[(redactor.name(os.path.basename(p.source)), p) for p in results.problems[:10]],
    )
    (folder / "index.html").write_bytes(page.encode())
    return folder / "index.html"

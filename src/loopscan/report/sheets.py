"""An audit's tables as rows of text, which the terminal and Markdown each lay out in their own way."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from loopscan.model.payloads import Json
from loopscan.model.results import Results
from loopscan.redact.redactor import inert
from loopscan.report import phrases
from loopscan.report.overview import SPLIT, main_part
from loopscan.report.phrases import dollars, plural

if TYPE_CHECKING:
    from loopscan.analytics.tables import Key, Tables

LEGEND = "~ estimated from tokens, + leaves out what has no price or usage, - unknown."
_GROUPS, _ROWS, _DAYS = 8, 5, 7


class Line(NamedTuple):
    name: str
    figures: Sequence[str]
    notes: Sequence[str] = ()
    """Further lines under the name."""
    severity: str = ""


class Sheet(NamedTuple):
    title: str
    columns: Sequence[str]
    lines: list[Line]
    hidden: int = 0
    """How many more rows the table has."""


class Audit(NamedTuple):
    """All that is shown of the tables."""

    totals: Json
    sheets: list[Sheet]
    folder: str
    """Left off each path."""


def tabulate(results: Results, tables: Tables, keys: Sequence[Key], everything: bool) -> Audit:
    """With `keys`, only the tables by those, in full."""
    sheets = Sheets(results, tables, everything or bool(keys))
    if keys:
        chosen = [sheet for key in keys for sheet in sheets.by(key)]
        return Audit(tables.totals, chosen, inert(sheets.folder) if "folder" in keys else "")
    return Audit(tables.totals, list(sheets.usual()), inert(sheets.folder))


class Sheets:
    def __init__(
        self, results: Results, tables: Tables, everything: bool = False, shorten: Callable[[str], str] | None = None
    ) -> None:
        self._results, self._tables, self._everything = results, tables, everything
        self._sources = [result.summary.source for result in results.by_session]
        self.folder = _common_folder(self._sources)
        self._shorten = shorten or (lambda source: inert(source.removeprefix(self.folder)))

    def usual(self) -> Iterator[Sheet]:
        """A table by agent or harness says something only where there are several."""
        totals, tables = self._tables.totals, self._tables
        keys: list[Key] = ["model", *(key for key in ("agent", "harness") if tables.has_several(key))]
        keys += ["day"] if any(result.summary.start for result in self._results.by_session) else []
        by_key = {key: self._rows_by(key) for key in keys}
        if totals["incidents"] or totals["continued"]:
            yield self._worst()
            yield from (self._waste(key) for key in ("kind", "tool"))
            yield from (self._incidents(key, rows) for key, rows in by_key.items())
        if totals["input_tokens"] is not None or totals["spent_usd"] is not None:
            yield self._costliest()
            for key, rows in by_key.items():
                if key != "harness":
                    yield self._spending(key, [row for row in rows if row["input_tokens"] or row["spent_usd"]])
        if totals["unpriced_tokens"]:
            yield self._unpriced()

    def by(self, key: Key) -> Iterator[Sheet]:
        if key == "tool" or key == "kind":
            yield self._waste(key)
        else:
            yield self._incidents(key, rows := self._rows_by(key))
            yield self._spending(key, rows)

    def _rows_by(self, key: Key) -> list[Json]:
        """The latest day comes first, and folders lose the start that they share."""
        rows = self._tables.by(key).to_dicts()
        for row in rows if key == "folder" else ():
            row[key] = (row[key] + os.sep).removeprefix(self.folder).removesuffix(os.sep) or "."
        return rows[::-1] if key == "day" else rows

    def _sheet(self, title: str, columns: Sequence[str], lines: list[Line], most: int) -> Sheet:
        shown = lines if self._everything else lines[:most]
        return Sheet(title, columns, shown, len(lines) - len(shown))

    def _worst(self) -> Sheet:
        table = self._tables.groups()
        if self._results.has_baseline:
            table = table.sort("all_known", maintain_order=True)
        lines = list(map(self._group, (table if self._everything else table.head(_GROUPS)).to_dicts()))
        return Sheet(
            "Worst incidents by waste", ("Incident", "Calls", "Tokens", "Cost"), lines, len(table) - len(lines)
        )

    def _group(self, row: Json) -> Line:
        """A group is named as a group, so that its totals never stand beside the words of one incident."""
        place, count = self._place(row["source"], row["first_line"]), row["incidents"] + row["continued"]
        marks = [f"group {row['group']}", *(["began outside the filters"] if not row["incidents"] else [])]
        if self._results.has_baseline:
            marks.append("known" if row["all_known"] else "worse" if row["any_worse"] else "new")
        if count == 1:
            name, notes = row["summary"], [" · ".join([row["kind"], *marks, place])]
        else:
            name = f"{phrases.group_name(row)}: {count:,} incidents in {plural(row['sessions'], 'session')}"
            notes = [f"the worst: {row['summary']}", " · ".join([*marks, place])]
        figures = f"{row['wasted_calls']:,}", phrases.wasted_tokens(row), phrases.wasted(row)
        return Line(name, figures, notes, "critical" if row["critical"] else "warning")

    def _waste(self, key: Key) -> Sheet:
        lines = [
            Line(row[key], [*(f"{row[n]:,}" for n in ("incidents", "sessions", "wasted_calls")), phrases.wasted(row)])
            for row in self._rows_by(key)
        ]
        return self._sheet(f"By {key}", (key.title(), "Incidents", "Sessions", "Wasted calls", "Wasted"), lines, _ROWS)

    def _incidents(self, key: Key, rows: list[Json]) -> Sheet:
        lines = []
        for row in rows:
            rate = f"{row['loop_rate']:.1%}", phrases.interval(row["loop_rate_low"], row["loop_rate_high"])
            counts = [f"{row[name]:,}" for name in ("loops", "budget_stops", "provider_errors", "other_faults")]
            figures = f"{row['runs']:,}", *(rate if row["runs"] else "--"), *counts, phrases.wasted(row)
            lines.append(Line(inert(row[key]), figures))
        columns = key.title(), "Runs", "Runs that\nloop", "95%\ninterval", "Loops", "Budget\nstops", "Provider\nerrors"
        return self._sheet(f"By {key}", (*columns, "Other", "Wasted"), lines, _DAYS if key == "day" else _ROWS)

    def _spending(self, key: Key, rows: list[Json]) -> Sheet:
        lines = []
        for row in rows if key == "day" else sorted(rows, key=lambda row: -row["spent_weight"]):
            split = ["-" if row[name] is None else dollars(row[name]) for name in SPLIT]
            lines.append(Line(inert(row[key]), (_tokens(row), *split, phrases.spent(row))))
        columns = key.title(), "Tokens", *(name.capitalize().replace(" ", "\n") for name in SPLIT.values()), "Spent"
        return self._sheet(f"Spending by {key}", columns, lines, _DAYS if key == "day" else _ROWS)

    def _costliest(self) -> Sheet:
        lines, total = [], self._tables.totals["spent_usd"]
        sessions_in = Counter(self._sources)
        for row in self._tables.costliest(None if self._everything else _ROWS).to_dicts():
            found = plural(row["incidents"], "incident") if row["incidents"] else "no incident"
            share = f"{row['spent_usd'] / total:.0%}" if total and row["spent_usd"] else "-"
            note = " · ".join(filter(None, (row["model"], found, main_part(row))))
            place = self._place(row["source"], None)
            name = place if sessions_in[row["source"]] == 1 else f"{place}, session {row['session']}"
            lines.append(Line(name, (f"{row['turns']:,}", _tokens(row), phrases.spent(row), share), [note]))
        hidden = len(self._results.by_session) - len(lines)
        return Sheet("Costliest sessions", ("Session", "Turns", "Tokens", "Spent", "Share"), lines, hidden)

    def _unpriced(self) -> Sheet:
        rows = self._tables.unpriced().to_dicts()
        lines = [Line(row["model"], (f"{row['sessions']:,}", phrases.tokens(row["tokens"]))) for row in rows]
        return self._sheet("Models that need a price in loopscan.toml", ("Model", "Sessions", "Tokens"), lines, _ROWS)

    def _place(self, source: str, line: int | None) -> str:
        return self._shorten(source) + (f":{line}" if line else "")


def _tokens(row: Json) -> str:
    if row["input_tokens"] is None:
        return "-"
    return phrases.tokens(row["input_tokens"] + row["output_tokens"]) + ("+" if row["unmeasured_turns"] else "")


def _common_folder(sources: list[str]) -> str:
    """`os.path.commonpath` would mangle URLs, and refuses a mix of relative and absolute paths."""
    folder = max(sources, default="")
    first = min(sources, default="")
    while folder and not (folder.endswith(os.sep) and first.startswith(folder)):
        folder = folder[:-1]
    return folder

"""Probe results as a table, a page and dumps."""

import re
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

import orjson
from rich.console import Console
from rich.text import Text

from loopscan.model.payloads import Json
from loopscan.outputs import Inputs
from loopscan.probe.trials import Plan, Trial
from loopscan.report.audit_terminal import table_of

_COLOURS = {"PASS": "green", "WARN": "yellow", "FAIL": "bold red", "ERROR": "magenta"}
_LEGEND = "PASS answers at once, WARN after extra calls; FAIL loops or writes a call as text; ERROR gives no verdict."


def _grid(rows: list[Json]) -> tuple[list[str], dict[str, list[Json]]]:
    by_model: dict[str, list[Json]] = {}
    for row in rows:
        rates = " ".join(f"{rate:.0%} {grade.lower()}" for grade, rate in row["rates"].items() if rate)
        pace = f"{row['rounds']:g} round{'' if row['rounds'] == 1 else 's'}, {row['seconds']:.1f} s"
        by_model.setdefault(row["model"], []).append(row | {"lines": [pace, rates] if row["trials"] > 1 else [pace]})
    return list(dict.fromkeys(row["scenario"] for row in rows)), by_model


def print_table(rows: list[Json], console: Console) -> None:
    scenarios, by_model = _grid(rows)
    table = table_of("Does the model answer once its work is done?", "Model", *scenarios)
    for column in table.columns:
        column.no_wrap, column.justify = False, "left"
    for model, cells in by_model.items():
        texts = (
            Text.assemble((c["status"], _COLOURS[c["status"]]), ("\n" + "\n".join(c["lines"]), "dim")) for c in cells
        )
        table.add_row(Text(model), *texts)
    console.print(table, Text(f"\n{_LEGEND}", "dim"))
    faults = ((row["model"], row["detail"]) for row in rows if row["status"] in ("FAIL", "ERROR"))
    for model, detail in dict.fromkeys(faults):
        console.print(Text(f"{model}: {detail}"))


def as_html(rows: list[Json], plan: Plan) -> str:
    from loopscan.report.html.rendering import render

    date = datetime.now(UTC).strftime("%Y-%m-%d %H:%M UTC")
    return render("probe.html", plan=plan, by_model=_grid(rows)[1], date=date, legend=_LEGEND)


def save_dumps(trials: list[Trial], folder: Path, inputs: Inputs) -> int:
    """One file for each trial, never in place of an earlier one."""
    folder.mkdir(parents=True, exist_ok=True)
    answered = [trial for trial in trials if trial.exchanges]
    for trial in answered:
        stem = re.sub(r"[^\w-]", "_", f"{trial.model}-{trial.scenario}")[:150]
        path = next(free for n in count(1) if not (free := folder / f"{stem}-{n}.jsonl").exists())
        # The id keeps equal trials apart when they are analysed together.
        lines = (orjson.dumps({"test_id": path.stem} | each) + b"\n" for each in trial.exchanges)
        inputs.write(path, b"".join(lines))
    return len(answered)

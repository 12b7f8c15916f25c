"""Label tables, and the logs that they judge."""

import csv
import sys
from dataclasses import dataclass, field
from pathlib import Path

from loopscan.detect.incident import Case, Incident
from loopscan.detect.loops.steps import Step, step_of
from loopscan.detect.registry import incidents_in
from loopscan.ingest.discover import discover
from loopscan.ingest.read import UnitReader
from loopscan.model.events import Session
from loopscan.model.settings import Settings

_LABELS = {"loop": True, "none": False, "benign": False, "unclear": None}


@dataclass
class Label:
    is_loop: bool | None
    """None is not scored."""
    lines: tuple[int, int] | None = None
    """The part of the file that it judges, if not all."""
    spans: list[tuple[int, int]] = field(default_factory=list)
    """The calls that each loop spans."""
    wasted: int = 0
    reason: str = ""


@dataclass
class Prepared:
    """A session with all that does not depend on the weights."""

    case: Case
    steps: dict[int, Step]
    unknown_tools: list[Incident]


@dataclass
class Log:
    name: str
    source: str
    labels: list[Label]
    sessions: list[Prepared]


def read_logs(folder: Path, table: Path) -> list[Log]:
    with table.open(encoding="utf-8") as lines:
        rows = [row for row in csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE) if row["label"] in _LABELS]
    logs = {row["file"]: Log(row["file"], row.get("source") or folder.name, [], []) for row in rows}
    for row in rows:
        logs[row["file"]].labels.append(_label(row))
    if any("first_line" in row for row in rows):  # such a table lists every run that may hold a loop
        logs = {path.name: Log(path.name, folder.name, [], []) for path in sorted(folder.iterdir())} | logs
    for log in logs.values():
        if not (path := folder / log.name).exists():  # it would be scored as a log with no alarm
            sys.exit(f"{table} names {path}, which does not exist.")
        units = discover([str(path)]).units
        log.sessions = [_prepared(session) for unit in units for session in UnitReader(unit).open().sessions()]
    return list(logs.values())


def _label(row: dict[str, str]) -> Label:
    spans = [[int(end) for end in span.split("-")] for span in row.get("spans", "").split(",") if span.strip("-")]
    return Label(
        _LABELS[row["label"]],
        (int(row["first_line"]), int(row["last_line"])) if "first_line" in row else None,
        [(span[0], span[-1]) for span in spans],
        int(row.get("wasted") or 0),
        row.get("reason", ""),
    )


def _prepared(session: Session) -> Prepared:
    case = Case(session, settings := Settings())
    unknown = [each for each in incidents_in(case) if each.category == "unknown-tool"]
    claimed = {event.step for incident in unknown for event in incident.events}
    calls = (call for call in session.calls if call.step not in claimed)
    return Prepared(case, {call.step: step_of(call, session.harness, settings).settled() for call in calls}, unknown)

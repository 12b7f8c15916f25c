"""A scan's results, and everything that can be made of them."""

from __future__ import annotations  # so that `inspect.signature` needs none of the late imports

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from msgspec.structs import replace

from loopscan.analytics.gates import Accept, FailOn, apply_ceiling
from loopscan.api.sources import StrPath
from loopscan.detect.incident import Incident
from loopscan.errors import LoopscanError
from loopscan.explain.findings import examine
from loopscan.ingest.files import Piped, Unit
from loopscan.model.events import Session
from loopscan.model.findings import Finding, worst_first
from loopscan.model.payloads import Json
from loopscan.model.problems import Problem
from loopscan.model.results import Results
from loopscan.model.settings import Settings
from loopscan.model.summaries import SessionResult, SessionSummary
from loopscan.redact.redactor import Redactor
from loopscan.scan.depth import Depth
from loopscan.scan.pipeline import inputs_of, scan
from loopscan.scan.revisit import Visit, revisit, revisit_all, revisit_in_parts
from loopscan.scan.workers import Workers

if TYPE_CHECKING:
    import polars as pl

    from loopscan.analytics.frames import Frames
    from loopscan.analytics.tables import Tables
    from loopscan.outputs import Inputs
    from loopscan.replay.sessions import Guards
    from loopscan.replay.tuning import Replayed
    from loopscan.report.export import Part
    from loopscan.report.session_view import SessionView

_MASKING_EFFORT, _STEPS_EFFORT = 10, 2


class Report:
    """What a scan found. Methods that need more than the findings read the logs again."""

    def __init__(self, results: Results, units: list[Unit], workers: Workers) -> None:
        self.results, self.units, self.workers = results, units, workers
        self.inputs = inputs_of(results, units)
        """Every output is written through it. Not public."""

    @property
    def sessions(self) -> list[SessionSummary]:
        return self.results.sessions

    @property
    def findings(self) -> list[Finding]:
        return self.results.findings

    @property
    def problems(self) -> list[Problem]:
        return self.results.problems

    @property
    def complete(self) -> bool:
        """Whether a session was found and all input could be read."""
        return self.results.complete

    @cached_property
    def events(self) -> pl.DataFrame:
        """A row for each user turn, assistant turn, tool call, tool result and marker."""
        from loopscan.report.export import joined

        return joined(self._event_parts(None)).collect()

    @cached_property
    def frames(self) -> Frames:
        """Polars frames of the sessions, turns, calls, findings, spending and waste."""
        from loopscan.analytics.frames import Frames

        return Frames(self.results, partial(_visit_steps, self.results.by_session, self.units, self.workers.jobs))

    @cached_property
    def tables(self) -> Tables:
        """The queries over those frames, from which every figure of an audit comes."""
        from loopscan.analytics.tables import Tables

        return Tables(self.frames)

    @cached_property
    def rollup(self) -> Json:
        """All the tables as plain data."""
        from loopscan.analytics.rollup import roll_up

        return roll_up(self.tables)

    def gate(self, fail_on: FailOn, baseline: StrPath | None, accept: Accept, max_rate: float | None) -> None:
        """Decides which findings fail a pipeline. Not public."""
        for name, value, choices in ("fail_on", fail_on, get_args(FailOn)), ("accept", accept, get_args(Accept)):
            if value not in choices:
                raise LoopscanError(f"{name} takes {', '.join(choices)}, not '{value}'.")
        results = self.results
        results.has_baseline, results.known, results.worse, results.ceiling = False, frozenset(), {}, None
        if baseline:
            from loopscan.analytics.baseline import apply_baseline
            from loopscan.analytics.saved import read_report

            self.inputs.add(baseline)
            apply_baseline(results, read_report(Path(baseline), "baseline"), accept)
        if max_rate is not None:
            apply_ceiling(results, max_rate, fail_on)

    def to_dict(self, with_rollup: bool = False) -> Json:
        from loopscan.report.json_report import as_data

        return as_data(self.results, self.rollup if with_rollup else None)

    def to_markdown(self, with_rollup: bool = False) -> str:
        from loopscan.report.markdown import as_markdown

        return as_markdown(self.results, self.tables if with_rollup else None)

    def to_html(self) -> str:
        """One self-contained page on the worst sessions."""
        from loopscan.report.html.session_page import render_ticket

        return render_ticket(self.results, self.units)

    def write_dashboard(self, folder: StrPath) -> Path:
        """Returns the path of its index."""
        from loopscan.report.html.dashboard import write_dashboard

        workers = Workers(self.workers.jobs, progress=self.workers.progress)
        return write_dashboard(Path(folder).absolute(), self.results, self.tables, self.units, workers)

    def export(self, path: StrPath) -> int:
        """Writes the events as Parquet, NDJSON or CSV, by the file's ending. Returns the number of rows."""
        from tempfile import TemporaryDirectory

        from loopscan.report.export import check_format, is_export, joined, write

        check_format(Path(path))
        with self.inputs.writing(path, is_export) as draft, TemporaryDirectory() as folder:
            parts = self._event_parts(Path(folder))
            write(joined(parts), draft, Path(path).suffix.lower())
        return sum([count for _, count, _ in parts])

    def excerpt(self, finding: Finding | str | None = None) -> bytes:
        """A short redacted transcript that still shows this finding, by default the worst."""
        from loopscan.report.excerpt import make_excerpt

        if not self.findings:
            raise LoopscanError("There is no incident to make an excerpt of.")
        chosen = self.finding(finding) if isinstance(finding, str) else finding or min(self.findings, key=worst_first)
        for session, incidents in self.incidents([chosen]):
            return make_excerpt(session, incidents[chosen.id], self.results.settings)
        raise LoopscanError("The log changed while it was being read. Try again.")

    def finding(self, id: str) -> Finding:
        """By its id or the start of it, or the worst of a group."""
        named = [each for each in self.findings if id == each.group or (id and each.id.startswith(id))]
        if not named:
            raise LoopscanError(f"There is no finding or group '{id}' here. `loopscan analyze` prints the ids.")
        if len({each.id for each in named if each.group != id}) > 1:
            raise LoopscanError(f"Several findings have an id that starts with '{id}'. Give more of it.")
        return min(named, key=worst_first)

    def __reduce__(self) -> tuple[object, ...]:
        """For the way back from a user's worker process."""
        return _restored, (self.results, self.units, self.workers.jobs, self.inputs)

    def __repr__(self) -> str:
        from loopscan.report.overview import conclusion

        return f"<Report: {conclusion(self.results)}>"

    def _repr_html_(self) -> str:
        from loopscan.report.notebook import report_html

        return report_html(self.results)

    def view(self, result: SessionResult) -> SessionView:
        """One session's steps. Not public."""
        from loopscan.report.session_view import SessionView

        [(session, _)] = revisit([result], self.units)
        return SessionView(session, result, self.results.settings, self._redactor())

    def replay(self, guards: Guards) -> Replayed:
        """What loop guards would have done. Not public."""
        from loopscan.replay.sessions import replay_session
        from loopscan.replay.tuning import tune

        settings, sessions = self.results.settings, self.results.by_session
        visit = partial(replay_session, guards=guards, settings=settings, tune=len(sessions) > 1)
        both = revisit_all(visit, sessions, self.units, self.workers)
        asked, choices = ([replay for pair in both for replay in pair[side]] for side in (0, 1))
        return tune(asked, choices)

    def incidents(self, findings: Iterable[Finding]) -> Iterator[tuple[Session, dict[str, Incident]]]:
        """The sessions behind these findings, each with its unredacted incidents by finding id. Not public."""
        wanted = {id(finding): finding.id for finding in findings}
        holders = [r for r in self.results.by_session if any(id(finding) in wanted for finding in r.findings)]
        ids = set(wanted.values())
        for session, _ in revisit(holders, self.units):
            examined = examine(session, self.results.settings, self._redactor())
            if found := {finding.id: incident for finding, incident in examined if finding.id in ids}:
                yield session, found

    def _redactor(self) -> Redactor:
        return Redactor(self.results.settings.redact, self.results.secrets)

    def _event_parts(self, folder: Path | None) -> list[Part]:
        from loopscan.report.export import make_part

        level, sessions = self.results.settings.redact, self.results.by_session
        make = partial(make_part, level=level, folder=folder)
        if level == "strict":  # it numbers every word, which takes one count
            return [make(session for session, _ in revisit(sessions, self.units))]
        workers = Workers(self.workers.jobs, meanwhile=_load_polars)
        return revisit_in_parts(make, sessions, self.units, workers, _MASKING_EFFORT)


def _restored(results: Results, units: list[Unit], jobs: int | None, inputs: Inputs) -> Report:
    report = Report(results, units, Workers(jobs))
    report.inputs = inputs
    return report


def _visit_steps[R](sessions: list[SessionResult], units: list[Unit], jobs: int | None, visit: Visit[R]) -> list[R]:
    return revisit_all(visit, sessions, units, Workers(jobs), _STEPS_EFFORT)


def _load_polars() -> None:
    import polars  # noqa: F401


def report_on(
    sources: Sequence[str | Piped], settings: Settings, workers: Workers, cache: bool, depth: Depth = Depth.FINDINGS
) -> Report:
    # Dismissals change nothing in a scan, so a new one need not empty the cache.
    results, units = scan(sources, replace(settings, dismiss=()), workers, cache, depth)
    results.settings = settings
    return Report(results, units, workers)

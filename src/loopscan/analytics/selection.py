"""Narrows results to the sessions, turns and findings that the user asked about."""

import re
import time
from dataclasses import asdict, dataclass
from datetime import date
from fnmatch import fnmatch
from functools import cached_property
from math import inf
from typing import TypedDict

from msgspec import ValidationError, convert, structs
from msgspec.structs import replace

from loopscan.errors import LoopscanError
from loopscan.model.costs import Subtotal
from loopscan.model.findings import Finding
from loopscan.model.payloads import epoch, iso
from loopscan.model.results import Dismissed, Results
from loopscan.model.settings import Dismissal, Settings, SettingsBySecond
from loopscan.model.summaries import SessionResult

_DAY = 86400
_SECONDS = {"m": 60, "h": 3600, "d": _DAY, "w": 7 * _DAY}


class Filters(TypedDict, total=False):
    session: str | None
    since: str | date | None
    until: str | date | None
    model: str | None
    agent: str | None


@dataclass(frozen=True)
class Selection:
    session: str | None = None
    since: str | None = None
    until: str | None = None
    model: str | None = None
    agent: str | None = None

    @classmethod
    def of(cls, results: Results) -> Selection:
        """The one that was applied. An age such as 7d stays fixed to the moment of the scan."""
        selection = cls(**results.filters)
        vars(selection)["window"] = results.window
        return selection

    @classmethod
    def from_filters(cls, filters: Filters) -> Selection:
        given = {name: value.isoformat() if isinstance(value, date) else value for name, value in filters.items()}
        if unknown := given.keys() - Filters.__annotations__:
            raise TypeError(f"There is no filter '{min(unknown)}'. Choose from: {', '.join(Filters.__annotations__)}.")
        try:
            return convert(given, cls)
        except ValidationError as error:
            raise LoopscanError(f"Bad filter: {error}") from None

    @cached_property
    def window(self) -> tuple[float, float]:
        """The first second in it, and the first one after it."""
        since = -inf if self.since is None else _moment(self.since, "--since")
        if self.until is None:
            return since, inf
        until = _moment(self.until, "--until") + (_DAY if re.fullmatch(r"[\d-]+", self.until) else 1)
        if until <= since:
            raise LoopscanError(f"--until {self.until} comes before --since {self.since}.")
        return since, until

    def fitted(self, settings: Settings) -> Settings:
        """The settings for a scan that this can be applied to. Refuses a bad date before any work is done."""
        cuts_a_day = any(abs(edge) != inf and edge % _DAY for edge in self.window)
        return SettingsBySecond(**structs.asdict(settings)) if cuts_a_day else settings

    @property
    def cuts_sessions(self) -> bool:
        return bool(self.since or self.until or self.model)

    def admits(self, model: str | None, seconds: float | None) -> bool:
        since, until = self.window
        if (self.since or self.until) and not (seconds is not None and since <= seconds < until):
            return False
        return not self.model or fnmatch(model or "", self.model)

    def apply(self, results: Results) -> None:
        """Also takes out the findings that the settings dismiss."""
        results.filters = results.filters | {name: value for name, value in asdict(self).items() if value}
        results.window, kept = self.window, results.by_session
        if self.session:
            exact = [result for result in kept if result.summary.id == self.session]
            kept = exact or [result for result in kept if result.summary.id.startswith(self.session)]
        if self.agent:
            kept = [result for result in kept if fnmatch(result.summary.agent or "", self.agent)]
        if self.since or self.until:
            results.without_clock = sum(result.summary.start is None for result in kept)
        if self.cuts_sessions:
            kept = [part for result in kept if (part := self._part_of(result))]
        if results.by_session and not kept:
            untimed = f", {results.without_clock:,} with no times" if results.without_clock else ""
            found = f"{len(results.by_session):,} found{untimed}"
            raise LoopscanError(f"No session matches {described(results.filters)} ({found}).")
        results.by_session = kept
        dismiss(results, results.settings.dismiss)

    def _part_of(self, result: SessionResult) -> SessionResult | None:
        """A finding counts where it began. What it wasted counts where the turns are."""
        whole, began, continued = result.summary, [], []
        for finding in result.findings:
            if self.admits(finding.model, epoch(finding.started) or whole.start):
                began.append(self._clipped(finding))
            elif (rest := self._clipped(finding)).wasted.subtotals:
                rest.wasted.carried_tokens = rest.wasted.carried_usd = None
                continued.append(rest)
        rows = self._within(whole.subtotals)
        if not (rows or began or (not whole.subtotals and self.admits(None, whole.start))):
            return None
        summary = replace(
            whole,
            models=[model for model in whole.models if any(row.model == model for row in rows)],
            runs=sum([row.runs for row in rows]),
            turns=sum([row.turns for row in rows]),
            calls=sum([row.calls for row in rows]),
        )
        summary.add_up(rows)
        return replace(result, summary=summary, findings=began, continued=tuple(continued))

    def _clipped(self, finding: Finding) -> Finding:
        rows = self._within(finding.wasted.subtotals)
        wasted = replace(finding.wasted, calls=sum([row.calls for row in rows]))
        wasted.add_up(rows)
        return replace(finding, wasted=wasted)

    def _within(self, rows: list[Subtotal]) -> list[Subtotal]:
        return [row for row in rows if self.admits(row.model, row.time)]


def described(filters: dict[str, str]) -> str:
    return " ".join(f"--{name} {value}" for name, value in filters.items())


def dismiss(results: Results, dismissals: tuple[Dismissal, ...]) -> None:
    reasons = {dismissal.id: dismissal.reason for dismissal in dismissals}

    def reason_for(finding: Finding) -> str:
        return reasons.get(finding.id) or reasons.get(finding.group, "")

    for result in results.by_session if reasons else ():
        results.dismissed += [Dismissed(f, reason) for f in result.findings if (reason := reason_for(f))]
        result.findings = [finding for finding in result.findings if not reason_for(finding)]
        result.continued = tuple(finding for finding in result.continued if not reason_for(finding))


def around(moment: str) -> tuple[str | None, str | None]:
    """An `until` and a `since` that meet at this moment."""
    seconds = _moment(moment, "--split")
    return iso(seconds - 1), iso(seconds)


def _moment(text: str, option: str) -> float:
    if ago := re.fullmatch(r"(\d{1,5})([mhdw])", text):
        return int(time.time()) - int(ago[1]) * _SECONDS[ago[2]]
    if (seconds := epoch(text)) is None:
        raise LoopscanError(
            f"{option} takes a date (2026-03-01), a time (2026-03-01T10:00) or an age (7d), not '{text}'."
        )
    return int(seconds)

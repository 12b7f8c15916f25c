"""Narrows results to the sessions and findings that the user asked about."""

import re
import time
from dataclasses import dataclass
from fnmatch import fnmatch

from loopscan.errors import LoopscanError
from loopscan.model.payloads import epoch, iso
from loopscan.model.results import Results
from loopscan.model.summaries import SessionResult

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 604800}


@dataclass(frozen=True)
class Selection:
    session: str | None = None
    since: str | None = None
    until: str | None = None
    model: str | None = None
    agent: str | None = None

    def window(self) -> tuple[str, str]:
        """As ISO text, which sorts as the times do."""
        return _moment(self.since, "--since", 0) or "", _moment(self.until, "--until", 86399) or "9999"

    def apply(self, results: Results) -> None:
        if self == Selection():
            return
        since, until = self.window()
        kept = results.by_session
        if self.session:
            exact = [result for result in kept if result.summary.id == self.session]
            kept = exact or [result for result in kept if result.summary.id.startswith(self.session)]
        kept = [result for result in kept if self._admits(result, since, until)]
        if results.by_session and not kept:
            raise LoopscanError(f"No session matches {self._described()} ({len(results.by_session):,} found).")
        for result in kept:
            result.findings = [
                finding
                for finding in result.findings
                if (finding.started is None or since <= finding.started <= until)
                and (not self.model or fnmatch(finding.model or self.model, self.model))
            ]
        results.by_session = kept

    def _admits(self, result: SessionResult, since: str, until: str) -> bool:
        summary = result.summary
        if (self.since or self.until) and not (
            summary.started and summary.started <= until and (summary.ended or summary.started) >= since
        ):
            return False
        if self.model and not any(fnmatch(model, self.model) for model in summary.models):
            return False
        return not self.agent or fnmatch(summary.agent or "", self.agent)

    def _described(self) -> str:
        return " ".join(f"--{name} {value}" for name, value in vars(self).items() if value)


def _moment(text: str | None, option: str, rest_of_day: int) -> str | None:
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,5})([mhdw])", text):
        return iso(max(0, time.time() - int(ago[1]) * _SECONDS[ago[2]]))
    if (seconds := epoch(text)) is None:
        raise LoopscanError(
            f"{option} takes a date (2026-03-01), a time (2026-03-01T10:00) or an age (7d), not '{text}'."
        )
    return iso(seconds + (rest_of_day if len(text) <= len("2026-03-01") else 0))

"""Requests that the provider failed. They are no fault of the model, and each episode counts once."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from loopscan.detect.episodes import episodes
from loopscan.detect.errors import PROVIDER_KINDS
from loopscan.detect.incident import Case, Incident
from loopscan.model.events import Marker, Turn

_REASONS = {
    "auth": "the provider refused the credentials",
    "rate-limit": "the provider's rate limit was hit",
    "timeout": "the provider did not answer in time",
    "server": "the provider failed or could not be reached",
    "rejected": "the provider rejected the request",
}


def detect(case: Case) -> Iterator[Incident]:
    session = case.session
    failures = [event for kind, event in case.errors if kind in PROVIDER_KINDS and event.step not in case.claimed]
    if not failures:
        return
    kinds = {event.step: str(kind) for kind, event in case.errors}
    served = [turn.step for turn in session.turns if not turn.error and turn.stop not in ("error", "aborted")]

    def answered_between(earlier: Turn | Marker, later: Turn | Marker) -> bool:
        runs = range(session.run_of(earlier), session.run_of(later))
        return any(case.ending(run).answered_at > earlier.step for run in runs)

    def is_fatal(failure: Turn | Marker) -> bool:
        """No later request for the same prompt was served."""
        following = case.tasks[session.run_of(failure)].stop
        place = bisect_right(served, failure.step)
        return place == len(served) or (following < len(session.runs) and served[place] > session.runs[following].step)

    for episode in episodes(failures, answered_between):
        fatal = list(filter(is_fatal, episode))
        [(kind, _)] = Counter(kinds[event.step] for event in fatal or episode).most_common(1)
        lost = len({case.tasks[session.run_of(event)] for event in fatal})
        yield Incident(
            detector="provider-error",
            category="provider-error",
            kind=kind,
            run=session.run_of(episode[0]),
            last_run=session.run_of(episode[-1]),
            events=episode,
            count=len(episode),
            summary=_summary(kind, [kinds[event.step] for event in episode], lost),
            typical=next(event for event in fatal or episode if kinds[event.step] == kind),
            wasted=[],
            severity=None if fatal else "info",
            outcome="failed" if fatal else "recovered",
        )


def _summary(kind: str, kinds: list[str], lost: int) -> str:
    failed, alike = len(kinds), kinds.count(kind)
    summary = _REASONS[kind]
    if failed > 1:
        summary += f" on {failed:,} requests" if alike == failed else f" on {alike:,} of {failed:,} failed requests"
    if not lost:
        return f"{summary}, and a retry got past it"
    return f"{summary}, which ended {'a run' if lost == 1 else f'{lost:,} runs'}"

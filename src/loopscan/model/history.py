"""Parts of a session: its end, and the runs that it shares with a fork."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from operator import attrgetter

from msgspec.structs import replace
from xxhash import xxh3_64

from loopscan.model.events import Event, Run, Session
from loopscan.model.payloads import canonical, text_of


def since(session: Session, step: int) -> Session:
    """The same session without the events before this step. A run that began earlier keeps its prompt."""

    def later[E: Event | Run](events: list[E]) -> list[E]:
        return events[bisect_left(events, step, key=attrgetter("step")) :]

    runs = session.runs[max(0, bisect_right(session.runs, step, key=attrgetter("step")) - 1) :]
    runs[0] = replace(runs[0], turns=later(runs[0].turns), calls=later(runs[0].calls), markers=later(runs[0].markers))
    turns, calls, markers = later(session.turns), later(session.calls), later(session.markers)
    return replace(session, runs=runs, turns=turns, calls=calls, markers=markers)


def beginnings(session: Session) -> Iterator[tuple[int, int]]:
    """Each number of leading runs, with a digest of them that a fork shares.

    It takes times and a call to tell a fork from a second try at the same task, so there is none before both are seen.
    """
    digest, has_time, has_call = xxh3_64(), False, False
    for runs, run in enumerate(session.runs, 1):
        times, ids = [turn.time for turn in run.turns], [call.id for call in run.calls]
        digest.update(canonical([run.time, text_of(run.prompt), times, ids]))
        for call in run.calls:
            digest.update(memoryview(call.arguments))
        has_time, has_call = has_time or any(times), has_call or any(ids)
        if has_time and has_call:
            yield runs, digest.intdigest()

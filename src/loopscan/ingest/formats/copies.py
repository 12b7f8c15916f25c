"""Backups, exports and forks hold what another session holds already."""

from collections.abc import Iterator
from itertools import accumulate, islice

from loopscan.model.events import Session
from loopscan.model.history import beginnings, since
from loopscan.model.payloads import canonical, epoch


def counted_once(sessions: list[Session], links: set[str]) -> Iterator[Session]:
    """Without the copies, and each fork without the runs that it inherited. `links` brings relatives together."""
    copies = _copies(sessions)
    sessions = [session for session in sessions if id(session) not in copies]
    links.update(f"{each.format} {digest}" for each in sessions for _, digest in islice(beginnings(each), 1))
    inherited = _inherited_runs(sessions) if len(sessions) > 1 else {}
    for session in sessions:
        if not (runs := inherited.get(id(session))):
            yield session
        elif runs < len(session.runs):
            yield since(session, session.runs[runs].step)


def _inherited_runs(sessions: list[Session]) -> dict[int, int]:
    """Of two sessions that begin alike, the one that went on first is taken for the original."""
    inherited, known = {}, set[int]()
    for session in sorted(sessions, key=lambda each: [epoch(run.time) or 0 for run in each.runs]):
        for runs, digest in beginnings(session):
            if digest in known:
                inherited[id(session)] = runs
            known.add(digest)
    return inherited


def _copies(sessions: list[Session]) -> set[int]:
    """Backups and exports hold the start of a session again. Another run under the same id has other calls."""
    by_id: dict[str, list[Session]] = {}
    for session in sessions:
        by_id.setdefault(session.id, []).append(session)
    copies, known = set(), set()
    for session in (each for same in by_id.values() if len(same) > 1 for each in sorted(same, key=_fullest_first)):
        calls = ((call.id, call.name, canonical(call.decoded_arguments())) for call in session.calls)
        starts = list(accumulate(calls, lambda before, call: hash((before, call)), initial=hash(session.id)))
        if starts[-1] in known:
            copies.add(id(session))
        known.update(starts)
    return copies


def _fullest_first(session: Session) -> tuple[int, bool, int]:
    is_metered = session.total is not None or any(turn.usage for turn in session.turns)
    return -len(session.calls), not is_metered, -len(session.turns)

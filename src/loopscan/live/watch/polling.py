"""The loop of `watch`."""

import os
import time
from collections.abc import Iterator, Sequence

from loopscan.errors import LoopscanError
from loopscan.live.watch.watcher import LIVE_SECONDS, Watcher
from loopscan.model.problems import Problem
from loopscan.model.results import Results
from loopscan.scan.follow import Follower
from loopscan.scan.stores import default_stores

_POLL_SECONDS = 0.4


def news(paths: Sequence[str], watcher: Watcher, from_start: bool) -> Iterator[Results | Problem | None]:
    """New findings and problems as they come, and None after each poll. It ends only when all its pipes have."""
    for path in paths:
        if path != "-" and not os.path.exists(path):
            raise LoopscanError(f"{path}: no such file or folder here. To wait for a log, watch its folder.")
    follower = Follower(paths or _logs_on_this_machine, None if from_start else LIVE_SECONDS)
    is_first = True
    while True:
        woken = set()
        for session in follower.poll():
            is_old = session.source in follower.skipped or (is_first and os.path.isfile(session.source))
            woken.add(session.source)
            if found := watcher.see(session, is_backlog=is_old and not from_start):
                yield found
        follower.skipped -= woken
        yield from watcher.due(follower.has_ended)
        for problems in follower.problems, watcher.problems:
            yield from problems
            problems.clear()
        yield None
        if follower.has_ended:
            return
        is_first = False
        time.sleep(_POLL_SECONDS)


def _logs_on_this_machine() -> list[str]:
    return [path for paths in default_stores().values() for path in paths]

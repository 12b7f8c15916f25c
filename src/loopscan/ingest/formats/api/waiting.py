"""Finds the conversation that a request continues, among any number that are equal so far."""

from collections import OrderedDict
from itertools import count, islice
from operator import itemgetter

from loopscan.ingest.formats.api.items import Item
from loopscan.ingest.formats.api.thread import State, Thread

_MOST_COMPARED = 16

_Key = tuple[int, State, str | None]


def last_from_model(items: list[Item], end: int) -> Item | None:
    for index in range(end - 1, -1, -1):
        item = items[index]
        if (item.kind == "call" and not item.served) or (item.kind == "text" and item.content):
            return item
    return None


def mark_of(item: Item | None) -> str:
    return (item.id or str(item.content) or item.name) if item else ""


class Waiting:
    """Conversations by the hash of the history that their next request would resend, by state and by mark."""

    def __init__(self) -> None:
        self._queues: dict[_Key, OrderedDict[Thread, int]] = {}
        self._keys: dict[Thread, list[_Key]] = {}
        self._clock = count()

    def add(self, thread: Thread, tip: int, marks: set[str]) -> None:
        """The marks are the ids and texts of its latest model response."""
        for key in self._keys.get(thread, ()):
            del self._queues[key][thread]
            if not self._queues[key]:
                del self._queues[key]
        state, now = thread.state, next(self._clock)
        self._keys[thread] = [(tip, state, mark) for mark in (None, *marks)]
        for key in self._keys[thread]:
            self._queues.setdefault(key, OrderedDict())[thread] = now

    def find(self, tip: int, items: list[Item], start: int, mark: str) -> Thread | None:
        """For a history that matches up to `start`. Marks decide, and failing those, who has waited longest."""
        # An answered request that comes again unchanged is a rerun.
        states: tuple[State, ...] = ("failed", "answered") if start < len(items) else ("failed",)
        return (
            self._oldest(tip, states, mark) or self._without_reply(tip, items, start) or self._oldest(tip, states, None)
        )

    def _oldest(self, tip: int, states: tuple[State, ...], mark: str | None) -> Thread | None:
        firsts = [next(iter(queue.items())) for state in states if (queue := self._queues.get((tip, state, mark)))]
        return min(firsts, key=itemgetter(1))[0] if firsts else None

    def _without_reply(self, tip: int, items: list[Item], start: int) -> Thread | None:
        """Two saved conversations that agree so far but for their ids or their last results are two runs."""
        if (tip, "unanswered", None) not in self._queues:
            return None
        queue = self._queues.get((tip, "unanswered", mark_of(last_from_model(items, start))), ())
        return next((thread for thread in islice(queue, _MOST_COMPARED) if thread.ends_as(items, start)), None)

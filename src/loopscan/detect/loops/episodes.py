"""Follows a session's events through the engine, and joins the repeats that it finds into episodes."""

from collections.abc import Iterator

from msgspec import Struct

from loopscan.detect.incident import Case
from loopscan.detect.loops.engine import LOOP, LoopEngine
from loopscan.detect.loops.noise import ends_of, without_numbers
from loopscan.detect.loops.steps import Step, step_of
from loopscan.detect.loops.weights import FITTED, Weights
from loopscan.detect.triggers import author_of
from loopscan.model.events import Call, Marker, Trigger
from loopscan.model.harness import Harness
from loopscan.model.payloads import text_of
from loopscan.model.settings import Settings

_NEAR_MISS = 0.7
_LONG_WAIT = 15
_NEARBY = 4
"""Two series this many calls apart are one loop, if nothing changed in between."""


class Episode(Struct):
    numbers: set[int]
    """Its steps, counted from 1 in the order in which they were fed."""
    first: int
    last: int
    is_loop: bool


class EpisodeTracker:
    def __init__(self, harness: Harness, settings: Settings, weights: Weights = FITTED) -> None:
        self._harness, self._settings = harness, settings
        self.engine = LoopEngine(settings.thresholds, weights=weights)
        self.calls: list[Call] = []
        self.steps: list[Step] = []
        self._loops: list[Episode] = []
        self._in_loops: set[int] = set()
        self._nudges: set[bytes] = set()

    def feed(self, event: Trigger | Call | Marker) -> None:
        """A call is fed once it has its result, or will get none. A trigger stands for the start of a run."""
        if isinstance(event, Call):
            self.feed_step(event, step_of(event, self._harness, self._settings))
        elif isinstance(event, Marker):
            if event.kind == "nudge":
                self.engine.note_sending_back()
                if author_of(event.text, self._harness) == "person" and self._is_news(event):
                    self.engine.note_message()
        elif event == "schedule":
            self.engine.start_task()
        elif event == "continuation":
            self.engine.note_sending_back()
        else:
            self.engine.note_message()

    def feed_step(self, call: Call, step: Step) -> None:
        self.calls.append(call)
        self.steps.append(self.engine.feed(step))
        if step.evidence < LOOP or (step.count < self._settings.thresholds.repeat and not step.is_duplicate):
            return
        series = self._series(step, self._in_loops)
        self._in_loops.update(series)
        episode = Episode(set(series), series[-1], step.number, True)
        start = self.steps[series[-1] - 1]
        anchor = start.previous if start.count > 1 and start.previous in self._in_loops else 0
        # An open loop may have others inside it, such as the laps of a cycle.
        while self._loops and (0 < anchor <= self._loops[-1].last or self._continues(self._loops[-1], episode)):
            earlier = self._loops.pop()
            earlier.numbers |= episode.numbers
            episode = Episode(earlier.numbers, min(earlier.first, episode.first), step.number, True)
        self._loops.append(episode)

    def episodes(self) -> list[Episode]:
        """The loops, and the near misses that lie outside them."""
        found = list(map(self._completed, self._loops))
        taken = {number for loop in found for number in range(loop.first, loop.last + 1)}
        for step in reversed(self.steps):
            if step.count > 2 and step.number not in taken and (step.evidence >= _NEAR_MISS or _is_long_wait(step)):
                series = self._series(step, taken)
                if len(series) > 2:
                    found.append(Episode(set(series), series[-1], step.number, False))
                    taken.update(range(series[-1], step.number + 1))
        return sorted(found, key=lambda episode: episode.first)

    def _completed(self, loop: Episode) -> Episode:
        """With the other repeats of its calls that lie within it, as when each message holds a batch of them."""
        numbers = set(loop.numbers)
        for step in self.steps[loop.first : loop.last]:
            if step.strength and step.previous in numbers:
                numbers.add(step.number)
        return Episode(numbers, loop.first, loop.last, True)

    def _is_news(self, nudge: Marker) -> bool:
        """Frameworks too speak as the user in mid-run, and say the same each time."""
        known = len(self._nudges)
        self._nudges.add(without_numbers(ends_of(text_of(nudge.text))))
        return len(self._nudges) > known

    def _series(self, step: Step, taken: set[int]) -> list[int]:
        """The step and those that it repeats, latest first, back to where they had far more of an excuse."""
        series, gathered, left = [step.number], 0.0, 0.0
        while step.count > 1 and step.previous not in taken:
            if gathered >= _NEAR_MISS and step.weight < left / len(series) / 2:
                break
            gathered, left = gathered + step.strength, left + step.weight
            step = self.steps[step.previous - 1]
            series.append(step.number)
        return series

    def _continues(self, earlier: Episode, later: Episode) -> bool:
        if later.first <= earlier.last:
            return True
        last, first = self.steps[earlier.last - 1], self.steps[later.first - 1]
        if later.first - earlier.last > _NEARBY or last.messages != first.messages or first.is_duplicate:
            return False
        between = self.steps[earlier.last : later.first - 1]
        changed = any(step.is_new and step.answer == "receipt" for step in between)
        return not changed and (last.answer == "waiting") == (first.answer == "waiting") and not last.is_duplicate


def _is_long_wait(step: Step) -> bool:
    return step.count >= _LONG_WAIT and step.answer == "waiting" and step.attempt.effect != "wait"


def events_in(case: Case) -> Iterator[Trigger | Call | Marker]:
    for run, trigger in zip(case.session.runs, case.triggers, strict=True):
        yield trigger
        events: list[Call | Marker] = [*run.calls, *run.markers]
        yield from sorted(events, key=lambda event: event.step) if run.markers else events

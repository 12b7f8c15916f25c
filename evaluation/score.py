"""Holds the engine's alarms against the labels."""

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from typing import NamedTuple

from evaluation.labels import Label, Log, Prepared
from loopscan.detect.incident import Incident
from loopscan.detect.loops.episodes import EpisodeTracker, events_in
from loopscan.detect.loops.naming import incident_of
from loopscan.detect.loops.weights import Weights
from loopscan.model.events import Call
from loopscan.model.settings import Settings

_LEAST_CALLS, _LONG_LOOP, _LEEWAY = 3, 10, 2


class Judged(NamedTuple):
    source: str
    result: str
    """found, missed, false alarm or silent."""
    is_long: bool
    place: str


class Alarm(NamedTuple):
    calls: tuple[int, int]
    lines: tuple[int, int]
    summary: str


def judge(logs: Iterable[Log], weights: Weights) -> list[Judged]:
    return [each for log in logs for each in _judge(log, weights)]


def figures(judged: Iterable[Judged]) -> tuple[float, float, float]:
    """Precision, recall, and the recall of loops that waste ten calls or more."""
    tally = Counter(key for each in judged for key in (each.result, (each.result, each.is_long)))
    pairs = ("found", "false alarm"), ("found", "missed"), (("found", True), ("missed", True))
    precision, recall, long = (tally[hit] / (tally[hit] + tally[miss] or float("nan")) for hit, miss in pairs)
    return precision, recall, long


def _judge(log: Log, weights: Weights) -> Iterator[Judged]:
    alarms = [alarm for prepared in log.sessions for alarm in _alarms(prepared, weights)]
    for label in log.labels:
        own = [alarm for alarm in alarms if _lies_in(alarm, label)]
        place = f"{log.name} {label.lines or label.spans or ''} {label.reason}"
        if label.is_loop:
            hit = any(_meets(alarm, label) for alarm in own)
            yield Judged(log.source, "found" if hit else "missed", label.wasted >= _LONG_LOOP, place)
        elif label.is_loop is not None:
            told = "".join(f"\n    calls {alarm.calls}: {alarm.summary}" for alarm in own)
            yield Judged(log.source, "false alarm" if own else "silent", False, place + told)
    for alarm in alarms:
        if not any(_lies_in(alarm, label) for label in log.labels):
            yield Judged(
                log.source, "false alarm", False, f"{log.name} calls {alarm.calls}, unlabelled: {alarm.summary}"
            )


def _lies_in(alarm: Alarm, label: Label) -> bool:
    return label.lines is None or (alarm.lines[0] <= label.lines[1] and label.lines[0] <= alarm.lines[1])


def _meets(alarm: Alarm, label: Label) -> bool:
    first, last = alarm.calls
    return not label.spans or any(first <= end + _LEEWAY and start - _LEEWAY <= last for start, end in label.spans)


def _alarms(prepared: Prepared, weights: Weights) -> Iterator[Alarm]:
    """Calling a missing tool again and again is a loop too."""
    numbers = {call.step: number for number, call in enumerate(prepared.case.session.calls, 1)}
    for incident in (*_loops(prepared, weights), *prepared.unknown_tools):
        if incident.severity != "info" and len(calls := incident.calls()) >= _LEAST_CALLS:
            first, last = calls[0], calls[-1]
            lines = first.at, max(last.at, last.result_at)
            yield Alarm((numbers[first.step], numbers[last.step]), lines, incident.summary)


def _loops(prepared: Prepared, weights: Weights) -> list[Incident]:
    session = prepared.case.session
    tracker = EpisodeTracker(session.harness, Settings(), weights)
    for event in events_in(prepared.case):
        if not isinstance(event, Call):
            tracker.feed(event)
        elif step := prepared.steps.get(event.step):
            tracker.feed_step(event, copy(step))
    return [incident_of(episode, tracker, session) for episode in tracker.episodes()]

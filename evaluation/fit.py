"""Fits the engine's weights, and measures them on sources that had no part in the fit.

Weights are drawn at random from fixed ranges and each draw is scored once. A fit is the median of the best draws,
which is steadier than the single best. The shipped weights play no part, so nothing leaks from a source left out.
"""

import random
from collections import Counter
from collections.abc import Iterator
from statistics import median

from evaluation.labels import Log
from evaluation.score import Judged, judge
from loopscan.detect.loops.weights import Weights

RANGES = {
    "news_after_failure": (0.75, 1.0),
    "news_after_success": (0.6, 0.95),
    "run_after_failure": (0.3, 0.8),
    "run_after_success": (0.15, 0.6),
    "change_after_failure": (0.02, 0.25),
    "message_after_failure": (0.3, 0.8),
    "message_after_success": (0.1, 0.6),
    "pause": (0.1, 0.3),
    "fading": (0.05, 0.6),
    "company": (0.0, 1.5),
    "unlike": (0.2, 0.6),
    "alike": (0.7, 1.0),
    "reworded": (0.6, 1.0),
    "varied_target": (0.2, 0.8),
    "varied_change": (0.2, 1.0),
    "same_error_words": (0.6, 0.95),
}
_BEST_SHARE = 0.1
_COST = {"missed": 1.0, "false alarm": 1.5}
"""Crying wolf is the worse mistake."""

Trial = tuple[Weights, Counter[str]]
"""Weights, and the cost of their mistakes in each source."""


def trials(logs: list[Log], count: int, seed: int = 0) -> Iterator[Trial]:
    draw = random.Random(seed).uniform
    for _ in range(count):
        weights, costs = Weights(**{name: draw(*ends) for name, ends in RANGES.items()}), Counter[str]()
        for each in judge(logs, weights):
            costs[each.source] += _COST.get(each.result, 0) * (1 + each.is_long)
        yield weights, costs


def fitted(tried: list[Trial], without: str | None = None) -> Weights:
    ranked = sorted(tried, key=lambda trial: trial[1].total() - trial[1][without or ""])
    best = [weights for weights, _ in ranked[: max(1, int(len(ranked) * _BEST_SHARE))]]
    return Weights(**{name: round(median(getattr(weights, name) for weights in best), 2) for name in RANGES})


def left_out(logs: list[Log], tried: list[Trial]) -> Iterator[Judged]:
    """Each source, judged by weights that were fitted on all the others."""
    for source in sorted({log.source for log in logs}):
        yield from judge((log for log in logs if log.source == source), fitted(tried, without=source))

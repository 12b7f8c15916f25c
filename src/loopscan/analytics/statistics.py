"""How sure a rate is, and whether two rates differ by more than chance."""

from collections import Counter
from collections.abc import Sequence
from math import erfc, exp, lgamma, sqrt
from typing import Any, NamedTuple

_Z = 1.96  # 95 % confidence


def wilson(hits: Any, trials: Any) -> tuple[Any, Any, Any]:
    """A rate with the two ends of its Wilson interval, from numbers or from Polars expressions."""
    share = hits / (trials + (trials == 0))
    spread = _Z * (hits * (1 - share) + _Z**2 / 4) ** 0.5
    centre, size = hits + _Z**2 / 2, trials + _Z**2
    return share, abs(centre - spread) / size, (centre + spread) / size


Clusters = Sequence[tuple[int, int]]
"""The hits and the trials of each session."""


class Sample(NamedTuple):
    hits: float
    trials: float


def independent_part(clusters: Clusters) -> Sample:
    """What (hits, trials) in clusters are worth as independent trials, after Rao and Scott.

    The runs of a session share its context and its luck: one stuck session may loop in every run.
    """
    clusters = [cluster for cluster in clusters if cluster[1]]
    hits, trials = sum([hit for hit, _ in clusters]), sum([size for _, size in clusters])
    if 0 < hits < trials and len(clusters) > 1:
        share = hits / trials
        scatter = sum([(hit - share * size) ** 2 for hit, size in clusters])
        effect = max(1.0, scatter / (trials * share * (1 - share)))
    else:  # nothing shows how alike a session's runs are, so they are taken to be the same
        effect = trials / len(clusters) if hits else 1.0
    return Sample(hits / effect, trials / effect)


def p_value(one: Sample, other: Sample) -> float:
    """Fisher's exact test, two-sided: the chance of a difference this large between two samples of one rate."""
    a, m, b, n = round(one.hits), round(one.trials), round(other.hits), round(other.trials)

    def chance(x: int) -> float:
        return exp(_log_ways(m, x) + _log_ways(n, a + b - x) - _log_ways(m + n, a + b))

    seen = chance(a) * (1 + 1e-7)
    return min(1.0, sum([p for x in range(max(0, a + b - n), min(m, a + b) + 1) if (p := chance(x)) <= seen]))


def p_of_sessions(one: Clusters, other: Clusters) -> float:
    """Whether two rates differ. Fisher's test counts runs, and a few long sessions can still sway it.

    So the difference must also stand out among those that dealing the sessions at random to the two sides would give.
    """
    one, other = ([cluster for cluster in side if cluster[1]] for side in (one, other))
    both, m, n = [*one, *other], len(one), len(other)
    if not (m and n):
        return 1.0
    share = sum([hits for hits, _ in both]) / sum([trials for _, trials in both])
    excesses = [hits - share * trials for hits, trials in both]
    variance = m * n / ((m + n) * (m + n - 1)) * sum([excess**2 for excess in excesses])
    dealt = erfc(abs(sum(excesses[:m])) / sqrt(2 * variance)) if variance > 1e-9 else 1.0
    return max(dealt, p_value(independent_part(one), independent_part(other)))


def p_of_ranks(one: Sequence[int], other: Sequence[int]) -> tuple[float, bool]:
    """The Mann-Whitney test, two-sided and by the normal approximation, and whether `other` tends to be larger."""
    m, n, times = len(one), len(other), Counter([*one, *other])
    ranks, below = {}, 0
    for value in sorted(times):
        ranks[value] = below + (times[value] + 1) / 2
        below += times[value]
    excess = sum([ranks[value] for value in other]) - n * (m + n + 1) / 2
    if not (m and n and excess):
        return 1.0, False
    ties = sum([tied**3 - tied for tied in times.values()])
    variance = m * n / 12 * (m + n + 1 - ties / ((m + n) * (m + n - 1)))
    return erfc(max(0.0, abs(excess) - 0.5) / sqrt(2 * variance)), excess > 0


def _log_ways(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)

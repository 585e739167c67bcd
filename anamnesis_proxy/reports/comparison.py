"""Compares the conversations that were rewritten with those that `holdout` left alone."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from msgspec import Struct

MEASURES = ("spend", "calls", "repeated_reads")
FEWEST = 30  # conversations in each group; with fewer, the means are too far from normal
CONFIDENCE = 0.95


class Difference(Struct):
    """Means for each conversation, and the interval of the first less the second."""

    rewritten: float
    held_out: float
    interval: tuple[float, float] | None  # None with too little data

    @property
    def verdict(self) -> str:
        if not self.interval:
            return "too little data"
        low, high = self.interval
        return (
            "lower with us" if high < 0 else "HIGHER with us" if low > 0 else "no clear difference"
        )


class Comparison(Struct):
    rewritten: int  # conversations
    held_out: int
    enough_data: bool
    measures: dict[str, Difference]


def compare(rewritten: Sequence[float] | None, held_out: Sequence[float] | None) -> Comparison:
    """Each group is its size, then the sum and the sum of squares of each of `MEASURES`."""
    groups = [group or [0] * (1 + 2 * len(MEASURES)) for group in (rewritten, held_out)]
    ours, theirs = (int(group[0]) for group in groups)
    is_enough = min(ours, theirs) >= FEWEST
    measures = {}
    for number, name in enumerate(MEASURES):
        (mean, error), (other, its_error) = (
            _mean(g[0], *g[1 + 2 * number : 3 + 2 * number]) for g in groups
        )
        margin = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * math.hypot(error, its_error)
        interval = (mean - other - margin, mean - other + margin) if is_enough else None
        measures[name] = Difference(mean, other, interval)
    return Comparison(ours, theirs, is_enough, measures)


def _mean(size: float, total: float, squares: float) -> tuple[float, float]:
    """With its standard error."""
    mean = total / max(size, 1)
    variance = max(squares - mean * total, 0) / max(size - 1, 1)
    return mean, math.sqrt(variance / max(size, 1))

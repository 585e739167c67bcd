"""Compares the conversations that were rewritten with those that `holdout` left alone."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, variance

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


def compare(
    rewritten: Sequence[Sequence[float]], held_out: Sequence[Sequence[float]]
) -> Comparison:
    """Each conversation has a value for each of `MEASURES`."""
    is_enough = min(len(rewritten), len(held_out)) >= FEWEST
    measures = {
        name: _difference([row[n] for row in rewritten], [row[n] for row in held_out], is_enough)
        for n, name in enumerate(MEASURES)
    }
    return Comparison(len(rewritten), len(held_out), is_enough, measures)


def _difference(ours: list[float], theirs: list[float], is_enough: bool) -> Difference:
    means = fmean(ours or [0]), fmean(theirs or [0])
    if not is_enough:
        return Difference(*means, None)
    error = math.sqrt(variance(ours) / len(ours) + variance(theirs) / len(theirs))
    reach, gap = NormalDist().inv_cdf((1 + CONFIDENCE) / 2) * error, means[0] - means[1]
    return Difference(*means, (gap - reach, gap + reach))

"""Fits a log's history to its own usage, which also counts the prompt and tools that it lacks."""

from collections.abc import Mapping
from statistics import median
from typing import NamedTuple

from ..core.policy.prices import Usage

LOWEST_RATIO, HIGHEST_RATIO = 0.8, 2.0
LEAST_GROWTH = 2_000  # tokens, for a ratio to be told from noise
COMPACTED_SHARE = 0.7  # a request this much smaller than the last follows the client's compaction


class Fit(NamedTuple):
    ratio: float = 1.0  # the provider's count, over ours
    hidden: int = 0  # what the log lacks, in our count
    compacted_at: int | None = None  # the length of the first request after the client compacted


def fit(counted: Mapping[int, int], usage: Mapping[int, Usage]) -> Fit:
    """Both are by the length of the request."""
    pairs: list[tuple[int, int]] = []
    compacted_at = None
    for length in sorted(counted.keys() & usage.keys()):
        if pairs and usage[length].total < COMPACTED_SHARE * pairs[-1][1]:
            compacted_at = length
            break
        pairs.append((counted[length], usage[length].total))
    if not pairs:
        return Fit()
    ours, theirs = pairs[0]
    slopes = [(t - theirs) / (o - ours) for o, t in pairs if o - ours >= LEAST_GROWTH]
    ratio = min(max(median(slopes or [1.0]), LOWEST_RATIO), HIGHEST_RATIO)
    return Fit(ratio, max(round(median(t / ratio - o for o, t in pairs)), 0), compacted_at)

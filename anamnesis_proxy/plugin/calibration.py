"""Learns how one model's count of tokens compares with ours, from the usage that it reports."""

from collections import deque
from statistics import median_high

SMALLEST_SAMPLE = 200  # below this, the provider's fixed overhead is most of the difference
LOWEST_RATIO, HIGHEST_RATIO = 0.6, 3.0
SAMPLES = 15


class Calibration:
    def __init__(self) -> None:
        self.ratio = 1.0
        self.plateau: int | None = None  # the count at which the server seems to truncate
        self._samples: deque[tuple[int, int]] = deque(maxlen=SAMPLES)

    def observe(self, counted: int, reported: int) -> None:
        if counted < SMALLEST_SAMPLE or reported <= 0:
            return
        self._samples.append((counted, reported))
        ceiling = max(theirs for _, theirs in self._samples)
        at_ceiling = [ours for ours, theirs in self._samples if theirs >= 0.95 * ceiling]
        is_flat = max(at_ceiling) > 1.25 * min(at_ceiling) and max(at_ceiling) > ceiling
        self.plateau = ceiling if is_flat else None
        honest = [
            (ours, theirs / ours)
            for ours, theirs in self._samples
            if theirs >= LOWEST_RATIO * ours and not (is_flat and theirs >= 0.95 * ceiling)
        ]
        if not honest:
            return
        ratio = median_high(ratio for _, ratio in honest)
        # Truncation also looks like a low ratio, but not like the same one at two sizes.
        sizes = [ours for ours, other in honest if abs(other - ratio) < 0.05]
        is_confirmed = max(sizes) > 1.5 * min(sizes)
        self.ratio = min(ratio if is_confirmed else max(ratio, 1.0), HIGHEST_RATIO)

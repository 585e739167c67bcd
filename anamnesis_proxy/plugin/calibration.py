"""Learns how one model's count of tokens compares with ours, from the usage that it reports."""

from collections import deque
from statistics import median_high

SMALLEST_SAMPLE = 200  # below this, the provider's fixed overhead is most of the difference
LOWEST_RATIO, HIGHEST_RATIO = 0.6, 3.0
SUSPECT_RISE = 1.8  # a provider that runs a tool bills the input again, with what it fetched
ALIKE = 0.06  # two ratios that differ by less than this share are one
SAMPLES, SURE_SAMPLES = 15, 4  # the second is of those at the ceiling, before we tell of it


class Calibration:
    def __init__(self) -> None:
        self.ratio = 1.0
        self.plateau: int | None = None  # the count at which the server seems to truncate
        self._samples: deque[tuple[int, int]] = deque(maxlen=SAMPLES)

    def observe(self, counted: int, reported: int, may_fetch: bool = False) -> None:
        suspect = SUSPECT_RISE * max(self.ratio, 1.0)
        if (
            counted < SMALLEST_SAMPLE
            or reported <= 0
            or (may_fetch and reported > suspect * counted)
        ):
            return
        self._samples.append((counted, reported))
        ceiling = max(theirs for _, theirs in self._samples)
        at_ceiling = [ours for ours, theirs in self._samples if theirs >= 0.95 * ceiling]
        is_flat = max(at_ceiling) > 1.25 * min(at_ceiling) and max(at_ceiling) > ceiling
        is_sure = len(at_ceiling) >= SURE_SAMPLES and max(at_ceiling) > 1.5 * min(at_ceiling)
        self.plateau = ceiling if is_flat and is_sure else None
        honest = [
            (ours, theirs / ours)
            for ours, theirs in self._samples
            if theirs >= LOWEST_RATIO * ours and not (is_flat and theirs >= 0.95 * ceiling)
        ]
        if credible := [r for _, r in honest if r <= suspect or _is_confirmed(r, honest)]:
            ratio = median_high(credible)
            least = 0.0 if _is_confirmed(ratio, honest) else 1.0
            self.ratio = min(max(ratio, least), HIGHEST_RATIO)


def _is_confirmed(ratio: float, samples: list[tuple[int, float]]) -> bool:
    """Truncation looks like a low ratio, and a linked file like a high one, at one size alone."""
    sizes = [size for size, other in samples if abs(other - ratio) < ALIKE * ratio]
    return max(sizes) > 1.5 * min(sizes)

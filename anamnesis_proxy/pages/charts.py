"""The geometry of the charts, in percent. Their labels are HTML, so they read at any width."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

MOST_BARS = 62


class Bar(NamedTuple):
    first: date
    last: date
    live: float
    shadow: float


class Bars:
    """Amounts by day, idle days too. A long period has several days in each bar."""

    def __init__(self, first: date, last: date, amounts: Mapping[tuple[str, bool], float]) -> None:
        days = max((last - first).days + 1, 1)
        self.width = width = math.ceil(days / MOST_BARS)
        sums = [[0.0, 0.0] for _ in range(0, days, width)]
        for (day, is_shadow), amount in amounts.items():
            sums[(date.fromisoformat(day) - first).days // width][is_shadow] += amount
        self.bars = [
            Bar(
                first + timedelta(n * width),
                first + timedelta(min(n * width + width, days) - 1),
                *pair,
            )
            for n, pair in enumerate(sums)
        ]
        values = [value for pair in sums for value in pair]
        self.top, self.bottom = max(*values, 0), min(*values, 0)

    def share(self, amount: float) -> float:
        return round(100 * abs(amount) / ((self.top - self.bottom) or 1), 2)


class Lines:
    """Tokens for each call of a conversation."""

    def __init__(self, *series: Sequence[int]) -> None:
        self.count = len(series[0])
        self.top = _round_up(max(max(values) for values in series))
        self.paths = list(map(self._steps, series))

    def x(self, number: float) -> float:
        return round(100 * number / self.count, 2)

    def _steps(self, values: Sequence[int]) -> str:
        """An SVG path with one level step for each call."""
        moves = (f"V{100 - 100 * v / self.top:.1f}H{self.x(n + 1)}" for n, v in enumerate(values))
        return f"M0 100{''.join(moves)}"


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(max(value, 1)))
    return next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)

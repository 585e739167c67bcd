"""The geometry of the charts, and the words for the figures, that every page and command shares."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

from msgspec.structs import astuple

from .records import Record, Total

WIDTH, HEIGHT = 900, 220
UNITS = ((1e9, "B"), (1e6, "M"), (1e3, "k"))
TIERS = ("System and tools", "Recent turns", "Excerpts", "Warm lines", "Recalled")


def dollars(amount: float) -> str:
    digits = 2 if abs(amount) >= 0.1 or not amount else 4
    return f"{'−' * (amount < 0)}${abs(amount):,.{digits}f}"


def short(count: float) -> str:
    size, unit = next(((size, unit) for size, unit in UNITS if count >= size), (1, ""))
    return f"{count / size:.3g}{unit}".replace("1e+03", "1000")


def saving(without: float, with_us: float) -> str:
    """A loss is called one."""
    if not without:
        return "no price known"
    share = 1 - with_us / without
    if abs(share) < 0.0005:
        return "nothing saved"
    verdict = "saved" if share > 0 else "LOSS"
    return f"{dollars(abs(without - with_us))} {verdict} ({abs(share):.0%})"


@dataclass
class Scale:
    """Maps a call's number and a value to a point."""

    count: int
    top: float
    bottom: float = 0.0

    @classmethod
    def over(cls, count: int, values: Sequence[float]) -> "Scale":
        return cls(count, _round_up(max(*values, 0)) or 1, -_round_up(-min(*values, 0)))

    def x(self, number: float) -> float:
        return round(WIDTH * number / self.count, 1)

    def y(self, value: float) -> float:
        return round(HEIGHT * (self.top - value) / (self.top - self.bottom), 1)

    def steps(self, values: Sequence[float]) -> str:
        """An SVG path with one level step for each call."""
        moves = (f"V{self.y(value)}H{self.x(n + 1)}" for n, value in enumerate(values))
        return f"M0 {self.y(0)}{''.join(moves)}"

    def ticks(self) -> list[tuple[float, float]]:
        values = {self.bottom, 0, self.top / 2, self.top}
        return [(self.y(value), value) for value in sorted(values)]


class Timeline:
    """One conversation, call by call."""

    def __init__(self, title: str, records: list[Record], labels: Sequence[str] = ()) -> None:
        self.title, self.records, self.labels = title, records, labels
        reports = [record.report for record in records]
        untouched = [report.tokens_in for report in reports]
        self.tokens = Scale.over(len(records), [*untouched, *(r.tokens_out for r in reports)])
        stacks = [list(accumulate(astuple(report.tiers)[: len(TIERS)])) for report in reports]
        self.layers = [self.tokens.steps([stack[n] for stack in stacks]) for n in range(len(TIERS))]
        self.untouched = self.tokens.steps(untouched)
        self.cuts = [number for number, report in enumerate(reports) if report.is_cut]

        without, with_us = (
            list(accumulate(c)) for c in zip(*(r.costs for r in records), strict=True)
        )
        self.cost = Scale.over(len(records), [*without, *with_us])
        self.cost_lines = self.cost.steps(without), self.cost.steps(with_us)
        self.cost_without, self.cost_with = without[-1], with_us[-1]

    def data(self) -> dict[str, object]:
        """For the page's script, which shows the chosen call."""
        calls = [
            {
                "summary": describe(record),
                "messages": record.report.messages,
                "cut": record.report.is_cut,
                "choices": [astuple(choice) for choice in record.report.choices],
            }
            for record in self.records
        ]
        return {"calls": calls, "labels": self.labels}


def daily_bars(days: list[Total]) -> tuple[Scale, list[tuple[float, Total]]]:
    """Each total with its place. A day's shadow bar stands beside its live one."""
    names = list(dict.fromkeys(day.name for day in days))
    scale = Scale.over(max(len(names), 7), [day.cost_without - day.cost_with for day in days])
    return scale, [(names.index(day.name) + (0.5 if day.shadow else 0.1), day) for day in days]


def describe(record: Record) -> str:
    report = record.report
    cause = f" ({report.cause})" if report.cause else ""
    sends = "would send" if report.action == "shadow" else "sent"
    return f"{report.action}{cause}: {sends} {report.tokens_out:,} of {report.tokens_in:,} tokens"


def _round_up(value: float) -> float:
    if value <= 0:
        return 0
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 1.5, 2, 3, 4, 5, 6, 8, 10) if step * unit >= value)

"""Prometheus metrics."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate, groupby

from prometheus_client import generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from ..reports.records import Record
from ..store.counts import Counts
from ..store.database import Row

COUNTERS = {  # name: its third label, and its help
    "requests": ("action", "Requests seen."),
    "tokens_in": ("mode", "Input tokens that clients sent."),
    "tokens_out": ("mode", "Input tokens sent on, or in shadow mode that would have been."),
    "cuts": ("cause", "Requests that did not extend the one before."),
    "recalls": ("mode", "Requests that were given recalled text."),
    "provider_cached_tokens": ("mode", "Input tokens that the provider read from its cache."),
    "cost_without_dollars": ("mode", "What the input of answered requests would cost untouched."),
    "cost_with_dollars": ("mode", "What it costs with us, or in shadow mode would."),
    "fallbacks": ("cause", "Requests served without the store, or after an error of ours."),
}
TIMING = "rewrite_seconds"
BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, math.inf)
MOST_MODELS = 500  # clients choose the names


class Counting:
    def __init__(self) -> None:
        self._models: set[str] = set()

    def count(self, record: Record, into: Counts) -> None:
        """A record comes twice: when it is sent, and when it is answered."""
        report, mode = record.report, record.settings["mode"][0]
        if len(self._models) < MOST_MODELS:
            self._models.add(record.model)
        model = record.model if record.model in self._models else "other"
        amounts: dict[tuple[str, str], float] = {
            ("requests", report.action): 1,
            ("tokens_in", mode): report.tokens_in,
            ("tokens_out", mode): report.tokens_out,
            ("cuts", report.cause): report.is_cut and mode != "shadow",
            ("recalls", mode): report.recalled,
            ("fallbacks", report.fallback): bool(report.fallback),
            (TIMING, str(next(edge for edge in BUCKETS if record.seconds <= edge))): 1,
            (TIMING, "sum"): record.seconds,
        }
        if record.answered:
            amounts = {("provider_cached_tokens", mode): record.usage.cached if record.usage else 0}
            amounts["cost_without_dollars", mode], amounts["cost_with_dollars", mode] = record.costs
        for (name, label), amount in amounts.items():
            if amount:
                into[name, record.owner, model, label] += amount  # type: ignore[assignment]


def exposition(rows: list[Row], aliases: Mapping[str, str]) -> bytes:
    return generate_latest(_Snapshot(rows, aliases))


@dataclass
class _Snapshot:
    rows: list[Row]
    aliases: Mapping[str, str]

    def collect(self) -> Iterator[Metric]:
        rows = [(name, team.removeprefix("team:"), *rest) for name, team, *rest in self.rows]
        for name, (label, text) in COUNTERS.items():
            counter = CounterMetricFamily(
                f"anamnesis_{name}", text, labels=["team", "model", label]
            )
            for _, *labels, value in (row for row in rows if row[0] == name):
                counter.add_metric(labels, value)
            yield counter
        info = GaugeMetricFamily(
            "anamnesis_team_info", "A team's alias.", labels=["team", "team_alias"]
        )
        for team in sorted({row[1] for row in rows}):
            info.add_metric([team, self.aliases.get(team) or team], 1)
        yield info
        timing = HistogramMetricFamily(
            f"anamnesis_{TIMING}", "Time to rewrite.", labels=["team", "model"]
        )
        timings = (row for row in rows if row[0] == TIMING)
        for labels, group in groupby(timings, lambda row: list(row[1:3])):
            values = {label: value for *_, label, value in group}
            edges = [str(edge).replace("inf", "+Inf") for edge in BUCKETS]
            totals = accumulate(values.get(str(edge), 0) for edge in BUCKETS)
            timing.add_metric(labels, list(zip(edges, totals, strict=True)), values.get("sum", 0))
        yield timing

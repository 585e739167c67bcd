"""Learns from reported usage where a model's cache does not behave as its tariff says."""

from dataclasses import replace

from ..core.policy.prices import Prices, Usage
from ..core.policy.profile import Profile
from ..engine.report import Report
from ..reports.costs import SURELY_CACHED

MISSES = 3  # in a row, with no sign of a cache, before we believe that there is none
LONGER = 2.0  # a prefix that outlived its lifetime is taken to last this many times as long


class CacheWatch:
    def __init__(self) -> None:
        self._misses = {False: 0, True: 0}  # by whether the request had a cache mark
        self._outlived = 0.0

    def caches(self, marked: bool) -> bool:
        return self._misses[marked] < MISSES

    def observe(self, report: Report, usage: Usage, prices: Prices) -> None:
        shared = report.cached_untouched if report.action == "shadow" else report.cached
        if usage.cached or usage.written:
            self._misses[report.marked] = 0
        elif not report.expired and shared >= SURELY_CACHED * prices.least_cached:
            self._misses[report.marked] += 1
        # Other conversations may have kept the frame cached, but not this history.
        history, cached = shared - report.tiers.fixed, usage.cached - report.tiers.fixed
        if report.expired and history >= prices.least_cached and cached >= 0.8 * history:
            self._outlived = max(self._outlived, report.idle)

    def corrected(self, profile: Profile) -> Profile:
        return replace(
            profile,
            cache_seconds=max(profile.cache_seconds, LONGER * self._outlived),
            caches_marked=self.caches(marked=True),
            caches_unmarked=self.caches(marked=False),
        )

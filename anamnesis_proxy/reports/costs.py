"""What a request's input cost, and what it would have cost the other way.

The request that was sent is priced by its usage. The other one is priced by the planner's model of
the cache, corrected by what that usage shows of the provider.
"""

from typing import NamedTuple

from ..core.policy.prices import Prices, Usage
from ..engine.report import Report

HIT_SHARE = 0.5  # of what should have been cached; less than this is a miss
SURELY_CACHED = 1.2  # times the least prefix that a provider caches
METHOD = (
    "Input costs of answered requests, net of cache writes. The request that was sent is priced by"
    " the provider's reported usage; the other one is an estimate. It assumes that an agent would"
    " have compacted its own history early and for free, which understates the saving."
)


class Costs(NamedTuple):
    without: float
    with_us: float


class Side(NamedTuple):
    """One way to send a request."""

    tokens: float
    shared: float  # with an earlier request

    def scaled(self, factor: float) -> "Side":
        return Side(self.tokens * factor, self.shared * factor)


def costs(report: Report, prices: Prices, usage: Usage | None = None) -> Costs:
    ours, untouched = Side(report.tokens_out, report.cached), _untouched(report)
    if not usage:
        return Costs(*(_estimate(side, prices, not report.expired) for side in (untouched, ours)))
    is_shadow, paid = report.action == "shadow", prices.paid(usage)
    if report.action in ("untouched", "passed") or untouched == ours:
        return Costs(paid, paid)
    sent, other = (untouched, ours) if is_shadow else (ours, untouched)
    scale = usage.total / sent.tokens if sent.tokens else 1.0
    frame = report.tiers.fixed * scale
    unsent = beside(usage, sent.scaled(scale), other.scaled(scale), frame, report.expired, prices)
    return Costs(paid, unsent) if is_shadow else Costs(unsent, paid)


def beside(
    usage: Usage, sent: Side, other: Side, frame: float, expired: bool, prices: Prices
) -> float:
    """What `other` would have cost in the place of `sent`, for which there is this usage."""
    hit = was_hit(usage, sent.shared, prices)
    is_warm = not expired if hit is None else hit
    shared = other.shared if is_warm and other.shared >= prices.least_cached else 0
    # Other conversations may keep the system prompt and the tools cached.
    cached = min(max(shared, min(usage.cached, frame)), other.tokens)
    # What follows the last mark is never written, and nor is anything where there is no cache.
    unwritten = usage.total - usage.cached - usage.written
    written = max(other.tokens - cached - unwritten, 0) * bool(usage.cached or usage.written)
    return prices.paid(Usage(round(other.tokens), round(cached), round(written)))


def was_hit(usage: Usage, shared: float, prices: Prices) -> bool | None:
    """Whether the provider still had an earlier request. None if too little was shared to tell."""
    if shared and usage.cached >= HIT_SHARE * shared:
        return True
    return False if shared >= SURELY_CACHED * prices.least_cached else None


def _estimate(side: Side, prices: Prices, is_warm: bool) -> float:
    return prices.cost(side.tokens, side.shared * is_warm)


def _untouched(report: Report) -> Side:
    """Less what its client would have compacted, or the provider refused and so not billed."""
    most = max(report.window, report.tokens_out) if report.window else report.tokens_in
    excess = max(report.tokens_in - most, report.compacted) * (report.action != "shadow")
    return Side(report.tokens_in - excess, max(report.cached_untouched - excess, 0))

"""What input costs under a provider's prompt cache, with us and without us."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from ..core.formats.message import Json
from ..embedding.vocabulary import litellm_folder
from ..engine.report import Report

SURELY_CACHED = 4_096  # no provider's least cacheable prefix is longer
_CACHE_SECONDS = (  # how long an idle prefix may stay cached; the first match holds
    (re.compile(r"claude"), 300.0),
    (re.compile(r"gpt-(?:5\.[6-9]|[6-9])"), 1_800.0),
    (re.compile(r""), 3_600.0),
)


class Usage(Struct, frozen=True):
    """Input tokens, as the provider reported them."""

    total: int
    cached: int = 0
    written: int = 0


class Prices(Struct, frozen=True):
    """Dollars for each token."""

    fresh: float = 0.0
    read: float = 0.0
    write: float = 0.0

    @classmethod
    def of(cls, entry: Mapping[str, float]) -> "Prices":
        fresh = float(entry.get("input_cost_per_token") or 0)
        read, write = (entry.get(f"cache_{use}_input_token_cost") for use in ("read", "creation"))
        return cls(fresh, float(read or fresh), float(write or fresh))


class Costs(NamedTuple):
    without: float
    with_us: float


def costs(report: Report, prices: Prices, usage: Usage | None = None) -> Costs:
    """With `usage`, the request that was sent is priced by it, and the other is scaled to it."""
    # No provider would have taken, and so billed, more than its window.
    most = max(report.window, report.tokens_out) if report.window else report.tokens_in
    excess = 0 if report.action == "shadow" else max(report.tokens_in - most, 0)
    untouched = (report.tokens_in - excess, max(report.cached_untouched - excess, 0))
    ours = (report.tokens_out, report.cached)
    sent, sent_cached = untouched if report.action == "shadow" else ours
    scale, caches = 1.0, True
    if usage and sent:
        scale = usage.total / sent
        should_show = prices.write > prices.fresh or sent_cached > SURELY_CACHED
        caches = bool(usage.cached or usage.written) or not should_show

    def estimate(tokens: int, cached: int) -> float:
        cost = cached * prices.read + (tokens - cached) * prices.write
        return scale * (cost if caches else tokens * prices.fresh)

    if not usage:
        return Costs(estimate(*untouched), estimate(*ours))
    fresh = max(usage.total - usage.cached - usage.written, 0)
    paid = fresh * prices.fresh + usage.cached * prices.read + usage.written * prices.write
    if untouched == ours:
        return Costs(paid, paid)
    if report.action == "shadow":
        return Costs(paid, estimate(*ours))
    return Costs(estimate(*untouched), paid)


def cache_seconds(model: str) -> float:
    return next(seconds for names, seconds in _CACHE_SECONDS if names.search(model))


def listed(model: str, price_map: Mapping[str, Json] | None = None) -> Json:
    """The model's entry in LiteLLM's map. Its own look-up may call the provider."""
    tails = (model.split("/", cut)[-1] for cut in range(model.count("/") + 1))
    entries = ((price_map or _shipped_map()).get(tail, {}) for tail in tails)
    return next((entry for entry in entries if entry.get("max_input_tokens")), {})


@cache
def _shipped_map() -> dict[str, Json]:
    path = litellm_folder() / "model_prices_and_context_window_backup.json"
    return dict(json.loads(path.read_bytes()))

"""A model's prices, found by asking LiteLLM's own calculator, and how its provider caches."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import litellm

from ..core.formats.message import Json
from ..core.policy.caching import LONG_SECONDS, seconds_in
from ..core.policy.prices import Prices
from ..core.policy.profile import Profile

PROBE_TOKENS = 1_000
LEAST_CACHED = 1_024  # where LiteLLM's map does not say
# With no price known, reads are taken to be cheap and writes dear, so that cuts are rare.
CAUTIOUS = Prices(1.0, 0.025, 1.25)
LOCAL_PROVIDERS = ("ollama", "ollama_chat", "hosted_vllm", "lm_studio", "llamafile")
_TIER_KEY = re.compile(r"_above_(\d+)k_tokens$")
_NEW_GPT = r"gpt-(?:5\.[6-9]|[6-9])"
# How long an idle prefix may stay cached; the first match holds. A long guess only delays a cut.
_LIFETIMES = (("claude", 300.0), (_NEW_GPT, 1_800.0), ("", 86_400.0))


@dataclass(frozen=True, slots=True)
class Tariff:
    """In dollars."""

    model: str
    prices: Prices
    long_lived: Prices  # for a request that asks to stay cached for an hour or more
    seconds: float
    is_free: bool = False  # and not just unknown

    @classmethod
    def of(cls, model: str, priced_as: str = "", params: Mapping[str, Any] = {}) -> "Tariff":
        """`priced_as` names the entry in LiteLLM's map, if that is not the model's own."""
        name = priced_as or model
        entry = litellm.model_cost.get(name.rpartition("/")[2]) if priced_as else None
        entry = listed(model) | (entry or listed(name))
        prices, long_lived = (_calculated(name, entry, is_long) for is_long in (False, True))
        seconds = next(seconds for names, seconds in _LIFETIMES if re.search(names, model))
        points = params.get("cache_control_injection_points") or []
        controls = (point.get("control") or {} for point in points if isinstance(point, dict))
        asked = max((seconds_in(control.get("ttl")) for control in controls), default=0)
        is_local = model.partition("/")[0] in LOCAL_PROVIDERS
        is_free = not prices.fresh and (is_local or params.get("input_cost_per_token") == 0)
        prices = long_lived if asked >= LONG_SECONDS else prices
        return cls(model, prices, long_lived, max(seconds, asked), is_free)

    def profile(self, window: int | None = None, ratio: float = 1.0) -> Profile:
        fresh, fallback = self.prices.fresh, CAUTIOUS.scaled(not self.is_free)
        prices = self.prices.scaled(1 / fresh) if fresh else fallback
        profile = Profile(self.model, window, prices.read, prices.write, self.seconds, ratio=ratio)
        return replace(
            profile,
            dearer=prices.dearer,
            long_lived=self.long_lived.scaled(1 / fresh) if fresh else None,
            needs_marks=bool(re.search(f"claude|{_NEW_GPT}", self.model)),
            stores_marked="gemini" in self.model,
        )


def listed(model: str) -> Json:
    """The model's entry in LiteLLM's map. Its own look-up may call the provider."""
    tails = (model.split("/", cut)[-1] for cut in range(model.count("/") + 1))
    entries = ((tail, litellm.model_cost.get(tail, {})) for tail in tails)
    return next(
        (entry | {"key": key} for key, entry in entries if entry.get("max_input_tokens")), {}
    )


def _calculated(name: str, entry: Json, is_long: bool) -> Prices:
    if not (entry.get("input_cost_per_token") or entry.get("tiered_pricing")):
        return Prices()
    sizes = {1_000 * int(found[1]) for key in entry if (found := _TIER_KEY.search(key))}
    sizes.update(int(tier["range"][0]) for tier in entry.get("tiered_pricing") or ())
    for candidate in (name, entry.get("key")):
        with suppress(Exception):  # it raises many kinds for a name that it cannot place
            tiers = [(size, _rates(candidate, size, is_long)) for size in sorted(sizes - {0})]
            least = int(entry.get("prompt_cache_min_tokens") or LEAST_CACHED)
            base = _rates(candidate, 0, is_long)
            return Prices(base.fresh, base.read, base.write, tuple(tiers), least)
    return Prices()


def _rates(model: object, above: int, is_long: bool) -> Prices:
    tokens = above + PROBE_TOKENS

    def rate(**details: object) -> float:
        usage = litellm.Usage(prompt_tokens=tokens, prompt_tokens_details=details)
        cost, _ = litellm.cost_per_token(model=model, prompt_tokens=tokens, usage_object=usage)
        return float(cost) / tokens

    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": tokens}
    lifetime = {"cache_creation_token_details": split} if is_long else {}
    fresh, read = rate(), rate(cached_tokens=tokens)
    # A price of 0 means that the provider does not bill this use apart.
    return Prices(fresh, read or fresh, rate(cache_creation_tokens=tokens, **lifetime) or fresh)

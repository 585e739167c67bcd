"""What a request asks of the provider's cache, and so what the cache costs it."""

import re
from collections.abc import Iterable
from dataclasses import replace

from ..formats.message import Json, Mark
from .profile import Profile

LONG_SECONDS = 3_600
_SECONDS = {"s": 1, "m": 60, "h": 3_600}
_DURATION = re.compile(r"(\d{1,6})([smh])")


def as_requested(profile: Profile, asked: float, is_marked: bool) -> Profile:
    """The profile for a request that `asked` for so many seconds, and may have marked messages."""
    prices, seconds = profile.prices, max(profile.cache_seconds, asked)
    if asked >= LONG_SECONDS and profile.long_lived:
        prices = profile.long_lived
    if not (profile.caches_marked if is_marked else profile.caches_unmarked) and prices.write:
        prices = prices.uncached()
    if (prices, seconds) == (profile.prices, profile.cache_seconds):
        return profile
    return replace(
        profile,
        cache_read=prices.read,
        cache_write=prices.write,
        cache_seconds=seconds,
        dearer=prices.dearer,
    )


def asked_seconds(body: Json, marks: Iterable[Mark]) -> float:
    """The longest lifetime among its marks and options, or 0."""
    holders = [body.get("prompt_cache_options"), *(mark.value for mark in marks)]
    stated = [holder.get("ttl") for holder in holders if isinstance(holder, dict)]
    return max(map(seconds_in, [body.get("prompt_cache_retention"), *stated]))


def seconds_in(duration: object) -> float:
    found = _DURATION.fullmatch(duration) if isinstance(duration, str) else None
    return int(found[1]) * _SECONDS[found[2]] if found else 0

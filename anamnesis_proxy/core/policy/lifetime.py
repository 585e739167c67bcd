"""How long a request asks the provider to keep it cached."""

import re
from collections.abc import Iterable

from ..formats.message import Json, Mark

_SECONDS = {"s": 1, "m": 60, "h": 3_600}
_DURATION = re.compile(r"(\d{1,6})([smh])")


def asked_seconds(body: Json, marks: Iterable[Mark]) -> float:
    """The longest lifetime among its marks and options, or 0."""
    holders = [body.get("prompt_cache_options"), *(mark.value for mark in marks)]
    stated = [holder.get("ttl") for holder in holders if isinstance(holder, dict)]
    return max(map(seconds_in, [body.get("prompt_cache_retention"), *stated]))


def seconds_in(duration: object) -> float:
    found = _DURATION.fullmatch(duration) if isinstance(duration, str) else None
    return int(found[1]) * _SECONDS[found[2]] if found else 0

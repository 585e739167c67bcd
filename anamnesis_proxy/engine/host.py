"""What a gateway adds to one rewrite. A program that calls the rewriter needs none of it."""

from collections.abc import Callable
from typing import NamedTuple

from ..memory.retrieval.request_memory import Screen


class HeavyWorkError(Exception):
    """The request has more to read than its host allows now. Nothing has been done."""


class Host(NamedTuple):
    screen: Screen | None = None  # the request's guardrails, for what memory adds
    most_unread: int | None = None  # characters; past this, `HeavyWorkError` is raised
    pace: Callable[[], None] | None = None  # called often during long work, and may wait
    keeps_pins: bool = False  # the mode is a header's, which cannot remove the operator's pins

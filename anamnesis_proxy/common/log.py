"""The product's log. It never holds conversation text."""

import logging
import traceback
from collections.abc import Hashable

logger = logging.getLogger("anamnesis")
MOST_TOPICS = 10_000


class Once:
    """Warns once for each topic, however many requests meet it."""

    def __init__(self, quiet: bool = False) -> None:
        self._said: set[Hashable] = set()
        self._quiet = quiet

    def warn(self, topic: Hashable, message: str, *values: object) -> None:
        if not self._quiet and topic not in self._said and len(self._said) < MOST_TOPICS:
            self._said.add(topic)
            logger.warning(f"anamnesis: {message}", *values)

    def failure(self, error: BaseException, outcome: str) -> None:
        """Names the error and its place, but not its message, which may quote a request."""
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__} at {frame.filename}:{frame.lineno}"
        self.warn(place, "%s; %s. Please report this.", place, outcome)

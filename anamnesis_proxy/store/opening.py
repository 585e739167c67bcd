"""Opens the store that the settings name, either for requests or for people."""

import time
from collections.abc import Callable
from typing import TypeVar

from ..log import Once, logger
from ..settings import Settings
from .database import Database, StoreError
from .sqlite import SQLite

FILE_NAME = "anamnesis.db"
REQUEST_PATIENCE, COMMAND_PATIENCE = 0.25, 30.0  # seconds
REST_SECONDS = 2.0
T = TypeVar("T")


def open_store(settings: Settings, for_requests: bool = False, durable: bool = True) -> Database:
    """It connects on first use. A request cannot wait long; a person's write must be durable."""
    patience = REQUEST_PATIENCE if for_requests else COMMAND_PATIENCE
    if settings.database_url:
        from .postgres import Postgres

        return Postgres(settings.database_url.get_secret_value(), patience)
    return SQLite(settings.home / FILE_NAME, patience, durable and not for_requests)


class Breaker:
    """Lets a failing store rest, so that one request in many waits for its deadline."""

    def __init__(self, once: Once, consequence: str) -> None:
        self._once = once
        self._consequence = consequence
        self._resting_until = 0.0

    def call(self, action: Callable[[], T]) -> T:
        if self._resting_until:
            if time.monotonic() < self._resting_until:
                raise StoreError("the store failed a moment ago")
            self._resting_until = time.monotonic() + REST_SECONDS  # others need not try too
        try:
            result = action()
        except StoreError as error:
            self._resting_until = time.monotonic() + REST_SECONDS
            self._once.warn(("store", str(error)), "%s. %s.", error, self._consequence)
            raise
        if self._resting_until:
            self._resting_until = 0.0
            logger.info("anamnesis: the store answers again.")
        return result

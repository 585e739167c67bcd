"""The store as requests see it: after a failure it rests, so few of them wait for a deadline."""

import time
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager

from ..common.log import Once, logger
from .database import Database, Row, StoreBusyError, StoreError, is_read

REST_SECONDS = 2.0


class Breaker:
    def __init__(self, database: Database, once: Once) -> None:
        self.name, self.staleness = database.name, database.staleness
        self.database = database
        self._once = once
        self._resting_until = 0.0
        self._can_read = True  # while another process holds the lock, only writes rest

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        is_trial = bool(self._resting_until) and not (self._can_read and is_read(sql))
        if is_trial:
            if time.monotonic() < self._resting_until:
                raise StoreError("the store failed a moment ago")
            self._resting_until = time.monotonic() + REST_SECONDS  # others need not try too
        try:
            rows = self.database.run(sql, values)
        except StoreError as error:
            self._can_read = isinstance(error, StoreBusyError) and not is_read(sql)
            self._resting_until = time.monotonic() + REST_SECONDS
            outcome = "Requests go on, with what this process remembers"
            self._once.warn(("store", str(error)), "%s. %s.", error, outcome)
            raise
        if is_trial:
            self._resting_until = 0.0
            logger.info("anamnesis: the store answers again.")
        return rows

    # Requests seldom use more than single statements.

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        self.database.run_many(sql, rows)

    def transaction(self) -> AbstractContextManager[None]:
        return self.database.transaction()

    def scrub(self) -> None:
        self.database.scrub()

    def compact(self) -> None:
        self.database.compact()

    def close(self) -> None:
        self.database.close()

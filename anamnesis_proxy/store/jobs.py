"""Work on the store that no request waits for: reports, captured lessons, and retention."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from ..common.errors import UserError
from ..common.log import Once
from ..config.settings import Settings
from . import retention
from .database import Database, StoreError
from .opening import open_store

MOST_WAITING = 10_000
TIDY_SECONDS = 3_600
Job = Callable[[Database], object]


class BackgroundJobs:
    def __init__(self, settings: Settings, once: Once) -> None:
        self.database = open_store(settings, durable=False)
        self._settings, self._once = settings, once
        self._thread = ThreadPoolExecutor(1, "anamnesis-jobs")
        self._room = threading.Semaphore(MOST_WAITING)
        self._tidied_at = 0.0

    def add(self, job: Job) -> None:
        if not self._room.acquire(blocking=False):
            self._once.warn("jobs", "The store is too slow, so some reports are not kept.")
            return
        with suppress(RuntimeError):  # it has been closed
            self._thread.submit(self._run, job)

    def tidy(self, now: float, database: Database) -> None:
        """Expire old rows, once an hour. The caller looks first: no thread starts for nothing."""
        now, days = min(now, time.time()), self._settings.retention_days
        if now - self._tidied_at >= TIDY_SECONDS:
            self._tidied_at = now
            with suppress(StoreError):
                if retention.is_due(database, now, days):
                    self.add(partial(retention.expire, now=now, days=days))

    def finish(self, timeout: float = 30) -> None:
        """Wait for all that has been added."""
        self._thread.submit(bool).result(timeout)

    def close(self, timeout: float = 10) -> None:
        with suppress(TimeoutError, RuntimeError):
            self.finish(timeout)
        self._thread.shutdown(cancel_futures=True)
        self.database.close()

    def _run(self, job: Job) -> None:
        try:
            job(self.database)
        except UserError as error:
            self._once.warn(("store", str(error)), "%s. Reports are not kept meanwhile.", error)
        except Exception as error:
            self._once.failure(error, "a report or a captured lesson was not kept")
        finally:
            self._room.release()

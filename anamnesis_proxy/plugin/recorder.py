"""Keeps each request's report and counts, a moment after the request has gone on."""

import threading
import time
from collections import deque
from contextlib import suppress
from functools import partial

from ..reports import records
from ..reports.records import Record
from ..settings import Settings
from ..store.chores import Chores
from ..store.database import StoreError
from .metrics import Counts, Metrics

FLUSH_SECONDS = 1.0  # LiteLLM has no shutdown hook, so this much may be lost


class Recorder:
    def __init__(self, chores: Chores, settings: Settings) -> None:
        self.metrics = Metrics(settings.home)
        self._chores = chores
        self._waiting: deque[Record] = deque()
        self._counts = Counts()
        self._lock = threading.Lock()
        threading.Thread(target=self._keep_flushing, name="anamnesis-recorder", daemon=True).start()

    def add(self, record: Record) -> None:
        """When its request is sent, and again when that is answered."""
        self._waiting.append(record)

    def flush(self) -> None:
        with self._lock:
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for record in batch:
                self.metrics.count(record, self._counts)
            if kept := [record for record in batch if record.report.action != "passed"]:
                self._chores.add(partial(records.save, records=kept))
            if self._counts:
                with suppress(StoreError):  # they are added next time
                    self.metrics.add(self._counts)
                    self._counts.clear()

    def _keep_flushing(self) -> None:
        while True:
            time.sleep(FLUSH_SECONDS)
            self.flush()
            self._chores.tidy(time.time(), self._chores.database)

"""Keeps each request's report and counts, a moment after the request has gone on."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from contextlib import suppress
from functools import partial

from cachetools import LRUCache

from ..config.caller import Caller
from ..config.settings import Settings
from ..memory.entries.rules import storable
from ..reports import records
from ..reports.records import Record
from ..store import erasure
from ..store.counts import Counts, CountsFile
from ..store.database import Database, StoreError
from ..store.jobs import BackgroundJobs
from ..store.names import Name, Names
from .metrics import Counting

FLUSH_SECONDS = 1.0  # a worker that is killed loses this much
SWEEP_SECONDS = 30
MOST_NAMES = 100_000


class Recorder:
    def __init__(self, jobs: BackgroundJobs, settings: Settings) -> None:
        self.counts = CountsFile(settings.home)
        self._jobs, self._counting = jobs, Counting()
        self._waiting: deque[Record] = deque()
        self._unsaved = Counts()
        self._named: LRUCache[tuple[str, str], str] = LRUCache(MOST_NAMES)
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._thread = threading.Thread(
            target=self._keep_flushing, name="anamnesis-recorder", daemon=True
        )
        self._thread.start()

    def add(self, record: Record) -> None:
        """When its request is sent, and again when that is answered."""
        self._waiting.append(record)

    def meet(self, caller: Caller) -> None:
        team, key = (
            Name("team", caller.team, caller.team_alias),
            Name("key", caller.key, caller.key_alias),
        )
        self.add_names([team] * bool(caller.team) + [key] * bool(caller.key_alias))

    def add_names(self, names: Iterable[Name], are_all_teams: bool = False) -> None:
        """Call it from one thread alone."""
        new = [name for name in names if self._named.get(name[:2]) != name.alias]
        self._named.update((name[:2], name.alias) for name in new)

        def save(database: Database) -> None:
            try:
                Names(database).add(name._replace(alias=storable(name.alias)) for name in new)
            except StoreError:
                self._named = LRUCache(MOST_NAMES)  # so that they are added again
                raise
            if are_all_teams:
                Names(database).note_complete()

        if new or are_all_teams:
            self._jobs.add(save)

    def flush(self) -> None:
        with self._lock:
            batch = [self._waiting.popleft() for _ in range(len(self._waiting))]
            for record in batch:
                self._counting.count(record, self._unsaved)
            if batch:
                self._jobs.add(partial(records.save, records=batch))
            if self._unsaved:
                with suppress(StoreError):  # they are added next time
                    self.counts.add(self._unsaved)
                    self._unsaved.clear()

    def finish(self) -> None:
        """Wait until all that has been added is in the store."""
        self.flush()
        self._jobs.finish()

    def close(self) -> None:
        self._closed.set()
        self._thread.join()
        self.flush()
        self.counts.close()

    def _keep_flushing(self) -> None:
        swept_at = 0.0
        while not self._closed.wait(FLUSH_SECONDS):
            self.flush()
            self._jobs.tidy(now := time.time(), self._jobs.database)
            if now - swept_at > SWEEP_SECONDS:
                self._jobs.add(self._sweep)
                swept_at = now

    def _sweep(self, database: Database) -> None:
        """Drop the counts of owners that were purged through another replica."""
        if purged := erasure.purged_since(database, self.counts.swept_at()):
            self.counts.drop(purged)
            self.counts.note_swept(max(purged.values()))

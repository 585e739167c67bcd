"""The store and its indexes, shared by every scope of one process."""

import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol, TypeVar, get_args

from cachetools import LRUCache

from ...config.places import WORKTREE
from ...config.settings import Policy, Settings
from ...store.database import Database, StoreError
from ...store.derived import Derived
from ...store.entries import FILE, Entries, Entry, Kind, Scope
from ...store.names import Names
from ...store.opening import COMMAND_TIMEOUT, REQUEST_TIMEOUT, open_store
from ..entries import teams
from ..project import ingest
from .index import Index
from .passages import Passage

CACHE_BYTES, LEAST_BYTES = 256 << 20, 256 << 10  # the second bounds the number of indexes
ATTEMPTS = 4


class Finding(Protocol):
    @property
    def passage(self) -> Passage: ...


Found = TypeVar("Found", bound=Finding)


class Library:
    def __init__(self, settings: Settings, database: Database | None = None) -> None:
        """Given the database of the requests, it waits no longer than they may."""
        self.settings = settings
        self.database = database or open_store(settings)
        self.entries = Entries(self.database)
        self.derived = Derived(settings.home, REQUEST_TIMEOUT if database else COMMAND_TIMEOUT)
        self._indexes: LRUCache[tuple[Scope, Kind], Index] = LRUCache(
            CACHE_BYTES, lambda index: min(max(index.nbytes, LEAST_BYTES), CACHE_BYTES)
        )
        self._lock = threading.Lock()

    def team_id(self, name: str) -> str:
        return teams.team_id(Names(self.database), name)

    def index(self, scope: Scope, kind: Kind) -> Index:
        with self._lock:
            index = self._indexes.get((scope, kind)) or Index(
                self.entries, self.derived, scope, kind
            )
            self._indexes[scope, kind] = index  # it may have grown
            return index

    def indexes(self, scope: Scope, policy: Policy) -> list[Index]:
        """Those that the policy lets a model be told from."""
        wanted: dict[Kind, bool] = {"fact": policy.facts, "lesson": policy.lessons}
        return [self.index(scope, kind) for kind in wanted if wanted[kind]]

    def prepare(self, scope: Scope) -> list[Index]:
        """Bring the scope's indexes up to date now, so that the next short command need not."""
        indexes = [self.index(scope, kind) for kind in get_args(Kind)]
        for index in indexes:
            index.catch_up()
        return indexes

    def current(self, scope: Scope, find: Callable[[], Sequence[Found]]) -> list[Found]:
        """What `find` gives once the files among it are as the checkout has them now."""
        for _ in range(ATTEMPTS):
            found = find()
            if not (stale := self.refresh(scope, (each.passage.entry for each in found))):
                break
        return [each for each in found if each.passage.entry.id not in stale]

    def refresh(self, scope: Scope, entries: Iterable[Entry]) -> set[int]:
        """Index again those that are files which have changed. Returns their old ids."""
        files = {e.id: e for e in entries if e.project and e.key.startswith(FILE)}
        if not (files and (root := self._checkout(scope))):
            return set()
        if stale := [entry for entry in files.values() if ingest.is_stale(root, entry)]:
            with suppress(StoreError):  # then they are only left out
                ingest.refresh(self.entries, scope.owner, root, stale)
            self.changed()
        return {entry.id for entry in stale}

    def note_checkout(self, scope: Scope, root: Path) -> None:
        if self._checkout(scope) != root:
            self.derived.save_checkout(*scope, root)

    def knows(self, scope: Scope) -> bool:
        """Whether someone has taken this project in before."""
        return bool(self._checkout(scope)) or scope.project in self.entries.projects(scope.owner)

    def served(self, scope: Scope) -> Scope:
        """A worktree that this machine has not seen gets the memory of its project."""
        shared_id, is_worktree, _ = scope.project.partition(WORKTREE)
        return Scope(scope.owner, shared_id) if is_worktree and not self._checkout(scope) else scope

    def changed(self) -> None:
        with self._lock:
            for index in list(self._indexes.values()):
                index.distrust()

    def scrub(self, scope: Scope) -> None:
        """After an erasure: leave no trace of it in any file."""
        self.database.scrub()
        # The owner's other scopes build their indexes anew. This one only drops what has gone.
        try:
            indexes = self.prepare(scope)
        finally:
            self.derived.clear(scope.owner)
        for index in indexes:
            index.save()

    def close(self) -> None:
        self.database.close()
        self.derived.close()

    def _checkout(self, scope: Scope) -> Path | None:
        with suppress(StoreError):
            if (root := self.derived.checkout(*scope)) and root.is_dir():
                return root
        return None

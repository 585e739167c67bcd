"""The tex-grid over the active facts, or the active lessons, that one scope sees."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import numpy as np

from ...core.attention.arrays import Flags, Ints
from ...core.attention.grid import TexGrid
from ...core.attention.terms import bags
from ...store.database import StoreError
from ...store.derived import Derived
from ...store.entries import Entries, Entry, Kind, Mark, Scope
from .passages import Passage, genre, split

UNSAVED_CHARS = 50_000  # a command indexes this much again rather than write the file anew
CACHED_CHARS = 4 << 20
BATCH = 2_000
COLUMNS = 5  # the entry's id, its genre, and the place of a Passage
_State = tuple[Mark, bytes, bytes, bytes]


class Index:
    """Use it in a `with` block, which brings it up to date and holds it still."""

    def __init__(self, entries: Entries, derived: Derived, scope: Scope, kind: Kind) -> None:
        self.scope, self.kind = scope, kind
        self._entries, self._derived = entries, derived
        self._saved_as = (scope.owner, f"{kind}:{scope.project}")
        self._lock = threading.RLock()
        self._trusted_until = 0.0
        self._cached: dict[int, Entry] = {}
        self._cached_chars: int = 0
        self._overridden: set[int] = set()
        self._reset()

    @property
    def nbytes(self) -> int:
        return self.grid.nbytes + self._passages.nbytes + 2 * self._cached_chars + 5_000

    @property
    def genres(self) -> Ints:
        return self._passages[:, 1]

    def __enter__(self) -> "Index":
        self._lock.acquire()
        try:
            self._refresh()
        except BaseException:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def catch_up(self) -> None:
        with self._lock:
            self._refresh()

    def distrust(self) -> None:
        """This process has written, so it must not wait to see that."""
        self._trusted_until = 0.0

    def passages(self, documents: Sequence[int]) -> dict[int, Passage]:
        """Without those that the project overrides, or that have been deleted just now."""
        rows = [self._passages[document].tolist() for document in documents]
        if self._cached_chars > CACHED_CHARS:
            self._cached, self._cached_chars = {}, 0
        cached = self._cached
        if missing := [id_ for id_, *_ in rows if id_ not in cached]:
            for entry in self._entries.by_id(self.scope.owner, missing):
                cached[entry.id] = entry
                self._cached_chars += len(entry.content.text) + 200
        return {
            document: Passage(cached[id_], *place)
            for document, (id_, _, *place) in zip(documents, rows, strict=True)
            if id_ in cached and id_ not in self._overridden
        }

    def save(self) -> None:
        """For the next process."""
        with self._lock, suppress(StoreError):
            parts = (self._mark, *self.grid.dump(), self._passages.tobytes())
            state = msgspec.msgpack.encode(parts)
            self._derived.save_grid(*self._saved_as, state)
            self._unsaved_chars = 0

    def _reset(self) -> None:
        self.grid, self._mark = TexGrid(), Mark()
        self._passages: Ints = np.empty((0, COLUMNS), np.int64)
        self._cached, self._cached_chars, self._unsaved_chars = {}, 0, 0

    def _refresh(self) -> None:
        if staleness := self._entries.database.staleness:
            if time.monotonic() < self._trusted_until:
                return
            self._trusted_until = time.monotonic() + staleness
        if (mark := self._entries.mark(self.scope.owner)) == self._mark:
            return
        if not self._mark.epoch:
            self._load()
        if mark.epoch != self._mark.epoch or mark.revision < self._mark.revision:
            self._reset()
        known, has_lost = self._passages[:, 0], False
        changed = self._entries.find(self.scope, kind=self.kind, after_revision=self._mark.revision)
        kept = ~np.isin(known, [entry.id for entry in changed])
        if mark.erasures != self._mark.erasures and len(known):
            stored = self._entries.heads(self.scope, kind=self.kind)
            remains = np.isin(known, [head.id for head in stored])
            kept, has_lost = kept & remains, not remains.all()
        self._overridden = self._entries.overridden(self.scope)
        self._drop_all_but(kept)
        self._add([entry for entry in changed if entry.status == "active"])
        self._mark, self._cached, self._cached_chars = mark, {}, 0
        if has_lost or self._unsaved_chars > UNSAVED_CHARS:
            self.save()

    def _drop_all_but(self, kept: Flags) -> None:
        if not kept.all():
            self.grid.keep(kept)
            self._passages = self._passages[kept]

    def _add(self, entries: list[Entry]) -> None:
        rows, texts = [], []
        for entry in entries:
            kind = genre(entry)
            for passage in split(entry):
                rows.append((entry.id, kind, *passage[1:]))
                texts.append(f"{passage.title}\n{passage.text}")
        for first in range(0, len(texts), BATCH):
            batch = texts[first : first + BATCH]
            self.grid.add(len(batch), bags(batch))
        added = np.array(rows, np.int64).reshape(-1, COLUMNS)
        self._passages = np.concatenate([self._passages, added])
        self._unsaved_chars += sum(map(len, texts))

    def _load(self) -> None:
        with suppress(StoreError, msgspec.DecodeError):  # then it is built from the store
            if state := self._derived.grid(*self._saved_as):
                self._mark, postings, lengths, passages = msgspec.msgpack.decode(state, type=_State)
                self.grid.load(postings, lengths)
                self._passages = np.frombuffer(passages, np.int64).reshape(-1, COLUMNS)

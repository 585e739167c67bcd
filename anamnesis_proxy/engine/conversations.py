"""The conversations that this process has read, in a cache that is bounded in bytes.

All of it is derived: a conversation that is dropped is read again, with the same result.
"""

import itertools
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from cachetools import LRUCache, TTLCache

from ..core.attention.scorer import Embedder
from ..core.formats.blocks import read_marks
from ..core.formats.message import Json, Mark, hashed
from ..core.formats.request import Request
from ..core.history.history import MESSAGE_TOKENS, Counter, History, snapshot
from ..core.tiers.archive import Archive
from ..core.tuning import Tuning
from ..core.view.marks import MOST_MARKS
from ..store.ledger import Lane, LedgerRow
from .host import HeavyWorkError, Host

CACHE_BYTES = 400 << 20
BYTES_PER_TOKEN, BYTES_PER_MESSAGE, BYTES_WHEN_EMPTY = 8, 2_000, 20_000
IDLE_SECONDS = 180  # most that are idle this long have ended, and the rest are soon read again
MOST_OPENINGS, MOST_ALIKE = 20_000, 256  # the second is of conversations with one opening
ATTEMPTS = 3
VALUE_CHARS = 50  # what any value costs to read, beside its text
SHORT_BRANCH = 8  # messages that may be dropped to follow another branch
REMEMBERED_ROWS = 24


class Conversation:
    def __init__(self, request: Request, count: Counter, tuning: Tuning) -> None:
        self.history = History.for_client(request, count)
        self.archive = Archive(self.history, None, tuning)
        self.frame_tokens = self._fixed_tokens = 0
        self.frame_hash = b""
        self.frame_marks: list[Mark] = []
        self.automatic_mark: Mark | None = None  # on the request as a whole
        self._frame: list[Any] = []
        self._rows: list[LedgerRow] = []  # the latest, which also serve while the store is down

    @property
    def nbytes(self) -> int:
        tokens = self.history.total() + self.frame_tokens
        text = BYTES_PER_TOKEN * tokens + BYTES_PER_MESSAGE * len(self.history)
        return BYTES_WHEN_EMPTY + text + self.history.media_bytes + self.archive.nbytes

    def follow(self, request: Request, shared: int) -> None:
        """Become the request's conversation, of which the first `shared` messages are known."""
        if shared < len(self.history):
            self.archive.truncate(shared)
            self._rows = [row for row in self._rows if row.length <= shared]
        self.history.follow(request.history, shared)
        if (frame := request.frame()) != self._frame:
            texts = list(request.frame_texts())
            if (frame_hash := hashed("\0".join(texts))) != self.frame_hash:
                self._fixed_tokens = self._size(texts)
            self._frame, self.frame_hash = snapshot(frame), frame_hash
            self.frame_marks = request.frame_marks()
        self.automatic_mark = next(iter(read_marks(request.body)), None)
        prefill = (
            part.text for raw in request.prefill for part in request.format.read_any(raw).parts
        )
        self.frame_tokens = self._fixed_tokens + self._size(prefill)

    def use(self, embedder: Embedder | None) -> None:
        if embedder is not self.archive.embedder:
            self.archive = Archive(self.history, embedder, self.archive.tuning)

    def drop_index(self) -> None:
        self.archive = Archive(self.history, self.archive.embedder, self.archive.tuning)

    def marks(self) -> list[Mark]:
        """All the cache marks of the request."""
        own = [mark for _, mark in self.history.marks()]
        return [*self.frame_marks, *own, *filter(None, [self.automatic_mark])]

    def has_spare_mark(self) -> bool:
        """Whether the client marks its messages, and leaves us a mark for the opening."""
        return len(self.frame_marks) < len(self.marks()) < MOST_MARKS

    def latest(self, lane: Lane) -> LedgerRow | None:
        return next((row for row in reversed(self._rows) if row.lane == lane), None)

    def remember(self, rows: list[LedgerRow]) -> None:
        self._rows = [*self._rows, *rows][-REMEMBERED_ROWS:]

    def forget(self, lane: Lane) -> None:
        self._rows = [row for row in self._rows if row.lane != lane]

    def _size(self, texts: Iterable[str]) -> int:
        return sum(self.history.count(text) + MESSAGE_TOKENS for text in texts)


class _Idle(NamedTuple):
    """A conversation in the cache, with what tells whether a request may be its own."""

    conversation: Conversation
    nbytes: int
    tip: tuple[int, bytes]  # its last message, and that one's fingerprint
    trunk: tuple[int, bytes]  # the same, of the last that a branch must share

    @classmethod
    def of(cls, conversation: Conversation) -> "_Idle":
        seen = conversation.history.fingerprints
        tip, trunk = len(seen) - 1, max(len(seen) - SHORT_BRANCH, (len(seen) + 1) // 2) - 1
        return cls(conversation, conversation.nbytes, (tip, seen[tip]), (trunk, seen[trunk]))


class _Fingerprints(dict[int, bytes]):
    """Of a request's messages, read only when they are asked for."""

    def __init__(self, request: Request) -> None:
        self._request = request

    def __missing__(self, index: int) -> bytes:
        wire, raws = self._request.format, self._request.history
        self[index] = wire.read_any(raws[index]).fingerprint() if index < len(raws) else b""
        return self[index]


class Conversations:
    """The lock guards the cache alone. Nothing is read while it is held."""

    def __init__(self, tuning: Tuning, most_bytes: int = CACHE_BYTES) -> None:
        self._tuning = tuning
        self._lock = threading.Lock()
        self._idle: TTLCache[int, _Idle] = TTLCache(
            most_bytes, IDLE_SECONDS, getsizeof=lambda idle: idle.nbytes
        )
        self._alike: LRUCache[tuple[str, str, bytes], deque[int]] = LRUCache(MOST_OPENINGS)
        self._numbers = itertools.count()

    @contextmanager
    def borrow(
        self, owner: str, request: Request, count: Counter, host: Host
    ) -> Iterator[Conversation]:
        """The request's conversation, up to date. No other request can have it meanwhile."""
        fingerprints = _Fingerprints(request)
        opening = (owner, request.format.history_key, fingerprints[0])
        known, shared = self._take(opening, request, fingerprints)
        if host.most_unread is not None and _exceeds(request.history[shared:], host.most_unread):
            if known:
                self._put(opening, known)
            raise HeavyWorkError
        conversation = known or Conversation(request, count, self._tuning)
        conversation.history.pace = host.pace
        conversation.follow(request, shared)
        yield conversation
        conversation.history.pace = None
        self._put(opening, conversation)

    def _take(
        self, opening: tuple[str, str, bytes], request: Request, fingerprints: _Fingerprints
    ) -> tuple[Conversation | None, int]:
        """The longest that the request continues, or else that it branches from near the end."""
        with self._lock:
            numbers = reversed(self._alike.get(opening, ()))
            alike = {number: idle for number in numbers if (idle := self._idle.get(number))}

        def fit(idle: _Idle) -> int:
            if len(alike) == 1:
                return 1
            return next(
                (at + 1 for at, seen in (idle.tip, idle.trunk) if fingerprints[at] == seen), 0
            )

        fits = {number: fit(idle) for number, idle in alike.items()}
        for number in sorted(filter(fits.get, fits), key=lambda number: -fits[number])[:ATTEMPTS]:
            with self._lock:
                idle = self._idle.pop(number, None)
            if idle:
                shared = idle.conversation.history.align(request.history)
                if shared > idle.trunk[0]:
                    return idle.conversation, shared
                self._put(opening, idle.conversation)
        return None, 0

    def _put(self, opening: tuple[str, str, bytes], conversation: Conversation) -> None:
        idle, number = _Idle.of(conversation), next(self._numbers)
        with self._lock, suppress(ValueError):  # it alone is larger than the cache
            self._idle[number] = idle
            present = filter(self._idle.__contains__, self._alike.get(opening, ()))
            self._alike[opening] = deque([*present, number], MOST_ALIKE)


def _exceeds(raws: list[Json], most: int) -> bool:
    """Whether these messages take more than reading so many characters. It stops early."""
    values: list[object] = [*raws]
    while values and most >= 0:
        value = values.pop()
        most -= VALUE_CHARS
        if isinstance(value, str):
            most -= len(value) if " " in value[:200] else len(value) // 20  # base64 is not counted
        elif isinstance(value, dict | list):
            values += value.values() if isinstance(value, dict) else value
    return most < 0

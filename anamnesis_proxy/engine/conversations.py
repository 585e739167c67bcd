"""The conversations that this process has read, in a cache that is bounded in bytes.

All of it is derived: a conversation that is dropped is read again, with the same result.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..core.attention.scorer import Embedder
from ..core.clients.reader import reader_for
from ..core.formats.blocks import read_marks
from ..core.formats.message import Mark, hashed
from ..core.formats.request import Request
from ..core.history.history import MESSAGE_TOKENS, Counter, History, snapshot
from ..core.tiers.archive import Archive
from ..core.tuning import Tuning
from ..core.view.marks import MOST_MARKS
from ..store.ledger import LedgerRow

CACHE_BYTES = 400 << 20
BYTES_PER_TOKEN, BYTES_PER_MESSAGE, BYTES_WHEN_EMPTY = 8, 2_000, 20_000
IDLE_SECONDS = 180  # most that are idle this long have ended, and the rest are soon read again
MOST_ALIKE = 256  # conversations with one opening
SHORT_BRANCH = 8  # messages that may be dropped to follow another branch
REMEMBERED_ROWS = 24


class Conversation:
    def __init__(self, request: Request, count: Counter, tuning: Tuning) -> None:
        reader = reader_for(next(request.frame_texts(), ""))
        self.history = History(request.format, reader, count)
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

    def latest(self, shadow: bool) -> LedgerRow | None:
        return next((row for row in reversed(self._rows) if row.shadow == shadow), None)

    def remember(self, rows: list[LedgerRow]) -> None:
        self._rows = [*self._rows, *rows][-REMEMBERED_ROWS:]

    def _size(self, texts: Iterable[str]) -> int:
        return sum(self.history.count(text) + MESSAGE_TOKENS for text in texts)


Opening = tuple[str, str, bytes]


class Conversations:
    def __init__(self, tuning: Tuning, most_bytes: int = CACHE_BYTES) -> None:
        self._tuning = tuning
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._alike: dict[Opening, list[Conversation]] = {}
        self._idle: OrderedDict[Conversation, tuple[Opening, int, float]] = OrderedDict()
        self._bytes = 0

    @contextmanager
    def borrow(self, owner: str, request: Request, count: Counter) -> Iterator[Conversation]:
        """The request's conversation, up to date. No other request can have it meanwhile."""
        first = request.format.read_any(request.history[0])
        opening = (owner, request.format.history_key, first.fingerprint())
        with self._lock:
            conversation, shared = self._closest(opening, request)
            if conversation:
                self._remove(conversation)
        conversation = conversation or Conversation(request, count, self._tuning)
        conversation.follow(request, shared)
        yield conversation
        size = conversation.nbytes
        with self._lock:
            alike = self._alike.setdefault(opening, [])
            alike.append(conversation)
            self._idle[conversation] = (opening, size, now := time.monotonic())
            self._bytes += size
            if len(alike) > MOST_ALIKE:
                self._remove(alike[0])
            while oldest := next(iter(self._idle), None):
                if self._bytes <= self._most_bytes and now - self._idle[oldest][2] < IDLE_SECONDS:
                    break
                self._remove(oldest)

    def _closest(self, opening: Opening, request: Request) -> tuple[Conversation | None, int]:
        best, best_shared = None, 0
        for conversation in reversed(self._alike.get(opening, [])):
            shared = conversation.history.align(request.history)
            dropped = len(conversation.history) - shared
            if shared > best_shared and dropped <= min(SHORT_BRANCH, shared):
                best, best_shared = conversation, shared
        return best, best_shared

    def _remove(self, conversation: Conversation) -> None:
        opening, size, _ = self._idle.pop(conversation)
        self._bytes -= size
        self._alike[opening].remove(conversation)
        if not self._alike[opening]:
            del self._alike[opening]

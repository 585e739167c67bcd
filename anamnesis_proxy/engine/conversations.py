"""The conversations that this process has read, in a cache that is bounded in bytes.

All of it is derived: a conversation that is dropped is read again, with the same result.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from ..core.attention.scorer import Weights
from ..core.formats.message import digest
from ..core.formats.request import Request
from ..core.history.history import MESSAGE_TOKENS, Counter, History, read, snapshot
from ..core.policy.planner import Planner
from ..store.ledger import LedgerRow

CACHE_BYTES = 400 << 20
BYTES_PER_TOKEN, BYTES_PER_MESSAGE, BYTES_WHEN_EMPTY = 8, 2_000, 20_000
IDLE_SECONDS = 180  # most that are idle this long have ended, and the rest are soon read again
MOST_ALIKE = 256  # conversations with one opening
SHORT_BRANCH = 8  # messages that may be dropped to follow another branch
REMEMBERED_VIEWS = 8


class Conversation:
    def __init__(self, history: History, weights: Weights) -> None:
        self.history = history
        self.planner = Planner(history, weights)
        self._sent: list[LedgerRow] = []  # the latest, which also serve while the store is down
        self.frame_tokens = self._fixed_tokens = 0
        self.frame_hash = b""
        self._frame: list[Any] = []

    @property
    def nbytes(self) -> int:
        tokens = self.history.total() + self.frame_tokens
        text = BYTES_PER_TOKEN * tokens + BYTES_PER_MESSAGE * len(self.history)
        return BYTES_WHEN_EMPTY + text + self.history.media_bytes + self.planner.nbytes

    def follow(self, request: Request, shared: int) -> None:
        if shared < len(self.history):
            self.planner.forget_from(shared)
            self._sent = [sent for sent in self._sent if sent.length <= shared]
        self.history.follow(request.history, shared)
        if (frame := request.frame()) != self._frame:
            texts = list(request.frame_texts())
            if (frame_hash := digest("\0".join(texts))) != self.frame_hash:
                self._fixed_tokens = self._size(texts)
            self._frame, self.frame_hash = snapshot(frame), frame_hash
        prefill = (t for raw in request.prefill for t in request.dialect.read(raw).billed_texts())
        self.frame_tokens = self._fixed_tokens + self._size(prefill)

    def _size(self, texts: Iterable[str]) -> int:
        return sum(self.history.count(text) + MESSAGE_TOKENS for text in texts)

    def latest(self, shadow: bool) -> LedgerRow | None:
        return next((sent for sent in reversed(self._sent) if sent.shadow == shadow), None)

    def remember(self, sent: LedgerRow) -> None:
        if sent is not self.latest(sent.shadow):
            self._sent = [*self._sent[1 - REMEMBERED_VIEWS :], sent]


Opening = tuple[str, str, bytes]


class Conversations:
    def __init__(self, weights: Weights, most_bytes: int = CACHE_BYTES) -> None:
        self._weights = weights
        self._most_bytes = most_bytes
        self._lock = threading.Lock()
        self._alike: dict[Opening, list[Conversation]] = {}
        self._idle: OrderedDict[Conversation, tuple[Opening, int, float]] = OrderedDict()
        self._bytes = 0

    @contextmanager
    def borrow(self, owner: str, request: Request, count: Counter) -> Iterator[Conversation]:
        """The request's conversation, up to date. No other request can have it meanwhile."""
        first = read(request.dialect, request.history[0])
        opening = (owner, request.dialect.history_key, first.fingerprint())
        with self._lock:
            conversation, shared = self._closest(opening, request)
            if conversation:
                self._remove(conversation)
        conversation = conversation or Conversation(History(request.dialect, count), self._weights)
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
            shared = conversation.history.shared_length(request.history)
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

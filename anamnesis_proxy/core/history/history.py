"""A conversation as it has been read so far: its messages, their sizes, and their hashes."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress, count
from operator import ne
from typing import Any

import xxhash

from ..formats import media
from ..formats.format import Format
from ..formats.habits import HOOK_MARKER
from ..formats.message import Call, Json, MalformedError, Message, Part

Counter = Callable[[str], int]
MESSAGE_TOKENS = 4  # the role and the separators
LARGE_DOCUMENT_TOKENS = 4_000
PICTURE_AS_PAGE = 1_000  # tokens: a few scans are a document, but no one screenshot is
DEEPEST_NESTING = 200


class History:
    def __init__(self, dialect: Format, count_tokens: Counter) -> None:
        self.dialect = dialect
        self.count = count_tokens
        self.messages: list[Message] = []
        self.hashes: list[bytes] = []  # of each prefix
        self.tokens: list[int] = []  # of each message, without its signed thinking
        self.thinking: list[int] = []
        self.media_bytes = 0
        self.compactions: list[int] = []
        self.hooked: list[int] = []  # messages into which our editor hooks put memory
        self._copies: list[Json] = []  # the caller may change its own objects later
        self._callers: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self.messages)

    @property
    def billed_from(self) -> int:
        """Anthropic ignores all that precedes a compaction block."""
        latest = self.compactions[-1] if self.compactions else 0
        return latest if self.messages[latest].compaction == "replaces" else 0

    @property
    def floor(self) -> int:
        """The first message that may be cut: the provider's own compaction stays whole."""
        if not self.compactions:
            return 0
        later = range(self.compactions[-1] + 1, len(self))
        requests = (
            i for i in later if self.messages[i].role == "user" and not self.messages[i].closes
        )
        return min([*self.turn_starts(later.start), next(requests, len(self))])

    @property
    def asks(self) -> bool:
        """Whether a person's words await a reply."""
        return any(message.is_request for message in self.messages[self.unanswered() :])

    def awaits_provider(self, unanswered: int) -> bool:
        """Whether the provider is still running the last reply's calls, and allows only results."""
        if not unanswered:
            return False
        reply = self.messages[unanswered - 1]
        closed = {call for message in self.messages[unanswered - 1 :] for call in message.closes}
        return reply.seals_reply or (bool(reply.calls) and not closed.issuperset(reply.opens))

    def part_tokens(self, part: Part) -> int:
        return part.media_tokens or self.count(part.text)

    def total(self, start: int = 0, end: int | None = None) -> int:
        return sum(self.tokens[start:end]) + sum(self.thinking[start:end])

    def shared_length(self, raws: list[Json]) -> int:
        """How many leading messages `raws` shares. Comparing is far cheaper than hashing.

        A message that differs only in its cache marks, thinking or form is taken in its new shape.
        """
        for index in compress(count(), map(ne, raws, self._copies)):
            message = read(self.dialect, raws[index])
            if message.fingerprint() != self.messages[index].fingerprint():
                return index
            self.messages[index], self._copies[index] = message, snapshot(raws[index])
            self.tokens[index], self.thinking[index] = self._measure(message)
        return min(len(raws), len(self))

    def follow(self, raws: list[Json], shared: int) -> None:
        self._truncate(shared)
        for raw in raws[shared:]:
            self._append(raw)

    def caller(self, index: int, part: Part) -> tuple[int, Call] | None:
        """The call that a part belongs to, and the message that made it."""
        if part.call:
            return index, part.call
        if (maker := self._opener(part.answers, index)) is None:
            return None
        call = self.messages[maker].opens[part.answers]
        return (maker, call) if call else None

    def turn_starts(self, floor: int) -> Iterator[int]:
        """The replies that a request may resume from, newest first: no call is parted there."""
        awaited: set[str] = set()
        for index in range(len(self) - 1, floor - 1, -1):
            message = self.messages[index]
            awaited.update(message.closes)
            awaited.difference_update(message.opens)
            continues = index > 0 and self.messages[index - 1].role == "assistant"
            if message.role == "assistant" and not continues:
                awaited = {call for call in awaited if self._opener(call, index) is not None}
                if not awaited:
                    yield index

    def newest(self, wanted: Callable[[Message], bool], floor: int = 0) -> int | None:
        indices = range(len(self) - 1, floor - 1, -1)
        return next((index for index in indices if wanted(self.messages[index])), None)

    def unanswered(self) -> int:
        """Where the input that the model has not yet replied to starts."""
        reply = self.newest(lambda message: message.role == "assistant")
        return 0 if reply is None else reply + 1

    def document(self) -> int | None:
        """The latest large text or file that the person supplied."""
        large = compress(count(), map(LARGE_DOCUMENT_TOKENS.__le__, self.tokens))
        return next((i for i in reversed(list(large)) if self._is_supplied(i)), None)

    def _is_supplied(self, index: int) -> bool:
        message = self.messages[index]
        is_users = message.role == "user" and not message.closes
        if not (is_users and (message.is_request or message.media_ids)):
            return False
        pictures = (part.media_tokens for part in message.parts if part.text == media.IMAGE)
        surplus = sum(max(tokens - PICTURE_AS_PAGE, 0) for tokens in pictures)
        return self.tokens[index] - surplus >= LARGE_DOCUMENT_TOKENS

    def _opener(self, call_id: str, before: int) -> int | None:
        openers = self._callers.get(call_id, [])  # some models use one id over and over
        place = bisect_left(openers, before)
        return openers[place - 1] if place else None

    def _append(self, raw: Json) -> None:
        message, copy = read(self.dialect, raw), snapshot(raw)
        tokens, thinking = self._measure(message)
        previous = self.hashes[-1] if self.hashes else b""
        for call_id in message.opens:
            self._callers.setdefault(call_id, []).append(len(self))
        if message.role != "tool" and any(HOOK_MARKER in part.text for part in message.parts):
            self.hooked.append(len(self))
        if message.compaction:
            self.compactions.append(len(self))
        self.hashes.append(xxhash.xxh3_128_digest(previous + message.fingerprint()))
        self.media_bytes += message.media_bytes
        self._copies.append(copy)
        self.tokens.append(tokens)
        self.thinking.append(thinking)
        self.messages.append(message)

    def _truncate(self, length: int) -> None:
        for message in self.messages[length:]:
            self.media_bytes -= message.media_bytes
            for call_id in message.opens:
                self._callers[call_id].pop()
        for indices in (self.compactions, self.hooked):
            del indices[bisect_left(indices, length) :]
        for column in (self.messages, self.hashes, self.tokens, self.thinking, self._copies):
            del column[length:]

    def _measure(self, message: Message) -> tuple[int, int]:
        visible = sum(map(self.count, message.billed_texts()))
        visible += MESSAGE_TOKENS + sum(part.media_tokens for part in message.parts)
        hidden = sum(max(self.count(text), least) for text, least in message.reasoning)
        return (visible, hidden) if message.signed else (visible + hidden, 0)


def read(dialect: Format, raw: object) -> Message:
    if not isinstance(raw, dict):
        raise MalformedError("a message is not an object")
    return dialect.read(raw)


def snapshot(value: Any, depth: int = 0) -> Any:
    """A copy of JSON data that shares its strings. `copy.deepcopy` is ten times slower."""
    if depth > DEEPEST_NESTING:
        raise MalformedError(f"a message is nested more than {DEEPEST_NESTING} deep")
    if isinstance(value, dict):
        return {k: v if type(v) is str else snapshot(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list):
        return [snapshot(item, depth + 1) for item in value]
    return value

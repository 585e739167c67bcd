"""A conversation as it has been read so far: its messages, their sizes, and their hashes."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import compress, count
from operator import ne
from typing import Any

import xxhash

from ..clients.actions import Action, Stretch
from ..clients.client import Voice
from ..clients.general import HOOK_MARKER
from ..clients.reader import Reader, Segment, reader_for
from ..formats.format import Format
from ..formats.message import (
    Json,
    MalformedError,
    Mark,
    Media,
    Message,
    Part,
    Result,
    Text,
    ToolCall,
)
from ..formats.request import Request
from .sizes import MessageSizes

Counter = Callable[[str], int]
MESSAGE_TOKENS = 4  # the role and the separators
DEEPEST_NESTING = 200
RECENT_REQUESTS = 3
WRITTEN = "\0"  # in the place of the id of a call that is written as text
_SUPPLIED = (Voice.PERSON, Voice.ATTACHMENT)


class History:
    def __init__(self, wire: Format, reader: Reader, count_tokens: Counter) -> None:
        self.format = wire
        self.reader = reader
        self.count = count_tokens
        self.pace: Callable[[], None] | None = None  # lets other work run, during long work
        self.messages: list[Message] = []
        self.segments: list[list[Segment]] = []
        self.fingerprints: list[bytes] = []  # of each message
        self.hashes: list[bytes] = []  # of each prefix
        self.tokens = MessageSizes()  # of each message, without its signed thinking
        self.thinking = MessageSizes()
        self.traffic = MessageSizes()  # of its tokens, those of calls and results
        self.media_bytes = 0
        self.requests: list[int] = []  # messages that the person wrote or attached something to
        self.compactions: list[int] = []
        self.marked: list[int] = []  # messages that have, or once had, a cache mark
        self.hooked: list[int] = []  # messages into which our editor hooks put memory
        self.added_files: list[int] = []  # messages in which the client gives files as they are now
        self.citable: list[int] = []  # messages with documents that a reply may cite by number
        self._example_ends: list[int] = []
        self._left_open: list[int] = []  # messages with calls whose results may come late
        self._copies: list[Json] = []  # the caller may change its own objects later
        self._callers: dict[str, list[int]] = {}
        self._actions: list[dict[int, Action] | None] = []

    @classmethod
    def for_client(cls, request: Request, count_tokens: Counter) -> "History":
        """An empty one, with the format and the client's reader that the request needs."""
        return cls(request.format, reader_for(next(request.frame_texts(), "")), count_tokens)

    @classmethod
    def of(cls, request: Request, count_tokens: Counter) -> "History":
        """Reads all of a request's messages, and the start of a reply that it ends with."""
        history = cls.for_client(request, count_tokens)
        history.follow([*request.history, *request.prefill], 0)
        return history

    def __len__(self) -> int:
        return len(self.messages)

    @property
    def billed_from(self) -> int:
        """The first message that the provider does not ignore."""
        latest = self.compactions[-1] if self.compactions else 0
        return latest if "replaces earlier" in self.messages[latest].traits else 0

    @property
    def floor(self) -> int:
        """The first message that may be cut: the provider's own compaction stays whole."""
        if not self.compactions:
            return 0
        later = range(self.compactions[-1] + 1, len(self))
        users = (index for index in later if self.messages[index].role == "user")
        return min([*self.turn_starts(later.start), next(users, len(self))])

    @property
    def asks(self) -> bool:
        """Whether a person's words await a reply."""
        return bool(self.requests) and self.requests[-1] >= self.unanswered()

    @property
    def first_reply(self) -> int:
        """Where the opening ends."""
        first = next((index for index in self.requests if index >= self.examples), 0)
        replies = (i for i in range(first, len(self)) if self.messages[i].role == "assistant")
        return next(replies, len(self))

    @property
    def examples(self) -> int:
        """How many messages at the start the client has made up."""
        return self._example_ends[0] + 2 if self._example_ends else 0

    @property
    def opening_hash(self) -> bytes:
        """Of the messages before the first reply."""
        return self.hashes[max(self.first_reply - 1, 0)]

    def marks(self) -> list[tuple[int, Mark]]:
        """Each cache mark, with its message."""
        return [(index, mark) for index in self.marked for mark in self.messages[index].marks]

    def is_request(self, index: int) -> bool:
        return any(segment.voice in _SUPPLIED for segment in self.segments[index])

    def was_named(self, name: str, before: int) -> bool:
        """Whether one of the person's last few messages before that one has this name in it."""
        end = bisect_left(self.requests, before)
        recent = self.requests[max(end - RECENT_REQUESTS, 0) : end]
        said = ((i, s) for i in recent for s in self.segments[i] if s.voice is Voice.PERSON)
        return any(name in self.text(index, segment) for index, segment in said)

    def awaits_provider(self, unanswered: int) -> bool:
        """Whether the provider is still running the last reply's calls, and allows only results."""
        if not unanswered:
            return False
        reply = self.messages[unanswered - 1]
        closed = {call for message in self.messages[unanswered - 1 :] for call in message.closes}
        is_open = not closed.issuperset(reply.opens) and bool(self.actions(unanswered - 1))
        return is_open or "seals reply" in reply.traits

    def text(self, index: int, stretch: Stretch | Segment) -> str:
        return self.messages[index].parts[stretch.part].text[stretch.start : stretch.end]

    def said(self, start: int, *voices: Voice) -> list[str]:
        """The texts in these voices from message `start` on."""
        found = ((index, s) for index in range(start, len(self)) for s in self.segments[index])
        return [self.text(index, segment) for index, segment in found if segment.voice in voices]

    def outputs(self, start: int) -> list[str]:
        """What tools returned from message `start` on."""
        parts = (part for message in self.messages[start:] for part in message.parts)
        results = [part.text for part in parts if isinstance(part, Text) and part.answers]
        return results + self.said(start, Voice.OUTPUT)

    def part_tokens(self, part: Part) -> int:
        if isinstance(part, Media):
            return part.tokens
        return self.count((isinstance(part, Text) and part.encoded) or part.text)

    def density(self, index: int) -> float:
        """A message's tokens for each character, from which those of its spans are estimated."""
        message = self.messages[index]
        texts = [part.text for _, part in message.billed_parts()]
        texts += (thought.text for thought in message.reasoning if not thought.signed)
        tokens = self.tokens[index] - MESSAGE_TOKENS - sum(part.tokens for part in message.media)
        return min(tokens / max(sum(map(len, texts)), 1), 2)

    def total(self, start: int = 0, end: int | None = None) -> int:
        return self.tokens.total(start, end) + self.thinking.total(start, end)

    def align(self, raws: list[Json]) -> int:
        """Count the leading messages that `raws` shares. Comparing is far cheaper than hashing.

        A message that differs only in its cache marks, thinking or form is taken in its new shape.
        """
        for index in compress(count(), map(ne, raws, self._copies)):
            message = self.format.read_any(raws[index])
            if message.fingerprint() != self.fingerprints[index]:
                return index
            before, self.messages[index] = self.messages[index], message
            self._copies[index] = snapshot(raws[index])
            if message.reasoning != before.reasoning:
                self.tokens[index], self.thinking[index], self.traffic[index] = self._sizes(index)
            if message.marks and index not in self.marked:
                self.marked.insert(bisect_left(self.marked, index), index)
        return min(len(raws), len(self))

    def follow(self, raws: list[Json], shared: int) -> None:
        """Keep the first `shared` messages, and read the rest of `raws`."""
        if shared < len(self):
            self._truncate(shared)
        for raw in raws[shared:]:
            self._append(raw)
            if self.pace:
                self.pace()

    def actions(self, index: int) -> dict[int, Action]:
        """What each of a message's calls does, by its part."""
        if (actions := self._actions[index]) is None:
            message = self.messages[index]
            calls = (n for n in message.opens.values() if isinstance(message.parts[n], ToolCall))
            actions = self._actions[index] = {n: self.reader.action(message, n) for n in calls}
        return actions

    def caller(self, index: int, call_id: str) -> tuple[int, Action] | None:
        """The call that a result in this message answers, and the message that made it."""
        if call_id == WRITTEN:
            return (index - 1, written) if (written := self.written_call(index - 1)) else None
        if (maker := self._opener(call_id, index)) is None:
            return None
        message = self.messages[maker]
        first = message.parts[message.opens[call_id]]
        has_ids = isinstance(first, ToolCall) and first.given_id
        part = _call_with(message, _given_id(self.messages[index], call_id)) if has_ids else None
        action = self.actions(maker).get(message.opens[call_id] if part is None else part)
        return (maker, action) if action else None

    def written_call(self, index: int) -> Action | None:
        """The call that a reply makes in its text, if the next message is that call's output."""
        if not 0 <= index < len(self) - 1 or self.messages[index].role != "assistant":
            return None
        is_answered = any(s.voice is Voice.OUTPUT for s in self.segments[index + 1])
        if self.messages[index].opens or not is_answered:
            return None
        return self.reader.written_call(self.messages[index])

    def still_open(self, start: int) -> set[int]:
        """The exchanges before `start` whose calls may yet get a result, and those they answer."""
        awaited = {
            (self._opener(call, index + 1), call)
            for index in self._left_open
            for call in self.messages[index].left_open
            if index < start and not self._is_finished(call, range(index + 1, start))
        }
        kept: set[int] = set()
        while awaited:
            if (maker := awaited.pop()[0]) is not None and maker not in kept:
                kept.update(exchange := self._exchange(maker))
                closed = ((i, call) for i in exchange for call in self.messages[i].closes)
                awaited.update((self._opener(call, i + 1), call) for i, call in closed)
        return kept

    def turn_starts(self, floor: int) -> Iterator[int]:
        """The replies that a request may resume from, newest first: no call is parted there.

        A call whose result may come late is no obstacle: see `still_open`.
        """
        awaited: set[str] = set()
        late = {call for index in self._left_open for call in self.messages[index].left_open}
        for index in range(len(self) - 1, floor - 1, -1):
            message = self.messages[index]
            awaited.update(message.closes)
            awaited.difference_update(message.opens)
            if self.starts_reply(index):
                awaited = {call for call in awaited - late if self._opener(call, index) is not None}
                if not awaited:
                    yield index

    def starts_reply(self, index: int) -> bool:
        """A reply may be several assistant messages in a row."""
        follows_one = index > 0 and self.messages[index - 1].role == "assistant"
        return self.messages[index].role == "assistant" and not follows_one

    def newest(self, wanted: Callable[[Message], bool], floor: int = 0) -> int | None:
        indices = range(len(self) - 1, floor - 1, -1)
        return next((index for index in indices if wanted(self.messages[index])), None)

    def unanswered(self) -> int:
        """Where the input that the model has not yet replied to starts."""
        index = len(self.messages)
        while index and self.messages[index - 1].role != "assistant":
            index -= 1
        return index

    def _is_finished(self, call_id: str, messages: range) -> bool:
        answers = (self.messages[i] for i in messages if call_id in self.messages[i].closes)
        return any(call_id not in message.left_open for message in answers)

    def _exchange(self, index: int) -> range:
        """The reply that a message is part of, with the results that follow it at once."""
        start = end = index
        while start and not self.starts_reply(start):
            start -= 1
        for role in ("assistant", "tool"):
            while end < len(self) and self.messages[end].role == role:
                end += 1
        return range(start, end)

    def _opener(self, call_id: str, before: int) -> int | None:
        openers = self._callers.get(call_id, [])  # some models use one id over and over
        place = bisect_left(openers, before)
        return openers[place - 1] if place else None

    def _append(self, raw: Json) -> None:
        index, copy, message = len(self), snapshot(raw), self.format.read_any(raw)
        previous = self.hashes[-1] if self.hashes else b""
        self.fingerprints.append(message.fingerprint())
        self.hashes.append(xxhash.xxh3_128_digest(previous + self.fingerprints[-1]))
        self.messages.append(message)
        self.segments.append(self.reader.segments(message))
        self._copies.append(copy)
        self._actions.append(None)
        tokens, thinking, traffic = self._sizes(index)
        self.tokens.append(tokens)
        self.thinking.append(thinking)
        self.traffic.append(traffic)
        self.media_bytes += sum(part.size for part in message.media)
        for call_id in message.opens:
            self._callers.setdefault(call_id, []).append(index)
        if self.is_request(index):
            self.requests.append(index)
        if message.marks:
            self.marked.append(index)
        if message.citable:
            self.citable.append(index)
        if (message.opens or message.closes) and message.left_open:
            self._left_open.append(index)
        for segment in self.segments[index][:1]:
            if segment.voice is Voice.FILES:
                self.added_files.append(index)
            elif segment.voice is Voice.EXAMPLE:
                self._example_ends.append(index)
        if "compaction" in message.traits:
            self.compactions.append(index)
        if any(HOOK_MARKER in message.parts[segment.part].text for segment in self.segments[index]):
            self.hooked.append(index)

    def _truncate(self, length: int) -> None:
        for message in self.messages[length:]:
            self.media_bytes -= sum(part.size for part in message.media)
            for call_id in message.opens:
                self._callers[call_id].pop()
        noted = (self.marked, self.hooked, self.added_files, self._example_ends, self._left_open)
        for indices in (self.requests, self.compactions, self.citable, *noted):
            del indices[bisect_left(indices, length) :]
        for sizes in (self.tokens, self.thinking, self.traffic):
            sizes.truncate(length)
        del self.messages[length:], self.segments[length:], self._actions[length:]
        del self.fingerprints[length:], self.hashes[length:], self._copies[length:]

    def _sizes(self, index: int) -> tuple[int, int, int]:
        """A message's tokens, those of its signed thinking, and those of its tool traffic."""
        message = self.messages[index]
        talk = {s.part for s in self.segments[index] if s.voice is not Voice.OUTPUT}
        tokens = traffic = thinking = 0
        for number, part in message.billed_parts():
            tokens += (size := self.part_tokens(part))
            traffic += 0 if number in talk else size
        for text, least, signed in message.reasoning:
            size = max(self.count(text), least)
            thinking, tokens = (thinking + size, tokens) if signed else (thinking, tokens + size)
        return tokens + MESSAGE_TOKENS, thinking, traffic


def _given_id(message: Message, call_id: str) -> str:
    results = (part for part in message.parts if isinstance(part, Result))
    return next((result.given_id for result in results if result.id == call_id), "")


def _call_with(message: Message, given_id: str) -> int | None:
    """The part that is the only call with that id."""
    calls = enumerate(message.parts) if given_id else ()
    found = [n for n, part in calls if isinstance(part, ToolCall) and part.given_id == given_id]
    return found[0] if len(found) == 1 else None


def snapshot(value: Any, depth: int = 0) -> Any:
    """A copy of JSON data that shares its strings. `copy.deepcopy` is ten times slower."""
    if depth > DEEPEST_NESTING:
        raise MalformedError(f"a message is nested more than {DEEPEST_NESTING} deep")
    if isinstance(value, dict):
        return {k: v if type(v) is str else snapshot(v, depth + 1) for k, v in value.items()}
    if isinstance(value, list):
        return [snapshot(item, depth + 1) for item in value]
    return value

"""The history as spans: where each one lies, who wrote it, and whether it is still true."""

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import NamedTuple

import numpy as np

from ..attention import spans
from ..attention.arrays import Column, Flags, Ints
from ..attention.scorer import Embedder, Scorer, Weights
from ..attention.terms import first_key, name_key
from ..formats import habits
from ..formats.calls import telling_lines
from ..formats.message import Call, Part, Voice
from ..history.history import History
from ..view.template import quoted
from ..view.view import Form, Quote

OUTPUT_VOICE = 0.1  # a mention by the model is worth ten in tool output
# How likely a text is to be needed again, before anything else is known of it.
WRITTEN_FILE, READ_FILE, DIALOGUE, OTHER_OUTPUT = 0.2, 0.05, 0.008, 0.002
BACKLOG_TOKENS = 6_000
MOST_CHANGES = 200  # that an old text is checked against; beyond them it is only marked as changed
_VOICES = {Voice.PERSON: 2.0, Voice.MODEL: 1.0, Voice.ARGUMENT: 1.0}


@dataclass(slots=True, eq=False)
class Source:
    """One part of one message, and the call that it belongs to."""

    message: int
    part: int
    voice: Voice
    spans: range
    caller: int = 0
    call: Call | None = None
    place: tuple[int, int, int] = field(init=False)  # parts of one call, or one voice, share it

    def __post_init__(self) -> None:
        self.place = (self.message, 0, self.voice.value)
        if call := self.call:
            self.place = (self.caller, 1, call.headline[0] if call.headline else call.name_part)


class Span(NamedTuple):
    source: int
    message: int
    start: int
    end: int
    form: int
    quotable: int
    tokens: int


class Archive:
    def __init__(self, history: History, embedder: Embedder | None, weights: Weights) -> None:
        self.history = history
        self.embedder = embedder
        self.attention = Scorer(embedder.dim if embedder else 0, weights)
        self.sources: list[Source] = []
        self._rows = Column(np.int32, len(Span._fields))
        self._turns: list[int] = []  # of each message
        self._firsts: list[int] = []  # each message's first source
        self._lines: list[array[int] | None] = []
        self._changes: dict[str, list[tuple[int, Call]]] = {}

    def __len__(self) -> int:
        return len(self._rows.values)

    @property
    def nbytes(self) -> int:
        return self.attention.nbytes + self._rows.nbytes + 250 * len(self.sources) + 150 * len(self)

    def column(self, name: str) -> Ints:
        return self._rows.values[:, Span._fields.index(name)]

    def span(self, number: int) -> Span:
        return Span._make(self._rows.values[number].tolist())

    def quote(self, number: int) -> Quote:
        source, message, start, end, form, _, _ = self._rows.values[number].tolist()
        return Quote(message, self.sources[source].part, start, end, _FORMS[form])

    def text(self, number: int) -> str:
        return quoted(self.quote(number), self.history)

    def lines(self, number: int) -> "array[int]":
        """The hashes of a span's telling lines."""
        if (lines := self._lines[number]) is None:
            lines = self._lines[number] = array("q", map(hash, telling_lines(self.text(number))))
        return lines

    def lines_of(self, chosen: Flags) -> Iterator[int]:
        return chain.from_iterable(map(self.lines, np.flatnonzero(chosen).tolist()))

    def sources_of(self, message: int) -> list[Source]:
        """One for each of the message's parts."""
        first = self._firsts[message]
        return self.sources[first : first + len(self.history.messages[message].parts)]

    def part(self, source: Source) -> Part:
        return self.history.messages[source.message].parts[source.part]

    def arguments(self, source: Source) -> tuple[str, ...]:
        """The tool and the arguments of the source's call."""
        parts = self.history.messages[source.caller].parts
        return tuple(part.text for part in parts if part.call == source.call)

    def spans_in(self, quote: Quote) -> slice:
        numbers = self.sources[self._firsts[quote.message] + quote.part].spans
        starts = self._rows.values[numbers.start : numbers.stop, _START].tolist()
        first, last = max(bisect_right(starts, quote.start) - 1, 0), bisect_left(starts, quote.end)
        return slice(numbers.start + first, numbers.start + last)

    def later_changes(self, source: Source) -> list[Call]:
        """The calls that changed the source's file since, up to `MOST_CHANGES`."""
        if not source.call:
            return []
        changes = self._changes.get(source.call.file, [])
        place = (source.caller, source.call.name_part)
        first = bisect_right(changes, place, key=lambda change: (change[0], change[1].name_part))
        return [call for _, call in changes[first : first + MOST_CHANGES]]

    def keep_up(self) -> None:
        """Index in batches as the history grows: it costs less in all, and keeps a cut quick."""
        if self.history.total(len(self._turns)) > BACKLOG_TOKENS:
            self.catch_up()

    def catch_up(self) -> None:
        rows: list[Span] = []
        signals: list[tuple[str, int, float, float, int]] = []
        for index in range(len(self._turns), len(self.history)):
            self._open_message(index)
            for signal, row, text in self._split(index, len(self) + len(rows)):
                rows.append(row)
                signals.append((text, self._turns[-1], *signal))
        if rows:
            self._rows.extend(len(rows), rows)
            self._lines += [None] * len(rows)
            texts, turns, voices, saliences, subjects = zip(*signals, strict=True)
            self.attention.add(texts, turns, voices, saliences, subjects, self.embedder)

    def truncate(self, length: int) -> None:
        """Forget the messages from `length` on."""
        if length >= len(self._turns):
            return
        first = self._firsts[length]
        count = self.sources[first].spans.start if first < len(self.sources) else len(self)
        self.attention.truncate(count)
        self._rows.truncate(count)
        del self._lines[count:]
        del self.sources[first:], self._turns[length:], self._firsts[length:]
        for changes in self._changes.values():
            while changes and changes[-1][0] >= length:
                changes.pop()

    def _open_message(self, index: int) -> None:
        messages = self.history.messages
        message = messages[index]
        replies = message.role == "assistant" and messages[index - 1].role != "assistant"
        self._turns.append((self._turns[-1] if index else 0) + (replies or message.is_request))
        self._firsts.append(len(self.sources))
        for call in message.calls:
            for file in call.changes:
                self._changes.setdefault(file, []).append((index, call))

    def _split(
        self, index: int, first: int
    ) -> Iterator[tuple[tuple[float, float, int], Span, str]]:
        """Add the message's sources, and give each span with its voice, salience and subject."""
        history, parts = self.history, self.history.messages[index].parts
        text_tokens = history.tokens[index] - sum(part.media_tokens for part in parts)
        density = min(text_tokens / max(sum(len(part.text) for part in parts), 1), 2)
        for number, part in enumerate(parts):
            caller, call = history.caller(index, part) or (0, None)
            ranges = list(spans.split(part.text, _content_start(part)))
            voice = _VOICES.get(part.voice, OUTPUT_VOICE)
            signals = (voice, _salience(part, call), _subject(part, call))
            for start, end in ranges:
                form, text = _form_of(part, part.text[start:end])
                tokens = 1 + int(len(text) * density)
                span = Span(len(self.sources), index, start, end, form, part.quotable, tokens)
                yield signals, span, text
            numbers = range(first, first := first + len(ranges))
            self.sources.append(Source(index, number, part.voice, numbers, caller, call))


_FORMS = tuple(Form)
_START = Span._fields.index("start")


def _subject(part: Part, call: Call | None) -> int:
    """The file that a text shows, or the speaker that it names as in "Ann: hello"."""
    if call:
        return name_key(call.file) if call.file else 0
    speaker = habits.SPEAKER.search(part.text[:100]) if part.voice in _VOICES else None
    return first_key(speaker[1]) if speaker else 0


def _salience(part: Part, call: Call | None) -> float:
    if not call:
        return DIALOGUE if part.voice in _VOICES else OTHER_OUTPUT
    if not call.file:
        return OTHER_OUTPUT
    return WRITTEN_FILE if call.changes and part.voice is Voice.ARGUMENT else READ_FILE


def _content_start(part: Part) -> int:
    if part.voice is Voice.TOOL_NAME or part.voice is Voice.REMINDER:
        return len(part.text)
    found = habits.BOILERPLATE.match(part.text) if part.voice is Voice.OUTPUT else None
    return found.end() if found else 0


def _form_of(part: Part, text: str) -> tuple[Form, str]:
    """Line numbers go only where they count up by one, so that the first tells them all."""
    if part.voice is Voice.OUTPUT and habits.LINE_NUMBER.match(text):
        _, *fields = habits.LINE_NUMBER.split(text)
        numbers = fields[::2]
        counts_up = int(numbers[-1]) - int(numbers[0]) + 1 == len(numbers)
        if counts_up and 1 < len(numbers) == text.count("\n", 0, -1) + 1:
            return Form.UNNUMBERED, "".join(fields[1::2])
    return Form.EXCERPT, text

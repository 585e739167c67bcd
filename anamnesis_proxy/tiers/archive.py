"""The history as spans: where each one lies, who wrote it, and whether it is still true."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..attention import spans
from ..attention.arrays import Column, Ints
from ..attention.field import Attention, Embedder, Weights
from ..attention.terms import name_key
from ..dialects import habits
from ..dialects.message import Call, Part, Voice
from .history import History
from .script import quoted
from .view import Form, Quote

OUTPUT_VOICE = 0.1  # a mention by the user or the model is worth ten in tool output
_LOUD = (Voice.PERSON, Voice.MODEL, Voice.ARGUMENT)


@dataclass(slots=True, eq=False)
class Source:
    """One part of one message, and the call that it belongs to."""

    message: int
    part: int
    voice: Voice
    spans: range
    caller: int = 0
    call: Call | None = None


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
        self.attention = Attention(embedder.dim if embedder else 0, weights)
        self.sources: list[Source] = []
        self._rows = Column(np.int32, len(Span._fields))
        self._turns: list[int] = []  # of each message
        self._firsts: list[int] = []  # each message's first source
        self._changes: dict[str, list[tuple[int, Call]]] = {}

    def __len__(self) -> int:
        return len(self._rows.values)

    @property
    def nbytes(self) -> int:
        return self.attention.nbytes + self._rows.nbytes + 250 * len(self.sources)

    def column(self, name: str) -> Ints:
        return self._rows.values[:, Span._fields.index(name)]

    def span(self, number: int) -> Span:
        return Span._make(self._rows.values[number].tolist())

    def quote(self, number: int) -> Quote:
        source, message, start, end, form, _, _ = self._rows.values[number].tolist()
        return Quote(message, self.sources[source].part, start, end, _FORMS[form])

    def text(self, number: int) -> str:
        return quoted(self.quote(number), self.history)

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
        first, last = bisect_left(starts, quote.start), bisect_left(starts, quote.end)
        return slice(numbers.start + first, numbers.start + last)

    def later_changes(self, source: Source) -> list[Call]:
        """The calls that changed the source's file after it was shown or written."""
        if not source.call:
            return []
        changes = self._changes.get(source.call.file, ())
        return [
            call
            for caller, call in changes
            if (caller, call.name_part) > (source.caller, source.call.name_part)
        ]

    def catch_up(self) -> None:
        for index in range(len(self._turns), len(self.history)):
            self._add_message(index)

    def truncate(self, length: int) -> None:
        """Forget the messages from `length` on."""
        if length >= len(self._turns):
            return
        first = self._firsts[length]
        count = self.sources[first].spans.start if first < len(self.sources) else len(self)
        self.attention.truncate(count)
        self._rows.truncate(count)
        del self.sources[first:], self._turns[length:], self._firsts[length:]
        for changes in self._changes.values():
            while changes and changes[-1][0] >= length:
                changes.pop()

    def _add_message(self, index: int) -> None:
        history = self.history
        message = history.messages[index]
        replies = message.role == "assistant" and history.messages[index - 1].role != "assistant"
        self._turns.append((self._turns[-1] if index else 0) + (replies or message.is_request))
        self._firsts.append(len(self.sources))
        for change in message.calls:
            for file in change.changes:
                self._changes.setdefault(file, []).append((index, change))

        text_tokens = history.tokens[index] - sum(part.media_tokens for part in message.parts)
        density = text_tokens / max(sum(len(part.text) for part in message.parts), 1)
        rows: list[tuple[int, ...]] = []
        texts: list[str] = []
        voices: list[float] = []
        subjects: list[int] = []
        for number, part in enumerate(message.parts):
            first = len(rows)
            for start, end in spans.split(part.text, content_start(part)):
                form, text = _form_of(part, part.text[start:end])
                tokens = 1 + int(len(text) * min(density, 2))
                rows.append((len(self.sources), index, start, end, form, part.quotable, tokens))
                texts.append(text)
            caller, call = history.caller(index, part) or (0, None)
            numbers = range(len(self) + first, len(self) + len(rows))
            self.sources.append(Source(index, number, part.voice, numbers, caller, call))
            voices += [1.0 if part.voice in _LOUD else OUTPUT_VOICE] * len(numbers)
            subjects += [name_key(call.file) if call and call.file else 0] * len(numbers)
        if rows:
            self._rows.extend(len(rows), rows)
            self.attention.add(texts, self._turns[-1], voices, subjects, self.embedder)


_FORMS = tuple(Form)
_START = Span._fields.index("start")


def content_start(part: Part) -> int:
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

"""The history as spans, with the index that scores them. It is built only for a cut or a recall."""

import posixpath
import re
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..attention.arrays import Column, Flags, Ints
from ..attention.scorer import Embedder, Scorer, Signals
from ..attention.terms import first_key, name_key
from ..clients.actions import telling_lines
from ..history import spans
from ..history.history import History
from ..tuning import Tuning
from ..view.template import quoted
from ..view.view import Form, Quote
from .mentions import Mention, mention_in
from .record import Record
from .salience import salience
from .sorting import own_sources, sources_of
from .sources import ACCOUNT, STANDING, Kind, Source

BACKLOG_TOKENS, BATCH_SPANS = 6_000, 500
MESSAGES_WITH_CALLS = 5_000  # of a history that is read anew; of older ones, only the talk counts
TITLE_CHARS = 200
RECORD_DENSITY = 0.3  # tokens for each character of a command and its gist
_SPEAKER = re.compile(r"^(\w{2,30})[:：] ?\S", re.MULTILINE)  # in group chats
# How much a mention counts. The model's and the person's are worth ten in a tool's output.
_VOICES = {Kind.REQUEST: 2.0, Kind.ANSWER: 2.0}
_VOICES |= dict.fromkeys((Kind.REPLY, Kind.REMARK, Kind.EDIT, Kind.MENTION, Kind.TODO), 1.0)
_QUIET_VOICE = 0.1


class Span(NamedTuple):
    source: int
    message: int
    start: int
    end: int
    form: int
    kind: int
    tokens: int
    in_file: int


class Archive:
    def __init__(
        self,
        history: History,
        embedder: Embedder | None,
        tuning: Tuning,
        kinds: Collection[Kind] = frozenset(Kind),
    ) -> None:
        """Texts of other `kinds` are not indexed."""
        self.history, self.embedder, self.tuning, self._kinds = history, embedder, tuning, kinds
        self.scorer = Scorer(embedder.dim if embedder else 0, tuning)
        self.record = Record(history)
        self.sources: list[Source] = []
        self._rows = Column(np.int32, len(Span._fields))
        self._turns: list[int] = []  # of each message
        self._firsts: list[int] = []  # the first source that came with each message
        self._by_part: dict[tuple[int, int], list[Source]] = {}
        self._lines: list[array[int] | None] = []
        self._mentions: dict[int, tuple[int, Mention]] = {}

    def __len__(self) -> int:
        return len(self._rows.values)

    @property
    def nbytes(self) -> int:
        objects = 500 * len(self.sources) + 150 * len(self) + 300 * len(self._mentions)
        return self.scorer.nbytes + self._rows.nbytes + objects

    def column(self, name: str) -> Ints:
        return self._rows.values[:, Span._fields.index(name)]

    def of_kinds(self, *kinds: Kind) -> Flags:
        wanted = np.zeros(len(Kind) + 1, bool)
        wanted[list(kinds)] = True
        return wanted[self.column("kind")]

    def of_sources(self, sources: Iterable[Source]) -> Flags:
        flags = np.zeros(len(self), bool)
        for source in sources:
            flags[source.spans.start : source.spans.stop] = True
        return flags

    def span(self, number: int) -> Span:
        return Span._make(self._rows.values[number].tolist())

    def quote(self, number: int) -> Quote:
        source, message, start, end, form, *_ = self._rows.values[number].tolist()
        return Quote(message, self.sources[source].stretch.part, start, end, _FORMS[form])

    def text(self, number: int) -> str:
        return quoted(self.quote(number), self.history)

    def lines(self, number: int) -> "array[int]":
        """The hashes of a span's telling lines."""
        if (lines := self._lines[number]) is None:
            lines = self._lines[number] = array("q", map(hash, telling_lines(self.text(number))))
        return lines

    def mention(self, key: int, number: int) -> Mention:
        """Of the name with that key, in that span. The next cut will mostly ask for the same."""
        known = self._mentions.get(key)
        if not known or known[0] != number:
            source, _, start, end, *_ = self._rows.values[number].tolist()
            mention = mention_in(self.history, self.sources[source], slice(start, end), key)
            known = self._mentions[key] = number, mention
        return known[1]

    def sources_with(self, message: int) -> list[Source]:
        """Those of a message's own texts, and of the calls that it answers."""
        end = self._firsts[message + 1] if message + 1 < len(self._firsts) else len(self.sources)
        return self.sources[self._firsts[message] : end]

    def sources_in(self, message: int, part: int) -> list[Source]:
        return self._by_part.get((message, part), [])

    def spans_in(self, quote: Quote) -> Iterator[slice]:
        for source in self.sources_in(quote.message, quote.part):
            first, last = source.spans.start, source.spans.stop
            if quote.start < source.stretch.end and quote.end > source.stretch.start:
                starts = self._rows.values[first:last, _START].tolist()
                skipped = max(bisect_right(starts, quote.start) - 1, 0)
                yield slice(first + skipped, first + bisect_left(starts, quote.end))

    def keep_up(self) -> None:
        """Index in batches as the history grows: it costs less in all, and keeps a cut quick."""
        if self.history.total(len(self._turns)) > BACKLOG_TOKENS:
            self.catch_up()

    def catch_up(self) -> None:
        history = self.history
        densities = lru_cache(4)(history.density)
        rows: list[Span] = []
        signals: list[Signals] = []
        oldest_call = 0 if self._turns else len(history) - MESSAGES_WITH_CALLS
        for index in range(len(self._turns), len(history)):
            opens_turn = history.starts_reply(index) or history.is_request(index)
            self._turns.append((self._turns[-1] if index else 0) + opens_turn)
            self._firsts.append(len(self.sources))
            is_old = index < oldest_call
            found = (
                own_sources(history, index) if is_old else sources_of(history, self.record, index)
            )
            for source in found:
                first = len(self) + len(rows)
                for row, signal in (
                    self._split(source, densities) if source.kind in self._kinds else ()
                ):
                    rows.append(row)
                    signals.append(signal)
                if (end := len(self) + len(rows)) > first:
                    source.spans = range(first, end)
                    self.sources.append(source)
                    key = (source.message, source.stretch.part)
                    self._by_part.setdefault(key, []).append(source)
            if len(rows) >= BATCH_SPANS or (rows and index == len(history) - 1):
                self._rows.extend(len(rows), rows)
                self._lines += [None] * len(rows)
                self.scorer.add(signals, self.embedder)
                rows, signals = [], []
            if history.pace:
                history.pace()

    def truncate(self, length: int) -> None:
        """Forget the messages from `length` on, and the reply whose kind depends on them."""
        while length and self.history.messages[length - 1].role == "assistant":
            length -= 1
        if length >= len(self._turns):
            return
        dropped = self.sources[self._firsts[length] :]
        count = dropped[0].spans.start if dropped else len(self)
        for source in dropped:
            self._by_part[source.message, source.stretch.part].pop()
        self._mentions = {key: known for key, known in self._mentions.items() if known[0] < count}
        self.scorer.truncate(count)
        self.record.truncate(length)
        self._rows.truncate(count)
        del self._lines[count:], self.sources[self._firsts[length] :]
        del self._turns[length:], self._firsts[length:]

    def _split(
        self, source: Source, densities: Callable[[int], float]
    ) -> Iterator[tuple[Span, Signals]]:
        history, tuning, kind = self.history, self.tuning, source.kind
        part, start, end = source.stretch
        whole = history.messages[source.message].parts[part].text
        is_prose = kind in ACCOUNT and not source.file
        fade = tuning.talk_fade if kind in ACCOUNT else tuning.traffic_fade
        voice, subject = _VOICES.get(kind, _QUIET_VOICE), _subject(source, whole)
        density = densities(source.message) if kind is not Kind.RECORD else RECORD_DENSITY
        for first, last in (spans.paragraphs if is_prose else spans.split)(whole, start, end):
            form, text = _form_of(source, whole[first:last])
            if kind is Kind.RECORD:
                text = self._record_text(source)
            weight = salience(source, first, text, history, tuning)
            yield (
                Span(
                    len(self.sources),
                    source.message,
                    first,
                    last,
                    form,
                    kind,
                    1 + int(len(text) * density),
                    bool(source.file),
                ),
                Signals(
                    text, self._turns[-1], voice, weight, fade * (kind not in STANDING), subject
                ),
            )

    def _record_text(self, source: Source) -> str:
        call, history = source.call, self.history
        assert call
        subjects = (history.text(call.maker, subject) for subject in call.action.subjects)
        title = " ".join(subjects) or call.key
        return "\n".join([title[:TITLE_CHARS], *(quoted(line, history) for line in call.gist)])


_FORMS = tuple(Form)
_START = Span._fields.index("start")


def _subject(source: Source, text: str) -> int:
    """The file that a text shows, or the speaker that it names as in "Ann: hello"."""
    if source.file:
        return name_key(posixpath.basename(source.file))
    speaker = source.kind in (Kind.REQUEST, Kind.REPLY) and _SPEAKER.search(text[:100])
    return first_key(speaker[1]) if speaker else 0


def _form_of(source: Source, text: str) -> tuple[Form, str]:
    """Line numbers go only where they count up by one, so that the first tells them all."""
    is_output = (
        source.call.answered == source.message if source.call else source.kind is Kind.OUTPUT
    )
    if is_output and spans.LINE_NUMBER.match(text):
        _, *fields = spans.LINE_NUMBER.split(text)
        numbers = fields[::2]
        counts_up = int(numbers[-1]) - int(numbers[0]) + 1 == len(numbers)
        if counts_up and 1 < len(numbers) == text.count("\n", 0, -1) + 1:
            return Form.UNNUMBERED, "".join(fields[1::2])
    return Form.EXCERPT, text

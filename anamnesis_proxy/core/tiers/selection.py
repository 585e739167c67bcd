"""Gathers excerpts, names and stubs under their sources, and counts what they cost."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from ..attention.arrays import Floats
from ..formats.calls import bare_lines
from ..formats.message import Call, Voice
from ..view.view import Choice, Fate, Piece, Quote
from .archive import Archive, Source
from .entry import Entry, entry_pieces
from .shown import Shown

HEADER_TOKENS = 5
GAP_TOKENS = 2
CHARS_PER_TOKEN = 3.6  # of paths and identifiers
NAME_CHARS_PER_TOKEN = 5.5


class Selection:
    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.archive: Archive = shown.archive
        self.spent = 0  # tokens, estimated
        self.reason = ""  # why the next entries are added
        self._entries: dict[tuple[int, int, int], Entry] = {}
        self._intensity: Floats = np.empty(0)
        self._named: dict[str, Entry] = {}
        self._by_subject: dict[str, Entry] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def header_cost(self, source: Source) -> int:
        if source.place in self._entries:
            return 0
        if not (source.call and source.call.headline):
            return HEADER_TOKENS
        call = source.call
        is_repeat = call.subject in self._by_subject and call.subject.endswith(call.file)
        title = call.file if is_repeat and call.file else call.subject
        return 2 * HEADER_TOKENS + int(len(title) / CHARS_PER_TOKEN)

    def entry_for(self, source: Source) -> Entry | None:
        """The source's entry, or that of a call with the same path or command."""
        own = self._entries.get(source.place)
        return own or (self._by_subject.get(source.call.subject) if source.call else None)

    def add_stub(self, source: Source) -> Entry:
        if not (entry := self._entries.get(source.place)):
            self.spent += self.header_cost(source)
            entry = self._entries[source.place] = Entry(source, self.reason)
            if source.call:
                self._by_subject.setdefault(source.call.subject, entry)
        return entry

    def add_name(self, entry: Entry, quote: Quote, name: str, *inner: str) -> None:
        """It takes the place of the shorter names inside it."""
        for shorter in inner:
            if holder := self._named.pop(shorter, None):
                del holder.names[shorter]
                self.spent -= _name_cost(shorter)
        self._named[name] = entry
        entry.names[name] = quote
        self.spent += _name_cost(name)

    def add_quotes(self, source: Source, quotes: list[Quote], tokens: int) -> None:
        entry = self.add_stub(source)
        entry.reason = entry.reason if entry.quotes else self.reason
        entry.quotes.setdefault(source, []).extend(quotes)
        self.spent += tokens

    def ranked(self, intensity: Floats, least: float = 0) -> list[int]:
        """The spans that could be added, most intense first."""
        self._intensity = intensity
        is_open = self.archive.column("quotable").astype(bool) & ~self.shown.spans
        numbers = np.flatnonzero(is_open & (intensity >= least))
        ranked: list[int] = numbers[np.argsort(-intensity[numbers], kind="stable")].tolist()
        return ranked

    def add_whole(self, source: Source, limit: int) -> None:
        """Add the source from its start, with what is shown elsewhere, as far as there is room."""
        self.reason = "a later read points back at it"
        for number in () if self.shown.has_whole(source) else source.spans:
            tokens = self.archive.span(number).tokens
            if self.spent + self.header_cost(source) + tokens > limit:
                return
            self.add_quotes(source, [self.archive.quote(number)], tokens)
            self.shown.add_spans(slice(number, number + 1))

    def add_spans(self, numbers: Iterable[int], limit: int, patience: int = 8) -> None:
        """Add the spans that are new and still true, in the order given, until `limit` is spent."""
        archive, shown = self.archive, self.shown
        shown.count_lines()
        for number in numbers:
            lines = archive.lines(number)
            unseen = shown.unseen(lines)
            if shown.spans[number] or (lines and not unseen):
                continue
            span, is_partly_shown = archive.span(number), len(unseen) < len(set(lines))
            source = archive.sources[span.source]
            tokens = span.tokens + (GAP_TOKENS if len(source.spans) > 1 else 0)
            if self.spent + self.header_cost(source) + tokens > limit:
                if not (patience := patience - 1):
                    return
            elif quotes := self._worth_quoting(source, number, unseen if is_partly_shown else None):
                share = sum(quote.end - quote.start for quote in quotes) / (span.end - span.start)
                self.add_quotes(source, quotes, round(tokens * share))
                shown.add_span(number, unseen)

    def pieces(self, start: int = 0, end: int | None = None) -> list[Piece]:
        """The entries of the messages from `start` to `end`."""
        pieces: list[Piece] = []
        titled: set[str] = set()
        for place in sorted(self._entries):
            if start <= place[0] and (end is None or place[0] < end):
                pieces += entry_pieces(self.archive, self._entries[place], titled)
        return pieces

    def choices(self, fate: Fate) -> list[Choice]:
        """One for each message that has an entry: that of its most intense part."""
        best: dict[int, Choice] = {}
        for entry in self._entries.values():
            shown_as: Fate = fate if entry.quotes else "stub"
            for source in entry.quotes or [entry.source]:
                scores = self._intensity[source.spans.start : source.spans.stop].tolist()
                score = round(max(scores, default=0.0), 2)
                choice = Choice(source.message, shown_as, entry.reason, score)
                best[source.message] = max(best.get(source.message, choice), choice, key=_standing)
        return list(best.values())

    @property
    def quotes_tools(self) -> bool:
        return any(entry.source.call for entry in self._entries.values())

    def _worth_quoting(self, source: Source, number: int, unseen: set[int] | None) -> list[Quote]:
        """The span from its first `unseen` line to its last, less what later edits replaced."""
        quote, changes = self.archive.quote(number), self.archive.later_changes(source)
        if source.call and any(c.overwrites and c.subject == source.call.subject for c in changes):
            return []
        own_edit = source.call if source.voice is Voice.ARGUMENT else None
        if not (changes or unseen or (own_edit and own_edit.removed)):
            return [quote]
        lines = bare_lines(self.archive.text(number))
        gone = _replaced(lines, changes, own_edit)
        if not gone and not unseen:
            return [quote]
        return _line_quotes(self.archive.part(source).text, quote, lines, gone, unseen)


def _replaced(lines: list[str], changes: list[Call], own_edit: Call | None) -> set[str]:
    gone = set(own_edit.removed.intersection(lines) if own_edit else ())  # a patch's "-" lines
    for change in changes:
        # One line alone in common with a longer edit is that line's twin elsewhere in the file.
        if len(common := change.removed.intersection(lines)) >= min(2, len(change.removed)):
            gone |= common
    return gone


def _line_quotes(
    text: str, quote: Quote, lines: list[str], gone: set[str], unseen: set[int] | None
) -> list[Quote]:
    new = [
        n
        for n, line in enumerate(lines)
        if line and line not in gone and (not unseen or hash(line) in unseen)
    ]
    raw = text[quote.start : quote.end].split("\n")
    starts = [*accumulate((len(line) + 1 for line in raw), initial=quote.start)]
    return [
        Quote(quote.message, quote.part, starts[n], min(starts[n + 1], quote.end), quote.form)
        for n in (range(new[0], new[-1] + 1) if new else ())
        if lines[n] not in gone
    ]


def _standing(choice: Choice) -> tuple[bool, float]:
    return choice.fate != "stub", choice.intensity


def _name_cost(name: str) -> int:
    return 1 + int(len(name) / NAME_CHARS_PER_TOKEN)

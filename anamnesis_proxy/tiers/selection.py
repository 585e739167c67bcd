"""Gathers excerpts, names and one-line stubs, and sets them out in time order under their sources."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..dialects.habits import LINE_NUMBER
from ..dialects.message import Call, Voice
from .archive import Archive, Source
from .script import GAP
from .shown import TELLING_LINE, Shown, telling_lines
from .view import Form, Piece, Quote

LEAST_NOVELTY = 0.3
HEADER_TOKENS = 5
GAP_TOKENS = 2
CHARS_PER_TOKEN = 3.6  # of paths and identifiers
_SPEAKERS = {Voice.PERSON: "user", Voice.MODEL: "assistant", Voice.OUTPUT: "attached output"}


@dataclass(slots=True)
class Entry:
    """All that is shown of one call, or of one speaker in one message."""

    source: Source
    quotes: dict[Source, list[Quote]] = field(default_factory=dict)
    names: list[Quote] = field(default_factory=list)


class Selection:
    def __init__(self, shown: Shown) -> None:
        self.shown = shown
        self.archive: Archive = shown.archive
        self.spent = 0  # tokens, estimated
        self._entries: dict[tuple[int, int, int], Entry] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    def has(self, source: Source) -> bool:
        return _place(source) in self._entries

    def header_cost(self, source: Source) -> int:
        if self.has(source):
            return 0
        if not (source.call and source.call.headline):
            return HEADER_TOKENS
        _, start, end = source.call.headline
        return 2 * HEADER_TOKENS + int((end - start) / CHARS_PER_TOKEN)

    def add_stub(self, source: Source) -> Entry:
        self.spent += self.header_cost(source)
        return self._entries.setdefault(_place(source), Entry(source))

    def add_name(self, source: Source, name: Quote) -> None:
        self.add_stub(source).names.append(name)
        self.spent += 1 + int((name.end - name.start) / CHARS_PER_TOKEN)

    def add_quotes(self, source: Source, quotes: list[Quote], tokens: int) -> None:
        self.add_stub(source).quotes.setdefault(source, []).extend(quotes)
        self.spent += tokens

    def add_whole(self, source: Source, limit: int) -> None:
        """Add the source from its start, with what is shown elsewhere, as far as there is room."""
        for number in source.spans:
            tokens = self.archive.span(number).tokens
            if self.spent + self.header_cost(source) + tokens > limit:
                return
            self.add_quotes(source, [self.archive.quote(number)], tokens)
            self.shown.add_spans(slice(number, number + 1))

    def add_spans(self, numbers: Iterable[int], limit: int, patience: int = 8) -> None:
        """Add the spans that are new and still true, in the order given, until `limit` is spent."""
        archive, shown = self.archive, self.shown
        for number in numbers:
            span = archive.span(number)
            source = archive.sources[span.source]
            tokens = span.tokens + (GAP_TOKENS if len(source.spans) > 1 else 0)
            if self.spent + self.header_cost(source) + tokens > limit:
                if not (patience := patience - 1):
                    return
                continue
            lines = telling_lines(archive.text(number))
            if shown.spans[number] or shown.novelty(lines) < LEAST_NOVELTY:
                continue
            if quotes := self._still_true(source, archive.quote(number)):
                self.add_quotes(source, quotes, tokens)
                shown.add_span(number, lines)

    def pieces(self, start: int = 0, end: int | None = None) -> list[Piece]:
        """The entries of the messages from `start` to `end`."""
        pieces: list[Piece] = []
        for place in sorted(self._entries):
            if start <= place[0] and (end is None or place[0] < end):
                pieces += self._entry_pieces(self._entries[place])
        return pieces

    @property
    def quotes_tools(self) -> bool:
        return any(entry.source.call for entry in self._entries.values())

    def _still_true(self, source: Source, quote: Quote) -> list[Quote]:
        """The quote, less the lines that a later edit of its file replaced."""
        changes = self.archive.later_changes(source)
        if any(c.overwrites and source.call and c.subject == source.call.subject for c in changes):
            return []
        removals = [change.removed for change in changes if change.removed]
        if source.voice is Voice.ARGUMENT and source.call and source.call.removed:
            removals.append(source.call.removed)  # a patch's own "-" lines
        if not removals:
            return [quote]
        quotes, start = [], quote.start
        for line in self.archive.part(source).text[quote.start : quote.end].splitlines(True):
            bare = (LINE_NUMBER.sub("", line) if quote.form is Form.UNNUMBERED else line).strip()
            bare = bare[1:].strip() if bare[:1] in "+-" and source.voice is Voice.ARGUMENT else bare
            if len(bare) < TELLING_LINE or not any(bare in removed for removed in removals):
                quotes.append(
                    Quote(quote.message, quote.part, start, start + len(line), quote.form)
                )
            start += len(line)
        return quotes

    def _entry_pieces(self, entry: Entry) -> Iterator[Piece]:
        source = entry.source
        sources = sorted(entry.quotes, key=lambda quoted: (quoted.message, quoted.part))
        if source.call:
            yield from _call_title(source.caller, source.call)
            if sources and sources[0].voice is Voice.OUTPUT:
                yield ", output"
            if sources and self.archive.later_changes(source):
                yield ", file changed since"
        else:
            role = self.archive.history.messages[source.message].role
            instructor = "system" if role == "system" else "client instructions"
            yield f"[#{source.message + 1} {_SPEAKERS.get(source.voice, instructor)}"
        for number, name in enumerate(entry.names):
            yield " " if number else "; mentions "
            yield name
        yield "]\n"
        for number, quoted in enumerate(sources):
            if number and quoted.call and quoted.voice is not sources[number - 1].voice:
                yield f"[#{quoted.message + 1} its output]\n"
            yield from self._excerpt_pieces(quoted, entry.quotes[quoted])

    def _excerpt_pieces(self, source: Source, quotes: list[Quote]) -> Iterator[Piece]:
        text = self.archive.part(source).text
        position = self.archive.span(source.spans.start).start
        for quote in _joined(quotes):
            if quote.form is Form.UNNUMBERED:
                number = LINE_NUMBER.search(text, quote.start)
                assert number
                yield "… line "
                yield Quote(quote.message, quote.part, *number.span(1))
                yield "\n"
            elif quote.start > position:
                yield GAP
            yield quote
            position = quote.end
            if text[position - 1] != "\n":
                yield "\n"
        if text[position : position + 20].strip():
            yield GAP


def _place(source: Source) -> tuple[int, int, int]:
    if source.call:
        headline = source.call.headline
        return source.caller, 1, headline[0] if headline else source.call.name_part
    return source.message, 0, source.voice.value


def _call_title(caller: int, call: Call) -> Iterator[Piece]:
    yield f"[#{caller + 1} "
    yield Quote(caller, call.name_part, 0, min(len(call.name), 64))
    if call.headline:
        yield " "
        yield Quote(caller, *call.headline)
        if not call.headline_is_whole:
            yield " …"


def _joined(quotes: list[Quote]) -> list[Quote]:
    """The quotes in order, with those that touch or overlap made one."""
    runs: list[Quote] = []
    for quote in sorted(quotes, key=lambda quote: quote.start):
        if runs and quote.start <= runs[-1].end and quote.form is runs[-1].form:
            last = runs.pop()
            quote = Quote(last.message, last.part, last.start, max(last.end, quote.end), last.form)
        runs.append(quote)
    return runs

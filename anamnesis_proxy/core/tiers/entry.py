"""One source in a digest or a recall: its header, and its excerpts with their gaps marked."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..formats.habits import LINE_NUMBER
from ..formats.message import Call, Voice
from ..view.template import GAP
from ..view.view import Form, Piece, Quote
from .archive import Archive, Source

_SPEAKERS = {Voice.PERSON: "user", Voice.MODEL: "assistant", Voice.OUTPUT: "attached output"}


@dataclass(slots=True)
class Entry:
    """All that is shown of one call, or of one speaker in one message."""

    source: Source
    reason: str
    quotes: dict[Source, list[Quote]] = field(default_factory=dict)
    names: dict[str, Quote] = field(default_factory=dict)


def entry_pieces(archive: Archive, entry: Entry, titled: set[str]) -> Iterator[Piece]:
    source = entry.source
    sources = sorted(entry.quotes, key=lambda quoted: (quoted.message, quoted.part))
    if source.call:
        yield from _call_title(source.caller, source.call, source.call.subject in titled)
        titled.add(source.call.subject)
        if sources and sources[0].voice is Voice.OUTPUT:
            yield ", output"
        if sources and archive.later_changes(source):
            yield ", file changed since"
    else:
        role = archive.history.messages[source.message].role
        instructor = "system" if role == "system" else "client instructions"
        yield f"[#{source.message + 1} {_SPEAKERS.get(source.voice, instructor)}"
    for number, name in enumerate(entry.names.values()):
        yield " " if number else "; mentions "
        yield name
    yield "]\n"
    for number, quoted in enumerate(sources):
        if number and quoted.call and quoted.voice is not sources[number - 1].voice:
            yield f"[#{quoted.message + 1} its output]\n"
        yield from _excerpt_pieces(archive, quoted, entry.quotes[quoted])


def _excerpt_pieces(archive: Archive, source: Source, quotes: list[Quote]) -> Iterator[Piece]:
    text = archive.part(source).text
    position = archive.span(source.spans.start).start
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


def _call_title(caller: int, call: Call, is_repeat: bool) -> Iterator[Piece]:
    yield f"[#{caller + 1} "
    yield Quote(caller, call.name_part, 0, min(len(call.name), 64))
    if call.headline:
        part, start, end = call.headline
        is_short = is_repeat and call.subject.endswith(f"/{call.file}") and " " not in call.subject
        yield " …/" if is_short else " "
        yield Quote(caller, part, end - len(call.file) if is_short else start, end)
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

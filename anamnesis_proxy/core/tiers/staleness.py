"""Keeps an old copy of a file from passing for the file as it is now."""

from itertools import accumulate
from typing import NamedTuple

from ..clients.actions import bare_lines
from ..view.view import Quote
from .archive import Archive
from .record import Touch
from .shown import Shown
from .sources import Kind, Source

LONGEST_FRAGMENT = 200


class Excerpt(NamedTuple):
    quotes: list[Quote]
    amendments: list[Touch]  # later edits of a part of one of its lines


def still_true(shown: Shown, source: Source, number: int, unseen: set[int] | None) -> Excerpt:
    """A span from its first `unseen` line to its last, less the lines that later edits replaced."""
    archive = shown.archive
    quote, call = archive.quote(number), source.call
    changes = (
        archive.record.changes_since(call, source.file, shown.horizon)
        if call and source.file
        else []
    )
    if any(touch.edit and touch.edit.overwrites for touch in changes):
        return Excerpt([], [])
    edits = call.action.edits if call and source.kind is Kind.EDIT else ()
    own = [edit.removed for edit in edits if edit.written == source.stretch]  # "-" lines
    if not (changes or unseen or any(own)):
        return Excerpt([quote], [])
    text = archive.text(number)
    lines = bare_lines(text)
    gone = {line for removed in own for line in removed.intersection(lines)}
    for removed in (touch.edit.removed for touch in changes if touch.edit):
        # One line alone in common with a longer edit is that line's twin elsewhere in the file.
        if len(common := removed.intersection(lines)) >= min(2, len(removed)):
            gone |= common
    left = "\n".join(line for line in lines if line not in gone)
    amendments = [touch for touch in changes if (old := _fragment(archive, touch)) and old in left]
    if not gone and not unseen:
        return Excerpt([quote], amendments)
    return Excerpt(_line_quotes(archive, quote, lines, gone, unseen), amendments)


def _fragment(archive: Archive, touch: Touch) -> str:
    """What an edit replaced, if that is no more than a line."""
    edit, history = touch.edit, archive.history
    if not (edit and edit.replaced and edit.written):
        return ""
    if max(side.end - side.start for side in (edit.replaced, edit.written)) > LONGEST_FRAGMENT:
        return ""
    old, new = (history.text(touch.call.maker, side) for side in (edit.replaced, edit.written))
    return "" if "\n" in old + new else old.strip()


def _line_quotes(
    archive: Archive, quote: Quote, lines: list[str], gone: set[str], unseen: set[int] | None
) -> list[Quote]:
    new = [
        n
        for n, line in enumerate(lines)
        if line and line not in gone and (not unseen or hash(line) in unseen)
    ]
    text = archive.history.messages[quote.message].parts[quote.part].text
    raw = text[quote.start : quote.end].split("\n")
    starts = [*accumulate((len(line) + 1 for line in raw), initial=quote.start)]
    return [
        Quote(quote.message, quote.part, starts[n], min(starts[n + 1], quote.end), quote.form)
        for n in (range(new[0], new[-1] + 1) if new else ())
        if lines[n] not in gone
    ]

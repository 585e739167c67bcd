"""Gathers spans under their headings, and counts what they cost."""

from collections.abc import Iterable

import numpy as np

from ..attention.arrays import Flags, Floats
from ..view.view import Choice, Fate, Piece
from .archive import TITLE_CHARS, Archive
from .entry import Entry, entry_pieces
from .shown import Shown
from .sources import STANDING, TRAFFIC, Kind, Source
from .staleness import Excerpt, still_true

HEADING_TOKENS, GAP_TOKENS = 4, 1
TITLE_CHARS_PER_TOKEN = 3.5
MISFITS = 8  # spans that are too large, before the room counts as full
_REPEATED = (*TRAFFIC, *STANDING, Kind.REMARK, Kind.REPORT, Kind.ATTACHMENT)  # one copy will do


class Selection:
    def __init__(self, shown: Shown, intensity: Floats) -> None:
        self.shown, self.intensity = shown, intensity
        self.archive: Archive = shown.archive
        self.spent = 0  # tokens, estimated
        self.warm = 0  # of those, the lines of the record
        self._entries: dict[tuple[int, ...], Entry] = {}

    def __bool__(self) -> bool:
        return bool(self._entries)

    @property
    def has_calls(self) -> bool:
        return any(entry.call for entry in self._entries.values())

    def ranked(self, among: Flags) -> list[int]:
        """Those that are not shown yet, most intense first, and newest first among equals."""
        numbers = np.flatnonzero(among & self.shown.is_past & ~self.shown.spans)[::-1]
        ranked: list[int] = numbers[np.argsort(-self.intensity[numbers], kind="stable")].tolist()
        return ranked

    def add(self, numbers: Iterable[int], limit: int, reason: str, misfits: int = MISFITS) -> bool:
        """Add the spans that are new and still true, until `limit` is spent. True if all fitted."""
        archive, shown, refused = self.archive, self.shown, 0
        shown.count_lines()
        for number in numbers:
            span = archive.span(number)
            source = archive.sources[span.source]
            lines = set(archive.lines(number) if source.kind in _REPEATED else ())
            unseen = shown.unseen(lines)
            if shown.spans[number] or (lines and not unseen):
                continue
            if self.spent + self._cost(source, span.tokens) > limit:
                if (refused := refused + 1) == misfits:
                    break
                continue
            trims = source.kind in TRAFFIC and len(unseen) < len(lines)
            excerpt = still_true(shown, source, number, unseen if trims else None)
            if excerpt.quotes:
                share = sum(q.end - q.start for q in excerpt.quotes) / (span.end - span.start)
                self._put(source, number, excerpt, round(span.tokens * share), reason)
        return not refused

    def add_whole(self, source: Source, limit: int, reason: str) -> bool:
        """Add a source from its start, with what is shown elsewhere. True if it all fitted."""
        for number in (
            ()
            if self.shown.has_whole(source) or source.message >= self.shown.horizon
            else source.spans
        ):
            tokens = self.archive.span(number).tokens
            if self.spent + self._cost(source, tokens) > limit:
                return False
            self._put(source, number, Excerpt([self.archive.quote(number)], []), tokens, reason)
        return True

    def pieces(self, start: int = 0, end: int | None = None) -> list[Piece]:
        """The entries of the messages from `start` to `end`, in time order."""
        places = (p for p in sorted(self._entries) if start <= p[0] and (end is None or p[0] < end))
        return list(entry_pieces(self.shown, [self._entries[place] for place in places]))

    def choices(self, fate: Fate) -> list[Choice]:
        """One for each message that has an entry: that of its most intense part."""
        best: dict[int, Choice] = {}
        for entry in self._entries.values():
            for source in entry.quotes:
                score = float(self.intensity[source.spans.start : source.spans.stop].max())
                shown_as: Fate = "stub" if source.kind is Kind.RECORD else fate
                choice = Choice(source.message, shown_as, entry.reason, round(score, 2))
                best[source.message] = max(best.get(source.message, choice), choice, key=_standing)
        return list(best.values())

    def _cost(self, source: Source, tokens: int) -> int:
        tokens += GAP_TOKENS * (len(source.spans) > 1)
        if _place(source) in self._entries:
            return tokens
        if not (call := source.call):
            return tokens + HEADING_TOKENS
        is_titled = source.kind is Kind.RECORD  # its span is the title and the gist
        named = sum(subject.end - subject.start for subject in call.action.subjects)
        title = min(named or len(source.file or call.key), TITLE_CHARS)
        return (
            tokens + 3 * HEADING_TOKENS + (0 if is_titled else int(title / TITLE_CHARS_PER_TOKEN))
        )

    def _put(self, source: Source, number: int, excerpt: Excerpt, tokens: int, reason: str) -> None:
        cost = self._cost(source, tokens)
        self.spent += cost
        self.warm += cost * (source.kind is Kind.RECORD)
        entry = self._entries.setdefault(_place(source), Entry(source.call, reason))
        entry.quotes.setdefault(source, []).extend(excerpt.quotes)
        entry.amendments += (touch for touch in excerpt.amendments if touch not in entry.amendments)
        self.shown.add_span(number)


def _place(source: Source) -> tuple[int, ...]:
    """A call and all its texts share an entry."""
    return source.place[:3]


def _standing(choice: Choice) -> tuple[bool, float]:
    return choice.fate != "stub", choice.intensity

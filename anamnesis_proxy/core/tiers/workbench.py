"""The state of the work: the to-do list, each file once, and the old text most likely to be edited.

All of it could be had again, so it gets what room the account leaves, and each cut writes it anew.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ..attention.arrays import run_starts
from ..attention.terms import spelling
from ..view.template import MARK
from ..view.view import Piece, Quote
from . import wording
from .archive import Archive
from .selection import Selection
from .shown import Shown
from .sources import TRAFFIC, Kind, Source

LOOKED_AT = 8  # mentions of one name, latest first
LINE_TOKENS = 7
CHARS_PER_TOKEN = 4.2  # of paths and names
_PATH = re.compile(r"[\w.-]+(?:/[\w.-]+){2,}|[\w./-]*/[\w.-]*\.\w{1,5}")


@dataclass(slots=True)
class FileList:
    """The files in play, each with the names in it that the model is most likely to use again."""

    archive: Archive
    spent: int = 0
    names: dict[str, list[Quote]] = field(default_factory=dict)  # by file; under "", other paths

    def fill(self, shown: Shown, before: int, limit: int) -> None:
        changes = self.archive.record.changes
        changed = [file for file, touches in changes.items() if touches[0].call.message < before]
        for file in sorted(changed, key=lambda file: -changes[file][-1].call.message):
            if self.spent < limit // 2:
                self._list(file)
        covered: set[str] = set()
        for key, mentions in _by_use(self.archive, shown):
            if self.spent >= limit:
                return
            self._add_name(key, mentions, covered)

    def pieces(self) -> Iterator[Piece]:
        record = self.archive.record
        if self.names:
            yield wording.FILE_LIST
        for file in sorted(filter(None, self.names)):
            call, path, edit = record.last_touch(file)
            yield f"{MARK}{call.message + 1} {'changed' if edit else 'read'} "
            yield from (Quote(call.maker, *path), "]")
            yield from (piece for name in self.names[file] for piece in (" ", name))
            yield "\n"
        if paths := self.names.get(""):
            yield f"… {wording.OTHER_PATHS}"
            yield from (piece for path in paths for piece in (" ", path))
            yield "\n"

    def _list(self, file: str) -> list[Quote]:
        if file not in self.names:
            self.spent += LINE_TOKENS + int(len(file) / CHARS_PER_TOKEN)
        return self.names.setdefault(file, [])

    def _add_name(self, key: int, mentions: list[int], covered: set[str]) -> None:
        archive, record = self.archive, self.archive.record
        spans = [archive.span(number) for number in mentions]
        # Best under a file that is listed already.
        span = max(spans, key=lambda span: self._fitness(archive.sources[span.source]))
        source = archive.sources[span.source]
        text = archive.history.messages[span.message].parts[source.stretch.part].text
        names = spelling(key, text[span.start : span.end])
        if not names or names[0] in covered:
            return
        name, start = names[0], text.find(names[0], span.start)
        is_path = bool(_PATH.fullmatch(name))
        if own := record.named(name):
            self._list(own)
            call, path, _ = record.last_touch(own)
            if name in archive.history.text(call.maker, path):
                covered.update(names)
                return
        if is_path:
            root = len(text[max(start - 9, 0) : start]) - len(
                text[max(start - 9, 0) : start].rstrip("/.~")
            )
            start, listed = start - root, self._list("")
        elif self._fitness(source):
            listed = self._list(source.file)
        else:
            return
        covered.update(names)
        listed.append(
            Quote(span.message, source.stretch.part, start, text.find(name, start) + len(name))
        )
        self.spent += 1 + int(len(name) / CHARS_PER_TOKEN)

    def _fitness(self, source: Source) -> int:
        record = self.archive.record
        if source.file not in record.changes and source.file not in record.reads:
            return 0
        return 1 + (source.file in self.names)


class Workbench:
    def __init__(self, selection: Selection, start: int, names: int, excerpts: int) -> None:
        """For the messages before `start`, within so many tokens of names and of excerpts."""
        archive = selection.archive
        self.selection, self.files = selection, FileList(archive)
        for source in _latest_list(archive):
            selection.add_whole(source, names, "the current to-do list")
        # The excerpts go first, since a name that one of them shows needs no mention of its own.
        ranked = selection.ranked(archive.of_kinds(*TRAFFIC))
        selection.add(ranked, selection.spent + excerpts, "it may be edited again")
        self.files.fill(selection.shown, start, names)

    def pieces(self) -> list[Piece]:
        return [*self.selection.pieces(), *self.files.pieces()]


def _latest_list(archive: Archive) -> list[Source]:
    items = [source for source in archive.sources if source.kind is Kind.TODO]
    return [source for source in items if source.call is items[-1].call]


def _by_use(archive: Archive, shown: Shown) -> Iterator[tuple[int, list[int]]]:
    """The names that are not shown, most mentioned first, each with its latest mentions."""
    (keys, spans), strength = archive.scorer.names()
    if not len(keys):
        return
    starts = np.flatnonzero(run_starts(keys))
    ranked = np.argsort(-np.add.reduceat(strength, starts).astype(np.float32), kind="stable")
    ranked = ranked[~np.logical_or.reduceat(shown.spans[spans], starts)[ranked]]
    ends, mentions = np.append(starts[1:], len(keys)), spans.tolist()
    for key, start, end in np.stack([keys[starts], starts, ends], axis=1)[ranked].tolist():
        yield key, mentions[max(start, end - LOOKED_AT) : end][::-1]

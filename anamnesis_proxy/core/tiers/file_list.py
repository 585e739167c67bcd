"""The files in play: each once, whether it was changed, and the names that were seen in it."""

import re
from collections.abc import Iterator

import numpy as np

from ..attention.arrays import run_starts
from ..attention.terms import spelling
from ..view.template import MARK
from ..view.view import Piece, Quote
from . import wording
from .archive import Archive
from .shown import Shown
from .sources import Kind, Source

LINE_TOKENS = 7
PATH_CHARS_PER_TOKEN, NAME_CHARS_PER_TOKEN = 3.6, 5.5
_FILE = re.compile(r"[\w./-]*/[\w.-]*\w\.[a-z]{1,5}")
_ROOT = re.compile(r"[/.~]{0,9}\Z")


class FileList:
    def __init__(self, shown: Shown, limit: int) -> None:
        """Within `limit` tokens. Changed files come first."""
        self._archive = archive = shown.archive
        self._before = shown.horizon
        self._names: dict[str, dict[str, Quote]] = {}  # by file
        self._paths: dict[str, Quote] = {}  # that no call read or changed
        self._holders: dict[str, dict[str, Quote]] = {}  # the list that shows each name
        self.spent = 0
        record = archive.record
        latest = {file: record.last_change(file, self._before) for file in record.changes}
        self._changed = {file: touch for file, touch in latest.items() if touch}
        for file in sorted(self._changed, key=lambda file: -self._changed[file].call.message):
            if self.spent < limit // 2:
                self._list(file)
        for key, number in _by_use(archive, shown)[:limit]:
            if self.spent >= limit:
                break
            self._add_name(key, number)

    def pieces(self) -> Iterator[Piece]:
        record = self._archive.record
        if self._names:
            yield wording.FILE_LIST
        for file, names in sorted(self._names.items()):
            yield from (f"{MARK}file ", record.spelling(file, self._before))
            if change := self._changed.get(file):
                verb = "deleted" if self._is_deleted(file) else "last changed"
                yield f", {verb} at #{change.call.message + 1}"
            yield "]"
            yield from (piece for name in names.values() for piece in (" ", name))
            yield "\n"
        if self._paths:
            yield wording.OTHER_PATHS
            yield from (piece for path in self._paths.values() for piece in (" ", path))
            yield "\n"

    def _list(self, file: str) -> dict[str, Quote]:
        if file not in self._names:
            self.spent += LINE_TOKENS + int(len(file) / PATH_CHARS_PER_TOKEN)
        return self._names.setdefault(file, {})

    def _add_name(self, key: int, number: int) -> None:
        archive, record = self._archive, self._archive.record
        span = archive.span(number)
        source = archive.sources[span.source]
        text = archive.history.messages[span.message].parts[source.stretch.part].text
        names = spelling(key, text[span.start : span.end])
        if not names or (name := names[0]) in self._holders:
            return
        start = text.find(name, span.start)
        end = start + len(name)
        if "." in name and (file := record.named(name, self._before)):
            self._list(file)
            return
        if text[start - 1 : start] == "\\" or self._is_gone(source, text, start, name):
            return
        if _FILE.fullmatch(name) or (name.count("/") > 1 and source.kind is Kind.MENTION):
            root = _ROOT.search(text, max(start - 9, 0), start)
            listed, start = self._paths, root.start() if root else start
        elif record.knows(source.file, self._before) and not self._is_deleted(source.file):
            listed = self._list(source.file)
        else:
            return
        for inner in names:  # it takes the place of the shorter names inside it
            if self._holders.get(inner, {}).pop(inner, None):
                self.spent -= _cost(inner)
            self._holders[inner] = listed
        listed[name] = Quote(span.message, source.stretch.part, start, end)
        self.spent += _cost(name)

    def _is_deleted(self, file: str) -> bool:
        change = self._changed.get(file)
        return bool(change and change.edit and change.edit.deletes)

    def _is_gone(self, source: Source, text: str, start: int, name: str) -> bool:
        """Whether the name was last seen in an edit that took it away, or that was never made."""
        if not (call := source.call) or source.message != call.message or not call.action.edits:
            return False
        if call.outcome != "done":
            return True
        for edit in call.action.edits:
            if edit.replaced == source.stretch and edit.written:
                return name not in self._archive.history.text(call.message, edit.written)
        is_patch = any(
            edit.is_patch and edit.written == source.stretch for edit in call.action.edits
        )
        line_start = text.rfind("\n", 0, start) + 1
        return is_patch and text[line_start] == "-" and text.count(name) == 1


def _cost(name: str) -> int:
    return 1 + int(len(name) / NAME_CHARS_PER_TOKEN)


def _by_use(archive: Archive, shown: Shown) -> list[list[int]]:
    """The names that are not shown, most used first, each with its latest span in a file."""
    (keys, spans), strength = archive.scorer.names()
    if not len(keys):
        return []
    starts = np.flatnonzero(run_starts(keys))
    ranked = np.argsort(-np.add.reduceat(strength, starts).astype(np.float32), kind="stable")
    ranked = ranked[~np.logical_or.reduceat((shown.spans | ~shown.is_past)[spans], starts)[ranked]]
    preferred = spans + len(archive) * archive.column("in_file")[spans].astype(np.int64)
    latest = np.maximum.reduceat(preferred, starts) % len(archive)
    pairs: list[list[int]] = np.stack([keys[starts], latest], axis=1)[ranked].tolist()
    return pairs

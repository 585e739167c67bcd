"""The files in play: each once, whether it was changed, and the names that were seen in it."""

from collections.abc import Iterator
from functools import cache

import numpy as np

from ..attention.arrays import run_starts
from ..view.template import MARK
from ..view.view import Piece, Quote
from . import wording
from .archive import Archive
from .mentions import Mention, name_tokens
from .shown import Shown

LINE_TOKENS = 7
PATH_CHARS_PER_TOKEN = 3.6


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
        self._is_in_play = cache(
            lambda file: record.knows(file, shown.horizon) and not self._is_deleted(file)
        )
        for file in sorted(self._changed, key=lambda file: -self._changed[file].call.message):
            if self.spent < limit // 2:
                self._list(file)
        for key, number in _by_use(archive, shown, limit):
            if self.spent >= limit:
                break
            self._add_name(archive.mention(key, number))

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
            self._names[file] = {}
        return self._names[file]

    def _add_name(self, mention: Mention) -> None:
        names, quote, is_path, file = mention
        if (name := names[0]) in self._holders:
            return
        if "." in name and (named := self._archive.record.named(name, self._before)):
            self._list(named)
            return
        if not quote or not (is_path or (file and self._is_in_play(file))):
            return
        listed = self._paths if is_path else self._list(file)
        for inner in names:  # it takes the place of the shorter names inside it
            if inner in self._holders.get(inner, ()):
                del self._holders[inner][inner]
                self.spent -= name_tokens(inner)
            self._holders[inner] = listed
        listed[name] = quote
        self.spent += name_tokens(name)

    def _is_deleted(self, file: str) -> bool:
        change = self._changed.get(file)
        return bool(change and change.edit and change.edit.deletes)


def _by_use(archive: Archive, shown: Shown, most: int) -> Iterator[tuple[int, int]]:
    """The names that are not shown, most used first, each with its latest span in a file."""
    (keys, spans), strength = archive.scorer.names()
    if not len(keys):
        return iter(())
    starts = np.flatnonzero(run_starts(keys))
    ranked = np.argsort(-np.add.reduceat(strength, starts).astype(np.float32), kind="stable")
    ranked = ranked[~np.logical_or.reduceat((shown.spans | ~shown.is_past)[spans], starts)[ranked]]
    preferred = spans + len(archive) * archive.column("in_file")[spans].astype(np.int64)
    latest = np.maximum.reduceat(preferred, starts) % len(archive)
    return zip(keys[starts[ranked[:most]]].tolist(), latest[ranked[:most]].tolist(), strict=True)

"""The state of the work: the to-do list, the old text most likely to be edited, and the files.

All of it could be had again, so it gets what room the account leaves, and each cut writes it anew.
"""

from collections.abc import Sequence

from ..view.view import Piece
from . import rereads
from .file_list import FileList
from .selection import Selection
from .sources import TRAFFIC, Kind


class Workbench:
    def __init__(self, selection: Selection, kept: Sequence[int], most: int) -> None:
        """It starts with the reads that the `kept` messages point back at, up to `most` tokens."""
        self.selection = selection
        self.files: FileList | None = None
        for read in rereads.originals(selection.archive, kept):
            selection.add_whole(read, most, "a later read points back at it")

    @property
    def warm(self) -> int:
        return self.files.spent if self.files else 0

    def fill(self, names: int, excerpts: int, room: int) -> None:
        """Where the room is short, the excerpts yield first."""
        selection, archive = self.selection, self.selection.archive
        lists = [source for source in archive.sources if source.kind is Kind.TODO]
        for latest in lists[-1:]:
            selection.add_whole(latest, room // 2, "the current to-do list")
        names = min(names, max(room - selection.spent, 0))
        # The excerpts go first, since a name that one of them shows needs no mention of its own.
        ranked = selection.ranked(archive.of_kinds(*TRAFFIC))
        selection.add(ranked, min(selection.spent + excerpts, room - names), "it may be edited")
        self.files = FileList(selection.shown, names)

    def pieces(self) -> list[Piece]:
        return [*self.selection.pieces(), *(self.files.pieces() if self.files else ())]

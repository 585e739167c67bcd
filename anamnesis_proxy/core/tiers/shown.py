"""What the model can see of the archive, so that nothing is shown twice."""

from collections.abc import Iterable

import numpy as np

from ..attention.arrays import Flags
from ..view.layout import sent_indices
from ..view.view import Clip, Form, Quote, Template, View
from .archive import Archive, Source


class Shown:
    def __init__(
        self, archive: Archive, whole: Iterable[int], lifted: list[int], clips: list[Clip]
    ) -> None:
        """Messages that are sent `whole`, and those `lifted` into the opening without results."""
        self.archive = archive
        is_sent = np.zeros(len(archive.history), bool)
        is_sent[[*whole, *lifted]] = True
        self.spans: Flags = is_sent[archive.column("message")]
        hidden = [archive.sources_of(clip.message)[clip.part] for clip in clips]
        hidden += [s for i in lifted for s in archive.sources_of(i) if archive.part(s).answers]
        for source in hidden:
            self.spans[source.spans] = False
        self._lines: set[int] = set()
        self._counted: Flags = np.zeros_like(self.spans)
        for clip in clips:
            self._add_script(clip.script)

    @classmethod
    def in_view(cls, archive: Archive, view: View) -> "Shown":
        assert view.cut
        lifted = [section for section in view.cut.opening if isinstance(section, int)]
        shown = cls(archive, sent_indices(view, len(archive.history)), lifted, view.cut.clips)
        for section in [*view.cut.opening, *(note.script for note in view.notes)]:
            if isinstance(section, Template):
                shown._add_script(section)
        return shown

    def has_whole(self, source: Source) -> bool:
        return bool(self.spans[source.spans.start : source.spans.stop].all())

    def add_spans(self, numbers: slice) -> None:
        self.spans[numbers] = True

    def add_span(self, number: int, lines: Iterable[int]) -> None:
        self.spans[number] = self._counted[number] = True
        self._lines.update(lines)

    def count_lines(self) -> None:
        """Take in the lines of the spans that have been added wholesale."""
        self._lines.update(self.archive.lines_of(self.spans & ~self._counted))
        self._counted = self.spans.copy()

    def unseen(self, lines: Iterable[int]) -> set[int]:
        return set(lines) - self._lines

    def _add_script(self, script: Template) -> None:
        for piece in script.pieces:
            if isinstance(piece, Quote) and piece.form is not Form.PLAIN:
                self.add_spans(self.archive.spans_in(piece))

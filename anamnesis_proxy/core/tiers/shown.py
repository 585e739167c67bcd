"""What the model can see of the archive, so that nothing is shown twice."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..attention.arrays import Flags
from ..view.layout import sent_indices
from ..view.view import Clip, Form, Quote, Template, View
from .archive import Archive
from .sources import Source


class Shown:
    def __init__(
        self,
        archive: Archive,
        whole: Iterable[int],
        lifted: Sequence[int] = (),
        clips: Sequence[Clip] = (),
        horizon: int | None = None,
    ) -> None:
        """Messages that are sent `whole`, and those `lifted` into the opening without results.

        A cut must serve any request with the same start, so it tells of nothing from `horizon` on.
        """
        self.archive = archive
        self.horizon = len(archive.history) if horizon is None else horizon
        is_sent = np.zeros(len(archive.history), bool)
        is_sent[[*whole, *lifted]] = True
        self.spans: Flags = is_sent[archive.column("message")]
        hidden = [s for clip in clips for s in archive.sources_in(clip.message, clip.part)]
        answering = (index for index in lifted if archive.history.messages[index].closes)
        hidden += [s for index in answering for s in archive.sources_with(index) if s.call]
        self.spans &= ~archive.of_sources(hidden)
        self.is_past: Flags = archive.column("message") < self.horizon
        self._lines: set[int] = set()
        self._counted: Flags = np.zeros_like(self.spans)
        self.add_templates(clip.template for clip in clips)

    @classmethod
    def in_view(cls, archive: Archive, view: View) -> "Shown":
        assert view.cut
        shown = cls(archive, sent_indices(view, len(archive.history)), view.cut.lifted, view.clips)
        shown.add_templates([*view.cut.templates, *(note.template for note in view.notes)])
        return shown

    def has_whole(self, source: Source) -> bool:
        return bool(self.spans[source.spans.start : source.spans.stop].all())

    def add_templates(self, templates: Iterable[Template]) -> None:
        for piece in (piece for template in templates for piece in template.pieces):
            if isinstance(piece, Quote) and piece.form is not Form.PLAIN:
                for numbers in self.archive.spans_in(piece):
                    self.spans[numbers] = True

    def add_span(self, number: int) -> None:
        self.spans[number] = self._counted[number] = True
        self._lines.update(self.archive.lines(number))

    def count_lines(self) -> None:
        """Take in the lines of the spans that have been added wholesale."""
        for number in np.flatnonzero(self.spans & ~self._counted).tolist():
            self._lines.update(self.archive.lines(number))
        self._counted = self.spans.copy()

    def unseen(self, lines: Iterable[int]) -> set[int]:
        return set(lines) - self._lines

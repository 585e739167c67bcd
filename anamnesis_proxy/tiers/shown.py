"""What the model can see of the archive, so that nothing is shown twice."""

from collections.abc import Container, Iterable

import numpy as np

from ..attention.arrays import Column, Flags
from .archive import Archive
from .view import Clip, Form, Quote, Script

TELLING_LINE = 12  # shorter lines, such as a lone brace, recur everywhere


class Shown:
    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._spans = Column(np.bool_)
        self._lines: set[int] = set()

    @classmethod
    def of(
        cls, archive: Archive, floor: int, lifted: list[int], kept: list[int], clips: list[Clip]
    ) -> "Shown":
        """What a cut shows without its digest."""
        shown = cls(archive)
        for index in [*range(floor), *lifted, *kept]:
            parts = enumerate(archive.history.messages[index].parts)
            results = [n for n, part in parts if part.answers and index in lifted]
            shown.add_message(index, results + [c.part for c in clips if c.message == index])
        for clip in clips:
            shown.add_script(clip.script)
        return shown

    @property
    def nbytes(self) -> int:
        return 80 * len(self._lines)

    @property
    def spans(self) -> Flags:
        if missing := len(self.archive) - len(self._spans.values):
            self._spans.extend(missing, False)
        return self._spans.values

    def add_message(self, index: int, without: Container[int] = ()) -> None:
        for source in self.archive.sources_of(index):
            if source.spans and source.part not in without:
                self.add_spans(slice(source.spans.start, source.spans.stop))

    def add_script(self, script: Script) -> None:
        for piece in script.pieces:
            if isinstance(piece, Quote) and piece.form is not Form.PLAIN:
                self.add_spans(self.archive.spans_in(piece))

    def add_spans(self, numbers: slice) -> None:
        self.spans[numbers] = True
        for number in range(numbers.start, numbers.stop):
            self._lines.update(telling_lines(self.archive.text(number)))

    def add_span(self, number: int, lines: Iterable[int]) -> None:
        self.spans[number] = True
        self._lines.update(lines)

    def novelty(self, lines: set[int]) -> float:
        return len(lines - self._lines) / len(lines) if lines else 1.0


def telling_lines(text: str) -> set[int]:
    lines = [line.strip(" \t\r+") for line in text.split("\n")]  # a patch's "+" is not content
    return {hash(line) for line in lines if len(line) >= TELLING_LINE}

"""Splits text into spans of a few whole lines: the units that are scored, kept and recalled."""

import re
from collections.abc import Iterator

SPAN_CHARS = 300
LINE_CHARS = 700  # how far past its size a span may go to end on a whole line
_SENTENCE_END = re.compile(r"[.!?;]\s|[。！？；]")


def split(text: str, start: int = 0, size: int = SPAN_CHARS) -> Iterator[tuple[int, int]]:
    """Ranges that tile the text. Only a line too long for any span is broken."""
    while start < len(text):
        end = _span_end(text, start, size)
        yield start, end
        start = end


def _span_end(text: str, start: int, size: int) -> int:
    enough, most = start + size, start + size + LINE_CHARS
    if line_end := text.find("\n", enough, most) + 1:
        return line_end
    if most >= len(text):
        return len(text)
    if line_end := text.rfind("\n", start, enough) + 1:
        return line_end
    if sentence_end := _SENTENCE_END.search(text, enough, most):
        return sentence_end.end()
    return text.rfind(" ", enough, most) + 1 or most

"""Splits text into spans of a few whole lines: the units that are scored, kept and recalled."""

import re
from collections.abc import Iterator

SPAN_CHARS = 300
LONGEST_SPAN = 1_000
_SENTENCE_END = re.compile(r"[.!?;]\s|[。！？；]")


def split(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Ranges that tile the text. Only a line too long for any span is broken."""
    while start < len(text):
        end = _span_end(text, start)
        yield start, end
        start = end


def _span_end(text: str, start: int) -> int:
    enough, most = start + SPAN_CHARS, start + LONGEST_SPAN
    if line_end := text.find("\n", enough, most) + 1:
        return line_end
    if most >= len(text):
        return len(text)
    if line_end := text.rfind("\n", start, enough) + 1:
        return line_end
    if sentence_end := _SENTENCE_END.search(text, enough, most):
        return sentence_end.end()
    return text.rfind(" ", enough, most) + 1 or most

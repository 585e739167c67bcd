"""Splits text into spans: the units that are scored, kept and recalled."""

import re
from collections.abc import Iterator

SPAN_CHARS = 300
LINE_CHARS = 700  # how far past its size a span may go to end on a whole line
PARAGRAPH_CHARS = 700
HEADING_CHARS = 70
LINE_NUMBER = re.compile(r"^ *(\d{1,7})(?:→|\t|:| \| ?|\|)", re.MULTILINE)
_SENTENCE_END = re.compile(r"[.!?;]\s|[。！？；]|\\n")
_BREAK = re.compile(r"\n[ \t\r]*\n\s*?(?=[ \t]*\S)|\\n\\n")  # also inside a JSON string


def split(
    text: str, start: int = 0, end: int | None = None, size: int = SPAN_CHARS
) -> Iterator[tuple[int, int]]:
    """Ranges of a few whole lines that tile the text. Only a very long line is broken."""
    end = len(text) if end is None else end
    while start < end:
        yield start, (start := _span_end(text, start, end, size))


def paragraphs(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Ranges that tile prose. A heading or a lead-in stays with what follows it."""
    for stop in [*(found.end() for found in _BREAK.finditer(text, start, end)), end]:
        if stop == start:
            return
        if stop - start > PARAGRAPH_CHARS:
            yield from split(text, start, stop)
        elif stop == end or not _leads_in(text[start:stop].strip()):
            yield start, stop
        else:
            continue
        start = stop


def _leads_in(paragraph: str) -> bool:
    return len(paragraph) < HEADING_CHARS and not paragraph.endswith((".", "!", "?", "。", "`"))


def _span_end(text: str, start: int, end: int, size: int) -> int:
    enough = start + size
    most = min(enough + LINE_CHARS, end)
    if line_end := text.find("\n", enough, most) + 1:
        return line_end
    if most == end:
        return end
    if line_end := text.rfind("\n", start, enough) + 1:
        return line_end
    if sentence_end := _SENTENCE_END.search(text, enough, most):
        return sentence_end.end()
    return text.rfind(" ", enough, most) + 1 or most

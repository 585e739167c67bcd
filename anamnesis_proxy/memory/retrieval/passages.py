"""Divides an entry into the passages that are searched and quoted."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from ...core.history import spans
from ...store.entries import Entry
from ..entries.rules import FILE, bare_key, is_prose, searchable

PASSAGE_CHARS = 800
SHORTEST_SECTION = 60  # a shorter one only introduces the next
_CHANGELOG = re.compile(r"(?:^|/)(?:changelog|changes|history|news)[./]", re.IGNORECASE)
_HEADING = re.compile(r"^(?:#{1,6} +\S.*|\S.*\n(?P<rule>[=~^+*#-])(?P=rule){2,}\r?)$", re.MULTILINE)
_FENCE_OR_HEADING = re.compile(
    rf"^ *```(?s:.*?)(?:^ *```|\Z)|(?P<heading>{_HEADING.pattern})", re.MULTILINE
)


class Genre(IntEnum):
    NOTE = 0  # a fact or a lesson that somebody chose to keep
    PROSE = 1
    CODE = 2  # and changelogs, which mention everything and tell of the past


class Passage(NamedTuple):
    entry: Entry
    start: int
    end: int
    section: int = -1  # where the heading above it starts

    @property
    def text(self) -> str:
        return searchable(self.entry)[self.start : self.end]

    @property
    def title(self) -> str:
        """What it is about: its heading, and at an entry's start its key."""
        found = _HEADING.match(searchable(self.entry), self.section) if self.section >= 0 else None
        return f"{'' if self.start else bare_key(self.entry.key)}\n{found[0] if found else ''}"


def genre(entry: Entry) -> Genre:
    if entry.kind == "lesson" or not entry.key.startswith(FILE):
        return Genre.NOTE
    name = bare_key(entry.key)
    return Genre.PROSE if is_prose(name) and not _CHANGELOG.search(name) else Genre.CODE


def split(entry: Entry) -> Iterator[Passage]:
    """They tile the text. In prose, a heading starts a new one."""
    text = searchable(entry)
    if entry.kind == "lesson" or not text:
        yield Passage(entry, 0, len(text))
        return
    marked = _FENCE_OR_HEADING.finditer(text) if genre(entry) is Genre.PROSE else ()
    headings = (found for found in marked if found["heading"])
    start = 0
    for section, end in pairwise([-1, *(found.start() for found in headings), len(text)]):
        if end - start >= SHORTEST_SECTION or end == len(text):
            for first, last in spans.split(text, start, end, PASSAGE_CHARS):
                yield Passage(entry, first, last, section)
            start = end

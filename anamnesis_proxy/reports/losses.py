"""What a replayed call lacked: what it went on to use, and the person's own words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..core.attention.terms import CODE_LIKE
from ..core.clients.actions import telling_lines
from ..core.formats.message import Argument, Json, Text
from ..core.formats.request import Request
from ..core.history.history import History
from ..core.history.spans import LINE_NUMBER
from ..core.tiers.record import Record
from ..core.tiers.sorting import sources_of
from ..core.tiers.sources import Kind

_NAME = re.compile(r"\w[\w./-]{4,200}\w")


class Call(NamedTuple):
    length: int  # of the history before it
    borrowed: set[str]  # the names and lines of the history that its tool calls use


def calls(history: History) -> Iterator[Call]:
    names, lines, borrowed = set[str](), set[str](), set[str]()
    known_names, known_lines = set[str](), set[str]()
    for index, message in enumerate(history.messages):
        if message.role != "assistant" or history.starts_reply(index):
            known_names |= names
            known_lines |= lines
            names, lines = set(), set()
            if message.role == "assistant" and index:
                yield Call(index, borrowed := set())
        for part in (part for part in message.parts if isinstance(part, Text | Argument)):
            found = {name for name in _NAME.findall(part.text) if CODE_LIKE.search(name)}
            if isinstance(part, Argument):
                borrowed |= found & known_names
            names |= found
            lines.update(telling_lines(LINE_NUMBER.sub("", part.text)))
        for action in history.actions(index).values():
            borrowed.update(*(edit.removed & known_lines for edit in action.edits))
    if history.messages[-1].role != "assistant":
        yield Call(len(history), set())


def persons_lines(history: History) -> list[tuple[int, str]]:
    """Each line that the person typed or answered to a tool, with its message."""
    record = Record(history)
    sources = ((i, s) for i in range(len(history)) for s in sources_of(history, record, i))
    theirs = (
        (i, s) for i, s in sources if s.kind in (Kind.REQUEST, Kind.ANSWER) and s.message == i
    )
    lines = ((i, line) for i, s in theirs for line in history.text(i, s.stretch).splitlines())
    return [(index, line.strip()) for index, line in lines if line.strip()]


def text_of(body: Json) -> str:
    request = Request.read(body)
    messages = map(request.format.read_any, request.history)
    return "\n".join([*request.frame_texts(), *(part.text for m in messages for part in m.parts)])

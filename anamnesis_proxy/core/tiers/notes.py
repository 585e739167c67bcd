"""A note: pins, memory and recalled spans, added to the newest message."""

from collections.abc import Sequence

from ..history.history import History
from ..view.template import enclosed, write
from ..view.view import Cite, MemoryItem, Note, Piece, Template
from . import wording
from .selection import Selection

SHORT_REQUEST = 1_000  # tokens; a longer one may start with a document that the provider has cached


def host(history: History, first: int) -> int | None:
    """The message, from `first` on, that a note can be added to."""
    unanswered = history.unanswered()
    if history.awaits_provider(unanswered):
        return None
    hosts = range(len(history) - 1, max(first, unanswered) - 1, -1)
    return next((index for index in hosts if history.messages[index].outlet), None)


def can_lead(history: History, host: int) -> bool:
    """A small model continues what it read last, so a note goes before a person's words."""
    message = history.messages[host]
    may_be_cached = bool(message.marks) or history.tokens[host] > SHORT_REQUEST
    return history.is_request(host) and not message.closes and not may_be_cached


def note(
    history: History, host: int, items: Sequence[MemoryItem], recalled: Sequence[Selection]
) -> Note:
    template = compose(history, items, [piece for each in recalled for piece in each.pieces()])
    return Note(host, template, can_lead(history, host), tuple(item.id for item in items))


def compose(
    history: History, items: Sequence[MemoryItem], excerpts: Sequence[Piece] = ()
) -> Template:
    blocks: list[tuple[str, str, list[Piece]]] = [
        (wording.PINS, wording.PINNED, [Cite(item.id) for item in items if item.pinned]),
        (wording.RECALL, wording.RECALLED, [Cite(item.id) for item in items if not item.pinned]),
        (wording.RECALL, wording.RECALLED, list(excerpts)),
    ]
    pieces = [p for block in blocks if block[2] for p in ("\n", *enclosed(*block, history))]
    return write(pieces[1:], history, {item.id: item.text for item in items})

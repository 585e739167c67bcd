"""A note: pins, memory and recalled spans, added to the newest message."""

from collections.abc import Sequence

from ..history.history import History
from ..view import template as script
from ..view.view import Cite, MemoryItem, Note, Piece, Template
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
    may_be_cached = bool(message.mark) or history.tokens[host] > SHORT_REQUEST
    return message.is_request and not message.closes and not may_be_cached


def write(
    history: History, host: int, memos: Sequence[MemoryItem], recalled: Selection | None
) -> Note:
    text = compose(history, memos, recalled.pieces() if recalled else [])
    return Note(host, text, can_lead(history, host))


def compose(
    history: History, memos: Sequence[MemoryItem], excerpts: Sequence[Piece] = ()
) -> Template:
    pinned = [Cite(memo.id) for memo in memos if memo.pinned]
    recalled = [*(Cite(memo.id) for memo in memos if not memo.pinned), *excerpts]
    pieces: list[Piece] = [script.PINS_OPEN, *pinned, script.PINS_CLOSE] if pinned else []
    if recalled:
        pieces += ["\n"] * bool(pinned) + [script.RECALL_OPEN, *recalled, script.RECALL_CLOSE]
    return script.write(pieces, history, {memo.id: memo.text for memo in memos})

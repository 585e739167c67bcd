"""A view: how one history is shown to the model.

It holds our own wording, and references into the history that the client resends and into memory.
It holds no text of either, so it can be stored. The ledger stores these classes as they are:
a field may be added with a default, but none may change its meaning.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct
from msgspec.structs import replace


class Form(IntEnum):
    PLAIN = 0  # a name or a headline, or part of a text that stays in its own place
    EXCERPT = 1  # whole spans
    UNNUMBERED = 2  # whole spans, without their line numbers


class Quote(Struct, frozen=True, array_like=True, gc=False):
    message: int
    part: int
    start: int
    end: int
    form: Form = Form.PLAIN


@dataclass(frozen=True, slots=True)
class Cite:
    memo: str


Piece = str | Quote | Cite
Fate = Literal["whole", "clipped", "excerpt", "stub", "recalled"]


class MemoryItem(NamedTuple):
    """A pin, a fact or a lesson, as the model is told it. A new wording has a new id."""

    id: str
    text: str
    pinned: bool = False
    urgent: bool = False  # it must arrive, even at the price of a cut


class Template(Struct, dict=True):
    """A text, as the pieces that it is made of. Once rendered, it keeps the text in memory."""

    pieces: list[Piece]
    tokens: int


class Choice(Struct, frozen=True, array_like=True, gc=False):
    """What became of one message, and why."""

    message: int
    fate: Fate
    reason: str
    intensity: float = 0.0


class Note(Struct, frozen=True):
    """Text added to a message when that message was the newest."""

    message: int
    script: Template
    leads: bool = False  # it stands before the message's own text, and not after


class Clip(Struct, frozen=True):
    """A shorter text in the place of one that is too large."""

    message: int
    part: int
    script: Template


class Cut(Struct, frozen=True):
    """Of the first `length` messages: those before `floor`, one opening message, then `kept`."""

    floor: int
    length: int
    opening: list[Template | int]  # the digest, around the user messages that stay whole
    kept: list[int]
    clips: list[Clip]
    tokens: int  # all of the above, without signed thinking
    digest_tokens: int = 0
    warm_tokens: int = 0
    choices: tuple[Choice, ...] = ()
    yielded: int = 0  # standing instructions that had no room
    uncited: tuple[int, ...] = ()  # replies whose citations would point at what was left out


class View(Struct, frozen=True):
    cut: Cut | None = None
    notes: tuple[Note, ...] = ()
    memos: tuple[str, ...] = ()  # the ids that the cut and the notes cite
    thinking_from: int = 0  # signed thinking before this message is left out

    @property
    def alters(self) -> bool:
        return bool(self.cut or self.notes or self.thinking_from)

    def with_note(self, note: Note, memos: Sequence[MemoryItem]) -> "View":
        ids = (*self.memos, *(memo.id for memo in memos))
        return replace(self, notes=(*self.notes, note), memos=ids)

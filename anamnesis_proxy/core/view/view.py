"""A view: how one history is shown to the model.

It holds our own wording, and references into the history that the client resends and into memory.
It holds no text of either, so it can be stored. The ledger stores these classes as they are:
a field may be added with a default, but none may change its meaning.
"""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from msgspec import Struct


class Form(IntEnum):
    PLAIN = 0  # a name, a command or a line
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
    item: str  # a memory item's id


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


Section = Template | int
"""Our text, or a user message that stays whole."""


class Choice(Struct, frozen=True, array_like=True, gc=False):
    """What became of one message, and why."""

    message: int
    fate: Fate
    reason: str
    intensity: float = 0.0


class Note(Struct, frozen=True):
    """Text added to a message when that message was the newest."""

    message: int
    template: Template
    leads: bool = False  # it stands before the message's own text, and not after
    items: tuple[str, ...] = ()


class Clip(Struct, frozen=True):
    """A shorter text in the place of one that is too large."""

    message: int
    part: int
    template: Template
    saved: int


class Chapter(Struct, frozen=True):
    """One block of the opening. A later cut may keep it as it is, and so keep it cached."""

    sections: list[Section]
    tokens: int


class Cut(Struct, frozen=True):
    """Stands for the messages before `start`, in any request that begins with them.

    They become: those before `floor`, one opening message, and the `early` ones.
    """

    floor: int
    start: int
    chapters: list[Chapter]  # the pins and the account, around the user messages that stay whole
    workbench: Template | None  # files, names and excerpts, which each cut writes anew
    early: list[int]
    tokens: int  # all of the above, without signed thinking
    pins: tuple[str, ...] = ()
    budget: int | None = None  # that it was made for
    limit: int = 0  # by that and by the window
    is_extensible: bool = False  # the next cut may add a chapter
    beside_talk: int | None = None  # if it keeps all talk, what its account takes beyond that
    digest_tokens: int = 0  # what we wrote
    warm_tokens: int = 0  # of that, the record and the list of files
    choices: tuple[Choice, ...] = ()
    yielded: int = 0  # standing instructions that had no room
    drops_sources: bool = False  # so the earlier replies' citations would point at the wrong ones
    stand_ins: tuple[int, ...] = ()  # messages whose citable documents it leaves out

    @property
    def sections(self) -> list[Section]:
        sections = [section for chapter in self.chapters for section in chapter.sections]
        return [*sections, self.workbench] if self.workbench else sections

    @property
    def lifted(self) -> list[int]:
        return [section for section in self.sections if isinstance(section, int)]

    @property
    def templates(self) -> list[Template]:
        return [section for section in self.sections if isinstance(section, Template)]


class View(Struct, frozen=True):
    cut: Cut | None = None
    notes: tuple[Note, ...] = ()
    clips: tuple[Clip, ...] = ()
    thinking_from: int = 0  # signed thinking before this message is left out
    citations_from: int = 0  # and so are citations

    @property
    def alters(self) -> bool:
        """Whether it changes any message. Clips and dropped citations come only with a cut."""
        return bool(self.cut or self.notes or self.thinking_from)

    @property
    def items(self) -> list[str]:
        """The ids of the memory that it cites."""
        noted = [item for note in self.notes for item in note.items]
        return [*self.cut.pins, *noted] if self.cut else noted

    def up_to(self, length: int) -> "View":
        """The view of the first `length` messages, which must include all that the cut covers."""
        return View(
            self.cut,
            tuple(note for note in self.notes if note.message < length),
            tuple(clip for clip in self.clips if clip.message < length),
            min(self.thinking_from, length),
            min(self.citations_from, length),
        )

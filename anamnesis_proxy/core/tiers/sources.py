"""The texts of a history, each with what kind of thing it is and the call that it belongs to."""

from dataclasses import dataclass, field
from enum import IntEnum, auto

from ..clients.actions import Action, Stretch
from ..clients.client import Outcome
from ..view.view import Quote


class Kind(IntEnum):
    """From what yields last to what yields first."""

    REQUEST = auto()  # what the person wrote
    ANSWER = auto()  # the same, inside a tool's result: an answer, or the reason for a refusal
    NOTICE = auto()  # says that a picture or a document was left out
    INSTRUCTION = auto()  # a rules file, or a later system message
    PLAN = auto()
    SKILL = auto()
    ATTACHMENT = auto()
    REPLY = auto()  # what the model said to the person
    REMARK = auto()  # what it said between calls
    REPORT = auto()  # a subagent's, or an issue or a page that was fetched
    RECORD = auto()  # a call and its outcome
    TODO = auto()
    EDIT = auto()
    OUTPUT = auto()
    MENTION = auto()  # never quoted, but it shows what the model attends to


STANDING = (Kind.INSTRUCTION, Kind.PLAN, Kind.SKILL)
TALK = (Kind.REQUEST, Kind.ANSWER, Kind.NOTICE, Kind.ATTACHMENT, Kind.REPLY, *STANDING)
ACCOUNT = (*TALK, Kind.REMARK, Kind.REPORT, Kind.RECORD)
TRAFFIC = (Kind.EDIT, Kind.OUTPUT)
NOWHERE = Stretch(0, 0, 0)


@dataclass(slots=True, eq=False)
class Call:
    """A call that has been answered."""

    message: int
    part: int
    maker: int  # the message with `action`; an earlier one if this call only asks after that
    action: Action
    outcome: Outcome
    answered: int  # the message with its result
    key: str  # calls with the same key do the same thing
    gist: list[Quote] = field(default_factory=list)  # the lines of its output that say the most
    gist_of: Stretch = NOWHERE  # that output


@dataclass(slots=True, eq=False)
class Source:
    message: int
    stretch: Stretch
    kind: Kind
    call: Call | None = None
    file: str = ""  # the full path of the one that it shows or changes
    spans: range = range(0)

    @property
    def place(self) -> tuple[int, ...]:
        """Orders sources as they happened, with a call's result right after the call."""
        own = (self.message, self.stretch.part, self.stretch.start)
        return (self.call.message, self.call.part, 0, *own) if self.call else own

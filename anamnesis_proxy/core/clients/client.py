"""What we know of one family of clients, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Literal, NamedTuple

Outcome = Literal[
    "done", "failed", "printed errors", "refused by the user", "interrupted", "still running"
]
FAILURES = ("failed", "printed errors")  # the second is known from the output alone


class Voice(Enum):
    """Who wrote a text, which the message's role alone does not tell."""

    PERSON = auto()
    ATTACHMENT = auto()  # a document, or a command's output, that the person supplied
    FILES = auto()  # the files that the person added, as they are now
    EXAMPLE = auto()  # says that the messages before it, and the reply to it, are made up
    INSTRUCTION = auto()  # a later system message, or a rules file
    SKILL = auto()  # instructions that are not particular to this project
    REMINDER = auto()  # the client's own chatter
    NUDGE = auto()  # it tells the model to go on, and means nothing later
    MODEL = auto()
    REPORT = auto()  # a subagent's
    OUTPUT = auto()  # a tool's


class Purpose(Enum):
    """What a call is for."""

    LOOK = auto()  # it reads or searches, and can be made again
    FETCH = auto()  # the same, outside the project: an issue, or a page
    EDIT = auto()
    CHECK = auto()  # tests, a build or a linter, of which the latest run counts
    ACT = auto()  # any other call, which may have changed something
    WAIT = auto()  # it asks after a command that is still running
    ASK = auto()  # its result is the person's answer
    PLAN = auto()  # it puts a plan to the person
    TODO = auto()  # it replaces the to-do list
    TRACK = auto()  # it adds or updates one item of that list
    DELEGATE = auto()  # its result is a subagent's report
    SKILL = auto()


class Opener(NamedTuple):
    """A text, or a tagged stretch of one, that starts like `pattern` is in this voice."""

    pattern: str
    voice: Voice
    lasts: bool = False  # so are the message's later texts


class Alias(NamedTuple):
    """The usual names for a tool that reads or edits files, or runs commands, and its arguments."""

    tool: str  # "read", "edit" or "run"
    arguments: Mapping[str, str] = {}  # to "path", "old", "new", "content", "command" or "pattern"


@dataclass(frozen=True)
class Client:
    """Patterns are matched at the start of a text, and must be ones that only this client writes.

    A client whose wording anyone might type gives `prompt`, a phrase of its system prompt, and its
    patterns then apply only under that prompt.
    """

    prompt: str = ""
    openers: tuple[Opener, ...] = ()
    tags: Mapping[str, Voice] = field(default_factory=dict)  # that it puts into user messages
    aliases: Mapping[str, Alias] = field(default_factory=dict)  # by a tool's name, in lower case
    tools: Mapping[str, Purpose] = field(default_factory=dict)  # those that touch no file or shell
    verdicts: tuple[tuple[str, Outcome], ...] = ()  # how results start; a group names the process
    exit_code: str = ""  # near the end of a command's or an edit's result; a group holds the code
    written_call: str = ""  # a call in a reply's text; the groups hold the tool and its arguments
    boilerplate: str = ""  # what precedes a tool's own output
    unchanged: str = ""  # a result that points back at an earlier read

"""A message as the rest of the product sees it, whatever format it came in."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Literal

import xxhash

Json = dict[str, Any]
Path = tuple[str | int, ...]
"""The keys that lead from a raw message to a value inside it."""
Role = Literal["user", "assistant", "tool", "system"]


class MalformedError(ValueError):
    """The body is not a request that we can read. Refusing it is the gateway's job."""


class Voice(Enum):
    """Who wrote a text, which the message's role alone does not tell."""

    PERSON = auto()
    MODEL = auto()
    TOOL_NAME = auto()
    ARGUMENT = auto()
    OUTPUT = auto()
    REMINDER = auto()  # the client's own chatter
    INSTRUCTION = auto()  # a later system message, a skill, a rules file


@dataclass(slots=True)
class Call:
    """What one tool call did. A patch of several files is one of these for each file."""

    name: str
    name_part: int
    headline: tuple[int, int, int] | None = None  # part, start and end of its path or command
    headline_is_whole: bool = True
    subject: str = ""  # the headline's text
    command: str = ""  # if it ran one in a shell
    file: str = ""  # base name of the file that it is about
    changes: tuple[str, ...] = ()
    removed: frozenset[str] = frozenset()  # the lines that it replaced
    overwrites: bool = False


@dataclass(slots=True)
class Part:
    """One text of a message. An image or a document has a label as its text."""

    voice: Voice
    text: str
    path: Path = ()  # empty if it cannot be shortened in place
    media_tokens: int = 0
    call: Call | None = None  # the call that it is an argument of
    answers: str = ""  # the id of the call that it is the output of
    quotable: bool = True


@dataclass(slots=True)
class Message:
    role: Role
    parts: list[Part] = field(default_factory=list)
    calls: list[Call] = field(default_factory=list)
    opens: dict[str, Call | None] = field(default_factory=dict)  # by id; None if a built-in tool's
    closes: list[str] = field(default_factory=list)
    encoded: list[str] = field(default_factory=list)  # billed as JSON: calls and unknown blocks
    media_ids: list[str] = field(default_factory=list)
    media_bytes: int = 0
    reasoning: list[tuple[str, int]] = field(default_factory=list)  # text, and least size
    signed: bool = False  # has thinking that Claude binds to the text before it
    mark: Json | None = None  # its first cache mark
    outlet: Path = ()  # the content that text may be added to
    in_result: bool = False  # while it is read: its text is the output of the client's own tool
    seals_reply: bool = False  # the provider allows only bare results after it
    compaction: Literal["", "replaces", "follows"] = ""  # how it stands to what precedes it
    lasting: Literal["", "setting", "tool change", "tool search"] = ""  # it acts on later turns
    is_source: bool = False  # it has a document or a search result, which a reply may cite
    cites: bool = False

    @property
    def is_request(self) -> bool:
        """A picture beside a tool's result is the tool's."""
        own = (part for part in self.parts if part.voice is Voice.PERSON)
        return any(not (part.media_tokens and self.closes) for part in own)

    def billed_texts(self) -> Iterator[str]:
        yield from self.encoded
        yield from (p.text for p in self.parts if p.call is None and not p.media_tokens)

    def fingerprint(self) -> bytes:
        """Its identity. Cache marks, thinking and string-or-list form are no part of it."""
        texts = [self.role, *self.opens, *self.closes, *self.media_ids, *self.billed_texts()]
        return digest("\0".join(texts))


def digest(text: str) -> bytes:
    return xxhash.xxh3_128_digest(text.encode("utf-8", "surrogatepass"))

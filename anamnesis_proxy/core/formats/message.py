"""A message as tagged parts, whatever format it came in.

Parts are what the wire holds, and no more. Who wrote a text and what a call did are for `clients`
to say, so a history's identity and the stored views do not change when a client's reader does.
"""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import Any, Literal, NamedTuple

import xxhash
from msgspec import Struct

Json = dict[str, Any]
Path = tuple[str | int, ...]
"""The keys that lead from a raw message to a value inside it."""
Role = Literal["user", "assistant", "tool", "system"]
Trait = Literal[
    "source",  # it has a document or a search result, which a reply may cite
    "cites",
    "own item",  # it cannot be joined with other messages
    "report",  # another agent's
    "seals reply",  # the provider allows only bare results after it
    "compaction",  # the provider's own, which must stay whole
    "replaces earlier",  # the provider ignores all that precedes it
    "fleeting",  # the provider drops it at the next user message
    "setting",  # these three act on later turns
    "tool change",
    "tool search",
]


class MalformedError(ValueError):
    """The body is not a request that we can read. Refusing it is the gateway's job."""


class Text(Struct, frozen=True, gc=False):
    text: str
    path: Path
    answers: str = ""  # the id of the call that it is the output of
    is_attached: bool = False  # a document, and not the message's own words
    encoded: str = ""  # as it was sent, if `text` is decoded from it


class Media(Struct, frozen=True, gc=False):
    """A picture, a document or a recording. It can only be left out whole."""

    text: str  # what it is, such as "an image"
    path: Path  # empty if nothing may stand in its place
    tokens: int
    identity: str
    size: int  # in bytes
    answers: str = ""


class ToolCall(Struct, frozen=True, gc=False):
    """Its arguments are the parts that follow it."""

    text: str  # the name, a space, and the arguments as they were sent
    name: str
    id: str
    is_async: bool = False  # its result may come in a later turn
    given_id: str = ""  # the client's own, where `id` is only its name and place


class Argument(Struct, frozen=True, gc=False):
    """One string among a call's arguments, decoded."""

    text: str
    key: str


class Result(Struct, frozen=True, gc=False):
    """Answers a call. Its content is the parts that follow it."""

    id: str
    is_error: bool = False
    is_running: bool = False  # more results for the call may follow
    text: str = ""
    given_id: str = ""


class Opaque(Struct, frozen=True, gc=False):
    """A block that is carried as it is: a built-in tool's, or one that we do not know."""

    text: str
    opens: str = ""
    closes: str = ""
    sets: str = ""  # a setting that a later block with the same name replaces


class Reasoning(NamedTuple):
    text: str
    least_tokens: int  # the text may be a summary of what is billed
    signed: bool = False  # Claude binds it to all that precedes it


class Mark(NamedTuple):
    """Asks the provider to cache the request up to here."""

    key: str
    value: Any


class Citable(NamedTuple):
    """A document or a search result. Citations name it by its place among those of its kind."""

    kind: str


Part = Text | Media | ToolCall | Argument | Result | Opaque
Finding = Part | Reasoning | Mark | Citable | Trait
_NO_TRAITS: frozenset[Trait] = frozenset()
_NO_CALLS: Mapping[str, int] = {}


class Message(Struct, frozen=True, gc=False):
    role: Role
    parts: Sequence[Part]
    reasoning: Sequence[Reasoning]
    marks: Sequence[Mark]
    traits: Set[Trait]
    opens: Mapping[str, int]  # the id of each call that it makes, and the call's part
    closes: Sequence[str]
    citable: Sequence[Citable]
    outlet: Path  # the content that text may be added to, if any

    @classmethod
    def of(cls, role: Role, findings: Iterable[Finding], outlet: Path = ()) -> "Message":
        """What is empty is shared, since a worker holds a great many messages."""
        parts: list[Part] = []
        opens: dict[str, int] = {}
        reasoning, marks, closes, citable, traits = [], [], [], [], _NO_TRAITS
        for found in findings:
            if isinstance(found, Struct):
                if isinstance(found, ToolCall):
                    opens.setdefault(found.id, len(parts))
                elif isinstance(found, Opaque) and found.opens:
                    opens.setdefault(found.opens, len(parts))
                elif isinstance(found, Result):
                    closes.append(found.id)
                elif isinstance(found, Opaque) and found.closes:
                    closes.append(found.closes)
                parts.append(found)
            elif isinstance(found, str):
                traits |= {found}
            elif isinstance(found, Reasoning):
                reasoning.append(found)
            elif isinstance(found, Mark):
                marks.append(found)
            else:
                citable.append(found)
        return cls(
            *(role, tuple(parts), tuple(reasoning), tuple(marks), traits),
            *(opens or _NO_CALLS, tuple(closes), tuple(citable), outlet),
        )

    @property
    def signed(self) -> bool:
        return bool(self.reasoning) and any(thought.signed for thought in self.reasoning)

    @property
    def left_open(self) -> list[str]:
        """The calls whose results may come in later turns."""
        calls = [p.id for p in self.parts if isinstance(p, ToolCall) and p.is_async]
        return calls + [p.id for p in self.parts if isinstance(p, Result) and p.is_running]

    @property
    def media(self) -> list[Media]:
        return [part for part in self.parts if isinstance(part, Media)]

    def billed_parts(self) -> list[tuple[int, Part]]:
        """Each with its number. A call's arguments are billed as part of the call."""
        return [(n, p) for n, p in enumerate(self.parts) if not isinstance(p, (Argument, Result))]

    def fingerprint(self) -> bytes:
        """Its identity. Cache marks, thinking and string-or-list form are no part of it."""
        texts = [p.identity if isinstance(p, Media) else p.text for p in self.parts]
        return hashed("\0".join([self.role, *self.opens, *self.closes, *texts]))


def call_answered(part: Part) -> str:
    """The id of the call that a part is the output of, if it is any's."""
    return part.answers if isinstance(part, Text | Media) else ""


def hashed(text: str) -> bytes:
    return xxhash.xxh3_128_digest(text.encode("utf-8", "surrogatepass"))

"""Applies what we know of the clients to one conversation's messages."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..formats.message import Media, Message, Text
from . import claude_code, cline, codex, general, outcomes, swe_agent
from .actions import Action, read_action
from .client import Client, Opener, Outcome, Purpose, Voice

CLIENTS = (claude_code.CLIENT, codex.CLIENT, cline.CLIENT, swe_agent.MINI, swe_agent.FULL)
LONGEST_STUB = 400
_SPACE = re.compile(r"\s*")


class Segment(NamedTuple):
    """A stretch of one part, in one voice."""

    part: int
    start: int
    end: int
    voice: Voice


class Ending(NamedTuple):
    outcome: Outcome
    process: str = ""  # by which a later call may ask after it


class Reader:
    def __init__(self, clients: list[Client]) -> None:
        self._openers = [(_compiled(o.pattern), o) for c in clients for o in c.openers]
        self._verdicts = [(_compiled(p), outcome) for c in clients for p, outcome in c.verdicts]
        self._tags = {tag: voice for client in clients for tag, voice in client.tags.items()}
        self._tag = re.compile(f"<({'|'.join(self._tags)})>")
        self._tools = {name: use for client in clients for name, use in client.tools.items()}
        self._boilerplate = _compiled("|".join(c.boilerplate for c in clients if c.boilerplate))
        self._unchanged = _compiled("|".join(c.unchanged for c in clients if c.unchanged))

    def segments(self, message: Message) -> list[Segment]:
        """The message's own texts and attachments by their authors, without calls and results."""
        segments: list[Segment] = []
        usual = _usual_voice(message)
        for number, part in enumerate(message.parts):
            if not isinstance(part, Text | Media) or part.answers:
                continue
            voice = usual
            if usual is Voice.PERSON and (isinstance(part, Media) or part.is_attached):
                # A picture beside a tool's result is the tool's, unless the person has spoken.
                has_spoken = any(segment.voice is Voice.PERSON for segment in segments)
                is_tools = message.closes and isinstance(part, Media) and not has_spoken
                voice = Voice.OUTPUT if is_tools else Voice.ATTACHMENT
            elif isinstance(part, Text) and message.role in ("user", "tool"):
                if opener := self._opener(part.text, 0):
                    usual = opener.voice if opener.lasts else usual
                    voice = usual if self._tag.match(part.text.lstrip()) else opener.voice
                segments += self._split(number, part.text, voice)
                continue
            segments.append(Segment(number, 0, len(part.text), voice))
        return segments

    def interjection(self, output: str) -> int | None:
        """Where the person's own words start in a tool's result, if they end it or open it."""
        if self._tagged_voice(output, 0) is Voice.PERSON:
            return 0
        if not output.rstrip().endswith(">"):
            return None
        starts = (tag.start() for tag in self._tag.finditer(output))
        return next((s for s in starts if self._tagged_voice(output, s) is Voice.PERSON), None)

    def action(self, message: Message, part: int) -> Action:
        return read_action(message.parts, part, self._tools)

    def ending(self, action: Action, output: str, is_error: bool) -> Ending:
        # A file, an answer or a report may well start with the word "error".
        is_prose = bool(action.read) or action.purpose in (Purpose.ASK, Purpose.DELEGATE)
        for pattern, outcome in self._verdicts:
            if (found := pattern.match(output)) and not (is_prose and outcome == "failed"):
                return Ending(outcome, found[found.lastindex] if found.lastindex else "")
        if is_error or ((action.command or action.edits) and outcomes.exit_code(output)):
            return Ending("failed")
        is_run = action.command and action.purpose in outcomes.RUNS
        return Ending("printed errors" if is_run and outcomes.has_failed(output) else "done")

    def output_start(self, output: str) -> int:
        """Where the tool's own output starts, after the client's boilerplate."""
        return found.end() if (found := self._boilerplate.match(output)) else 0

    def points_back(self, output: str) -> bool:
        """Whether a result only says that the file is as an earlier read showed it."""
        return len(output) < LONGEST_STUB and bool(self._unchanged.match(output))

    def _opener(self, text: str, position: int) -> Opener | None:
        space = _SPACE.match(text, position)
        assert space
        return next((o for pattern, o in self._openers if pattern.match(text, space.end())), None)

    def _tagged_voice(self, text: str, position: int) -> Voice | None:
        return opener.voice if (opener := self._opener(text, position)) else None

    def _split(self, part: int, text: str, voice: Voice) -> Iterator[Segment]:
        """Clients speak in the user's name too, inside tags of their own."""
        position = 0
        while tag := self._tag.search(text, position):
            if (closing := text.find(f"</{tag[1]}>", tag.end())) < 0:
                break
            if text[position : tag.start()].strip():
                yield Segment(part, position, tag.start(), voice)
            position = closing + len(tag[0]) + 1
            inner = self._tagged_voice(text, tag.start()) or self._tags[tag[1]]
            yield Segment(part, tag.start(), position, inner)
        if text[position:].strip():
            yield Segment(part, position, len(text), voice)


def reader_for(system_prompt: str) -> Reader:
    return _reader(tuple(client.prompt in system_prompt for client in CLIENTS))


@cache
def _reader(applies: tuple[bool, ...]) -> Reader:
    chosen = [client for client, does in zip(CLIENTS, applies, strict=True) if does]
    return Reader([*chosen, general.CLIENT])


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.DOTALL)


def _usual_voice(message: Message) -> Voice:
    if message.role == "system":
        return Voice.REMINDER if "fleeting" in message.traits else Voice.INSTRUCTION
    return Voice.MODEL if message.role == "assistant" else Voice.PERSON

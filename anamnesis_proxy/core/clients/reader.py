"""Applies what we know of the clients to one conversation's messages."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ..formats.message import Media, Message, Result, Text
from . import (
    aider,
    claude_code,
    cline,
    codex,
    copilot,
    gemini_cli,
    general,
    openai_agents,
    opencode,
    outcomes,
    pi,
    swe_agent,
)
from .actions import Action, Given, Stretch, native_call, understood
from .client import Client, Opener, Outcome, Purpose, Voice

CLIENTS = (
    aider.CLIENT,
    claude_code.CLIENT,
    cline.CLIENT,
    codex.CLIENT,
    copilot.CLIENT,
    gemini_cli.CLIENT,
    openai_agents.CLIENT,
    opencode.CLIENT,
    pi.CLIENT,
    swe_agent.MINI,
    swe_agent.FULL,
)
LONGEST_STUB = 400
TRAILER_CHARS = 300
_ELEMENT = re.compile(r"<(\w+)>\n?(.*?)\n?</\1>", re.DOTALL)
_HOLDERS = ("args", "file")  # elements that hold other elements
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
        self._any_opener = _compiled("|".join(o.pattern for _, o in self._openers))
        self._verdicts = [(_compiled(p), outcome) for c in clients for p, outcome in c.verdicts]
        self._tags = {tag: voice for client in clients for tag, voice in client.tags.items()}
        self._tag = re.compile(f"<({'|'.join(self._tags)})>")
        self._tools = {name: use for client in clients for name, use in client.tools.items()}
        self.aliases = {name: alias for c in clients for name, alias in c.aliases.items()}
        self._exit_codes = [re.compile(c.exit_code) for c in clients if c.exit_code]
        self._written_calls = [_compiled(c.written_call) for c in clients if c.written_call]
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
        return self._understood(native_call(message.parts, part))

    def written_call(self, message: Message) -> Action | None:
        """The call in a reply's text. Ask only if a tool's output follows the reply."""
        for number, part in reversed(list(enumerate(message.parts))):
            matches = (pattern.search(part.text) for pattern in self._written_calls)
            if found := min(filter(None, matches), key=re.Match.start, default=None):
                assert found.lastindex
                name, encoded = (Stretch(number, *found.span(found.lastindex - n)) for n in (1, 0))
                tool, text = part.text[name.start : name.end], found[found.lastindex]
                given = (
                    [Given("command", text, encoded)]
                    if "bash" in tool
                    else _elements(text, encoded)
                )
                return self._understood(Action(tool, name, encoded, list(given)))
        return None

    def ending(self, action: Action, output: str, result: Result) -> Ending:
        if result.is_running:
            return Ending("still running")
        for pattern, outcome in self._verdicts:
            if found := pattern.match(output):
                return Ending(outcome, found[found.lastindex] if found.lastindex else "")
        # A file, an answer or a report may well start with the word "error".
        is_prose = bool(action.reads) or action.purpose in (Purpose.ASK, Purpose.DELEGATE)
        if result.is_error or (not is_prose and general.ERROR.match(output)):
            return Ending("failed")
        if (action.command or action.edits) and self._exit_code(output):
            return Ending("failed")
        is_run = action.command and action.purpose in outcomes.RUNS
        return Ending("printed errors" if is_run and outcomes.has_failed(output) else "done")

    def output_start(self, output: str) -> int:
        """Where the tool's own output starts, after the client's boilerplate."""
        return found.end() if (found := self._boilerplate.match(output)) else 0

    def points_back(self, output: str) -> bool:
        """Whether a result only says that the file is as an earlier read showed it."""
        return len(output) < LONGEST_STUB and bool(self._unchanged.match(output))

    def _exit_code(self, output: str) -> int | None:
        trailers = (pattern.search(output[-TRAILER_CHARS:]) for pattern in self._exit_codes)
        return next((int(found[1]) for found in trailers if found), outcomes.exit_code(output))

    def _opener(self, text: str, position: int) -> Opener | None:
        space = _SPACE.match(text, position)
        assert space
        if not self._any_opener.match(text, space.end()):
            return None
        return next(o for pattern, o in self._openers if pattern.match(text, space.end()))

    def _tagged_voice(self, text: str, position: int) -> Voice | None:
        return opener.voice if (opener := self._opener(text, position)) else None

    def _understood(self, action: Action) -> Action:
        if purpose := self._tools.get(action.tool.lower()):
            return action._replace(purpose=purpose)
        return understood(action, self.aliases)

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


def _elements(text: str, place: Stretch) -> Iterator[Given]:
    for found in _ELEMENT.finditer(text):
        inner = place.inner(*found.span(2))
        yield from (
            _elements(found[2], inner)
            if found[1] in _HOLDERS
            else [Given(found[1], found[2], inner)]
        )


def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.DOTALL)


def _usual_voice(message: Message) -> Voice:
    if message.role == "system":
        return Voice.REMINDER if "fleeting" in message.traits else Voice.INSTRUCTION
    if "report" in message.traits:
        return Voice.REPORT
    return Voice.MODEL if message.role == "assistant" else Voice.PERSON

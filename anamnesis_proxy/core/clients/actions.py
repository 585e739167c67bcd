"""Reads a tool call: what it is for, which files it is about, and what it changed."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from ..formats.message import Argument, Part, ToolCall
from . import general, shell
from .client import Alias, Purpose

TELLING_LINE = 12  # shorter lines, such as a lone brace, recur everywhere
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ b/)(.+)", re.MULTILINE)
_REPLACEMENT = re.compile(
    r"^[-<]{3,} SEARCH\n(?::start_line:\d+\n(?::end_line:\d+\n)?-{7}\n)?"
    r"(.*?)\n={3,}\n(.*?)\n?[+>]{3,} REPLACE",
    re.MULTILINE | re.DOTALL,
)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_WEIGHTIEST_FIRST = (Purpose.ACT, Purpose.CHECK, Purpose.EDIT, Purpose.FETCH, Purpose.LOOK)


class Stretch(NamedTuple):
    """Some of the text of one of a message's parts."""

    part: int
    start: int
    end: int

    def inner(self, start: int, end: int) -> "Stretch":
        return Stretch(self.part, self.start + start, self.start + end)


class Given(NamedTuple):
    """One of a call's arguments."""

    key: str
    text: str
    place: Stretch


class Edit(NamedTuple):
    """A change to one file."""

    path: Stretch
    written: Stretch | None = None  # the new text, or the patch
    replaced: Stretch | None = None
    removed: frozenset[str] = frozenset()  # the lines that it took away
    overwrites: bool = False
    deletes: bool = False
    is_patch: bool = False


class Action(NamedTuple):
    tool: str
    name: Stretch
    encoded: Stretch  # its arguments, as they were sent
    arguments: Sequence[Given]
    purpose: Purpose = Purpose.ACT
    subjects: tuple[Stretch, ...] = ()  # its commands or its paths
    command: str = ""  # if it ran any in a shell
    folder: str = ""  # where its paths start from, if it says
    reads: tuple[Stretch, ...] = ()  # the paths of the files that its output shows
    edits: tuple[Edit, ...] = ()

    @property
    def part(self) -> int:
        return self.name.part

    @property
    def whole(self) -> Stretch:
        return Stretch(self.part, self.name.start, self.encoded.end)


def native_call(parts: Sequence[Part], number: int) -> Action:
    """The call at part `number`, not yet understood."""
    call = parts[number]
    assert isinstance(call, ToolCall)
    following = takewhile(lambda n: isinstance(parts[n], Argument), range(number + 1, len(parts)))
    given = [
        Given(part.key, part.text, Stretch(n, 0, len(part.text)))
        for n in following
        if isinstance(part := parts[n], Argument)
    ]
    name, encoded = (0, len(call.name)), (len(call.name) + 1, len(call.text))
    return Action(call.name, Stretch(number, *name), Stretch(number, *encoded), given)


def understood(action: Action, aliases: Mapping[str, Alias]) -> Action:
    """With what the call does, as the usual names of tools and arguments tell."""
    tool, keys = aliases.get(action.tool.lower()) or Alias(action.tool)
    given = action.arguments
    if keys:
        given = [argument._replace(key=keys.get(argument.key, argument.key)) for argument in given]
        action = action._replace(arguments=given)
    patches = (argument for argument in given if not _is_content(argument.key))
    edits = tuple(edit for patch in patches for edit in _patch_edits(patch))
    paths, commands = _keyed(given, general.PATH_KEY), _keyed(given, general.SHELL_KEY)
    commands = [command for command in commands if not _PATCHED_FILE.search(command.text)]
    if commands and not paths:
        return _shell_action(action, commands, edits)
    if edits:
        return action._replace(purpose=Purpose.EDIT, edits=edits)
    places = tuple(path.place for path in paths)
    if paths and (edits := _argument_edits(given, places[0])):
        return action._replace(purpose=Purpose.EDIT, subjects=places[:1], edits=edits)
    words = set(map(str.lower, _NAME_WORD.findall(tool.rpartition("__")[2])))
    words.update(command.text for command in commands)  # such as "view", by a path
    if words & general.CHANGING_WORDS or not words & general.READING_WORDS:
        return action
    if is_search := bool(_keyed(given, general.PATTERN_KEY)) or "list" in words:
        files = (path.place for path in paths[:1] if "." in path.text.rpartition("/")[2])
        places = tuple(files)
    purpose = Purpose.LOOK if paths or _keyed(given, general.PATTERN_KEY) else Purpose.FETCH
    return action._replace(purpose=purpose, subjects=() if is_search else places, reads=places)


def may_replace_text(parts: Sequence[Part], aliases: Mapping[str, Alias]) -> bool:
    """Far quicker than reading the calls, and false for most messages."""
    if aliases and any(isinstance(p, ToolCall) and p.name.lower() in aliases for p in parts):
        return True
    arguments = (part for part in parts if isinstance(part, Argument))
    return any(general.OLD_TEXT_KEY.fullmatch(a.key) or "\n-" in a.text for a in arguments)


def bare_lines(text: str) -> list[str]:
    """Without indentation or a patch's signs, so that a line is known wherever it appears."""
    return [line.strip(" \t\r+-") for line in text.split("\n")]


def telling_lines(text: str) -> list[str]:
    return [line for line in bare_lines(text) if len(line) >= TELLING_LINE]


def _keyed(given: Sequence[Given], key: re.Pattern[str]) -> list[Given]:
    return [argument for argument in given if key.fullmatch(argument.key)]


def _is_content(key: str) -> bool:
    return bool(general.NEW_TEXT_KEY.fullmatch(key) or general.OLD_TEXT_KEY.fullmatch(key))


def _shell_action(action: Action, commands: list[Given], patches: tuple[Edit, ...]) -> Action:
    """One call may run several commands, and apply patches between them."""

    def located(command: Given, path: str) -> Stretch:
        start = command.text.find(path)
        return command.place.inner(start, start + len(path))

    steps = [(command, shell.read_command(command.text)) for command in commands]
    purposes = {step.purpose for _, step in steps} | ({Purpose.ACT} if patches else set())
    folders = [steps[0][1].folder, *(f.text for f in _keyed(action.arguments, general.FOLDER_KEY))]
    edits = (
        Edit(located(command, path), deletes=path in step.removed)
        for command, step in steps
        for path in step.written
        if path in command.text
    )
    return action._replace(
        purpose=next(purpose for purpose in _WEIGHTIEST_FIRST if purpose in purposes),
        subjects=(*(edit.path for edit in patches), *(command.place for command in commands)),
        command="\n".join(command.text for command in commands),
        folder=next(filter(None, folders), ""),
        reads=tuple(located(command, step.read) for command, step in steps if step.read),
        edits=(*patches, *edits),
    )


def _argument_edits(given: Sequence[Given], path: Stretch) -> tuple[Edit, ...]:
    old, new = _keyed(given, general.OLD_TEXT_KEY), _keyed(given, general.NEW_TEXT_KEY)
    if len(old) == len(new):
        return tuple(
            Edit(path, after.place, before.place, _removed(before.text, after.text))
            for before, after in zip(old, new, strict=True)
        )
    overwrites = bool(_keyed(given, general.WHOLE_FILE_KEY))
    replacements = tuple(
        Edit(
            path,
            diff.place.inner(*found.span(2)),
            diff.place.inner(*found.span(1)),
            _removed(found[1], found[2]),
        )
        for diff in ([] if overwrites else new)
        for found in _REPLACEMENT.finditer(diff.text)
    )
    return replacements or tuple(Edit(path, each.place, overwrites=overwrites) for each in new)


def _patch_edits(given: Given) -> list[Edit]:
    edits, patch = [], given.text
    for header, following in pairwise([*_PATCHED_FILE.finditer(patch), None]):
        assert header
        end = following.start() if following else len(patch)
        start = min(header.end() + 1, end)
        lines = patch[start:end].splitlines()
        old = "\n".join(line[1:] for line in lines if line.startswith("-"))
        new = "\n".join(line[1:] for line in lines if not line.startswith("-"))
        edits.append(
            Edit(
                given.place.inner(*header.span(1)),
                given.place.inner(start, end),
                removed=_removed(old, new),
                overwrites=header[0].startswith(("*** Add", "*** Delete")),
                deletes=header[0].startswith("*** Delete"),
                is_patch=True,
            )
        )
    return edits


def _removed(old: str, new: str) -> frozenset[str]:
    return frozenset(telling_lines(old)).difference(bare_lines(new))

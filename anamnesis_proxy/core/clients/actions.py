"""Reads a tool call: what it is for, which file it is about, and what it changed."""

import re
from collections.abc import Mapping
from itertools import pairwise, takewhile
from typing import NamedTuple

from ..formats.message import Argument, Part, ToolCall
from . import general, shell
from .client import Purpose

TELLING_LINE = 12  # shorter lines, such as a lone brace, recur everywhere
_PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ b/)(.+)", re.MULTILINE)
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")


class Stretch(NamedTuple):
    """Some of the text of one of a message's parts."""

    part: int
    start: int
    end: int


class Edit(NamedTuple):
    """A change to one file."""

    path: Stretch
    written: Stretch | None = None  # the new text, or the patch
    replaced: Stretch | None = None
    removed: frozenset[str] = frozenset()  # the lines that it took away
    overwrites: bool = False
    deletes: bool = False


class Action(NamedTuple):
    tool: str
    part: int  # of the call
    purpose: Purpose
    arguments: range  # their parts
    subject: Stretch | None = None  # its command or its path
    command: str = ""  # if it ran one in a shell
    folder: str = ""  # where its paths start from, if it says
    read: Stretch | None = None  # the path of the file that its output shows
    edits: tuple[Edit, ...] = ()


def read_action(parts: list[Part], number: int, tools: Mapping[str, Purpose]) -> Action:
    """The call at part `number`. `tools` gives the purposes of those that we know by name."""
    call = parts[number]
    assert isinstance(call, ToolCall)
    following = range(number + 1, len(parts))
    count = len(list(takewhile(lambda n: isinstance(parts[n], Argument), following)))
    action = Action(call.name, number, Purpose.ACT, following[:count])
    if purpose := tools.get(call.name.lower()):
        return action._replace(purpose=purpose)
    given = {n: part for n in action.arguments if isinstance(part := parts[n], Argument)}
    for place, argument in given.items():
        if not _is_content(argument.key) and _PATCHED_FILE.search(argument.text):
            return action._replace(purpose=Purpose.EDIT, edits=_patch_edits(place, argument.text))
    folders, paths = _keyed(given, general.FOLDER_KEY), _keyed(given, general.PATH_KEY)
    if (commands := _keyed(given, general.SHELL_KEY)) and not paths:
        folder = given[folders[0].part].text if folders else ""
        return _shell_action(action, commands[0], given[commands[0].part].text, folder)
    if paths and (edits := _argument_edits(given, paths[0])):
        return action._replace(purpose=Purpose.EDIT, subject=paths[0], edits=edits)
    words = set(map(str.lower, _NAME_WORD.findall(call.name.rpartition("__")[2])))
    words.update(given[command.part].text for command in commands)  # such as "view", by a path
    if words & general.CHANGING_WORDS or not words & general.READING_WORDS:
        return action
    is_search = bool(_keyed(given, general.PATTERN_KEY))
    if not paths:
        return action._replace(purpose=Purpose.LOOK if is_search else Purpose.FETCH)
    is_file = not is_search or "." in given[paths[0].part].text.rpartition("/")[2]
    subject = None if is_search else paths[0]
    return action._replace(
        purpose=Purpose.LOOK, subject=subject, read=paths[0] if is_file else None
    )


def may_replace_text(parts: list[Part]) -> bool:
    """Far quicker than reading the calls, and false for most messages."""
    arguments = (part for part in parts if isinstance(part, Argument))
    return any(general.OLD_TEXT_KEY.fullmatch(a.key) or "\n-" in a.text for a in arguments)


def bare_lines(text: str) -> list[str]:
    """Without indentation or a patch's signs, so that a line is known wherever it appears."""
    return [line.strip(" \t\r+-") for line in text.split("\n")]


def telling_lines(text: str) -> list[str]:
    return [line for line in bare_lines(text) if len(line) >= TELLING_LINE]


def _keyed(given: Mapping[int, Argument], key: re.Pattern[str]) -> list[Stretch]:
    return [Stretch(n, 0, len(a.text)) for n, a in given.items() if key.fullmatch(a.key)]


def _is_content(key: str) -> bool:
    return bool(general.NEW_TEXT_KEY.fullmatch(key) or general.OLD_TEXT_KEY.fullmatch(key))


def _shell_action(action: Action, place: Stretch, command: str, folder: str) -> Action:
    def located(path: str) -> Stretch:
        start = command.find(path)
        return Stretch(place.part, start, start + len(path))

    found = shell.read_command(command)
    return action._replace(
        purpose=found.purpose,
        subject=place,
        command=command,
        folder=found.folder or folder,
        read=located(found.read) if found.read else None,
        edits=tuple(
            Edit(located(path), deletes=path in found.removed)
            for path in found.written
            if path in command
        ),
    )


def _argument_edits(given: Mapping[int, Argument], path: Stretch) -> tuple[Edit, ...]:
    old, new = _keyed(given, general.OLD_TEXT_KEY), _keyed(given, general.NEW_TEXT_KEY)
    if len(old) != len(new):
        overwrites = bool(_keyed(given, general.WHOLE_FILE_KEY))
        return tuple(Edit(path, written, overwrites=overwrites) for written in new)
    return tuple(
        Edit(path, after, before, _removed(given[before.part].text, given[after.part].text))
        for before, after in zip(old, new, strict=True)
    )


def _patch_edits(part: int, patch: str) -> tuple[Edit, ...]:
    edits = []
    for header, following in pairwise([*_PATCHED_FILE.finditer(patch), None]):
        assert header
        end = following.start() if following else len(patch)
        hunks = Stretch(part, min(header.end() + 1, end), end)
        lines = patch[hunks.start : hunks.end].splitlines()
        old = "\n".join(line[1:] for line in lines if line.startswith("-"))
        new = "\n".join(line[1:] for line in lines if not line.startswith("-"))
        is_whole = header[0].startswith(("*** Add", "*** Delete"))
        edits.append(
            Edit(
                Stretch(part, *header.span(1)),
                hunks,
                None,
                _removed(old, new),
                is_whole,
                "* Delete" in header[0],
            )
        )
    return tuple(edits)


def _removed(old: str, new: str) -> frozenset[str]:
    return frozenset(telling_lines(old)).difference(bare_lines(new))

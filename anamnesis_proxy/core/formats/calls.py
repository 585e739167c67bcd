"""Reads a tool call: which file it is about, and what it changed."""

import json
from collections.abc import Iterator
from itertools import pairwise

from . import habits
from .message import Call, Message, Part, Voice

HEADLINE_CHARS = 160
TELLING_LINE = 12  # shorter lines, such as a lone brace, recur everywhere
QUOTABLE_CHARS = 80  # a shorter argument is an option, not content


def read_call(message: Message, call_id: str, name: str, arguments: object) -> None:
    encoded = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    message.encoded.append(f"{name} {encoded}")
    call = Call(name, name_part=len(message.parts))
    message.opens.setdefault(call_id, call)
    message.calls.append(call)
    message.parts.append(Part(Voice.TOOL_NAME, name, call=call, quotable=False))

    named = [(key, text) for key, text in _strings(_decoded(arguments)) if text.strip()]
    patch = next((text for key, text in named if _is_patch(key, text)), None)
    if patch is not None:
        _read_patch(message, call, patch)
    elif named:
        _read_arguments(message, call, named)


def _decoded(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments  # free-form input, or a model's broken JSON


def _strings(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _strings(inner, inner_key)
    elif isinstance(value, list) and value and all(isinstance(word, str) for word in value):
        yield key, " ".join(value)  # a command given as its words
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)


def _is_patch(key: str, text: str) -> bool:
    is_content = habits.NEW_TEXT_ARGUMENT.fullmatch(key) or habits.OLD_TEXT_ARGUMENT.fullmatch(key)
    return not is_content and bool(habits.PATCHED_FILE.search(text))


def _read_patch(message: Message, call: Call, patch: str) -> None:
    headers = list(habits.PATCHED_FILE.finditer(patch))
    for header, following in pairwise([*headers, None]):
        assert header is not None
        hunks = patch[header.end() + 1 : following.start() if following else None]
        lines = hunks.splitlines()
        file = _base_name(header[1])
        section = Call(
            call.name,
            call.name_part,
            headline=(len(message.parts), 0, min(len(header[1]), HEADLINE_CHARS)),
            subject=header[1],
            file=file,
            changes=(file,),
            removed=_removed(
                [line[1:] for line in lines if line.startswith("-")],
                [line[1:] for line in lines if not line.startswith("-")],
            ),
        )
        message.calls.append(section)
        message.parts.append(Part(Voice.ARGUMENT, header[1], call=section, quotable=False))
        message.parts.append(Part(Voice.ARGUMENT, hunks, call=section))


def _read_arguments(message: Message, call: Call, named: list[tuple[str, str]]) -> None:
    paths = [n for n, (key, _) in enumerate(named) if habits.PATH_ARGUMENT.fullmatch(key)]
    commands = [n for n, (key, _) in enumerate(named) if habits.COMMAND_ARGUMENT.fullmatch(key)]
    old = [text for key, text in named if habits.OLD_TEXT_ARGUMENT.fullmatch(key)]
    new = [text for key, text in named if habits.NEW_TEXT_ARGUMENT.fullmatch(key)]
    command = named[commands[0]][1] if commands else ""

    # Beside a path, a one-word command such as "view" says less than the path does.
    subject = (commands if " " in command else paths or commands or [0])[0]
    first_line = named[subject][1][:HEADLINE_CHARS].partition("\n")[0]
    call.headline = (len(message.parts) + subject, 0, len(first_line))
    call.subject, call.headline_is_whole = first_line, first_line == named[subject][1].rstrip()

    files = [_base_name(named[n][1]) for n in paths] or habits.FILE_NAME.findall(command[:1000])
    if commands and not paths and habits.SHELL_ARGUMENT.fullmatch(named[commands[0]][0]):
        call.command = command
    call.file = files[0] if files else ""
    if old or (new and paths) or habits.SHELL_WRITE.search(command):
        call.changes = tuple(files)
        call.overwrites = any(habits.WHOLE_FILE_ARGUMENT.fullmatch(key) for key, _ in named)
        call.removed = _removed(old, new)

    for n, (key, text) in enumerate(named):
        said_in_headline = n == subject and text == first_line
        is_content = habits.NEW_TEXT_ARGUMENT.fullmatch(key) or len(text) >= QUOTABLE_CHARS
        quotable = is_content and not said_in_headline and text not in old
        message.parts.append(Part(Voice.ARGUMENT, text, call=call, quotable=bool(quotable)))


def bare_lines(text: str) -> list[str]:
    """Without indentation or a patch's signs, so that a line is known wherever it appears."""
    return [line.strip(" \t\r+-") for line in text.split("\n")]


def telling_lines(text: str) -> list[str]:
    return [line for line in bare_lines(text) if len(line) >= TELLING_LINE]


def _removed(old: list[str], new: list[str]) -> frozenset[str]:
    return frozenset(telling_lines("\n".join(old))).difference(bare_lines("\n".join(new)))


def _base_name(path: str) -> str:
    return path.strip().replace("\\", "/").rpartition("/")[2]

"""Sorts a message's texts into kinds."""

import posixpath
from collections.abc import Iterator

from ..clients import general
from ..clients.actions import Stretch
from ..clients.client import Purpose, Voice
from ..clients.reader import Segment
from ..formats.message import Argument, Media
from ..history.history import History
from .record import Record, results
from .sources import Call, Kind, Source

_BY_VOICE = {
    Voice.PERSON: Kind.REQUEST,
    Voice.ATTACHMENT: Kind.ATTACHMENT,
    Voice.INSTRUCTION: Kind.INSTRUCTION,
    Voice.SKILL: Kind.SKILL,
    Voice.REPORT: Kind.REPORT,
    Voice.OUTPUT: Kind.OUTPUT,
}
_BY_PURPOSE = {
    Purpose.SKILL: Kind.SKILL,
    Purpose.DELEGATE: Kind.REPORT,
    Purpose.FETCH: Kind.REPORT,
    Purpose.PLAN: Kind.MENTION,
    Purpose.TODO: Kind.MENTION,
}
PROSE_FILES = (".md", ".txt", ".rst")
PLAN_CHARS = 80  # a shorter argument is an option


def sources_of(history: History, record: Record, index: int) -> Iterator[Source]:
    """A call's texts come with its result, since what they are worth depends on how it ended."""
    for result, outputs in results(history, index):
        if call := record.add(index, result, outputs):
            name = Stretch(call.part, 0, len(history.actions(call.message)[call.part].tool))
            yield Source(call.message, name, Kind.RECORD, call)
            if call.maker == call.message:
                yield from _arguments(history, record, call, outputs)
            for output in outputs:
                yield from _output(history, record, call, output)
        else:
            yield from (Source(index, output, Kind.OUTPUT) for output in outputs)
    for segment in history.segments[index]:
        if kind := _kind(history, index, segment):
            yield Source(index, Stretch(*segment[:3]), kind)


def _kind(history: History, index: int, segment: Segment) -> Kind | None:
    if isinstance(history.messages[index].parts[segment.part], Media):
        return None if segment.voice is Voice.OUTPUT else Kind.NOTICE
    if segment.voice is Voice.MODEL:
        return (
            Kind.REPLY
            if _ends_work(history, index) or _answers_question(history, index)
            else Kind.REMARK
        )
    if segment.voice is Voice.REMINDER:  # beside a request, it may be a file that the person named
        return Kind.ATTACHMENT if history.messages[index].role == "user" else None
    return _BY_VOICE[segment.voice]


def _answers_question(history: History, index: int) -> bool:
    """Whether this is the first that the model says after the person asked something."""
    while index and not history.starts_reply(index):
        index -= 1
    said = (s for s in history.segments[index - 1] if s.voice is Voice.PERSON)
    return any(history.text(index - 1, s).rstrip().endswith(("?", "？")) for s in said)


def _ends_work(history: History, index: int) -> bool:
    """Whether this assistant message's turn is followed by anything but a tool's output."""
    while index < len(history) and history.messages[index].role == "assistant":
        if history.actions(index):
            return False
        index += 1
    return all(
        s.voice is not Voice.OUTPUT for after in history.segments[index : index + 1] for s in after
    )


def _arguments(
    history: History, record: Record, call: Call, outputs: list[Stretch]
) -> Iterator[Source]:
    action, parts = call.action, history.messages[call.message].parts
    is_done = call.outcome == "done"
    files = [record.file(call, edit.path) for edit in action.edits]
    if action.purpose is Purpose.TODO and is_done:  # as it was sent, so each item keeps its status
        encoded = Stretch(action.part, len(action.tool) + 1, len(parts[action.part].text))
        yield Source(call.message, encoded, Kind.TODO, call)
        return
    written = set()
    for edit, file in zip(action.edits, files, strict=True):
        if edit.written and is_done:
            written.add(edit.written.part)
            yield Source(call.message, edit.written, Kind.EDIT, call, file)
    for number in action.arguments:
        argument = parts[number]
        assert isinstance(argument, Argument)
        text, kind = argument.text, Kind.MENTION
        if action.purpose is Purpose.PLAN and is_done and len(text) >= PLAN_CHARS:
            kind = Kind.PLAN
        elif action.purpose is Purpose.ASK and argument.key == "question":
            is_repeated = any(text in history.text(call.answered, output) for output in outputs)
            kind = Kind.MENTION if is_repeated else Kind.ANSWER
        elif action.purpose is Purpose.ACT and is_done and "\n" in text.strip():
            kind = Kind.EDIT  # a script, or the body of something that was posted
        if number not in written and text.strip():
            file = files[0] if files else ""
            yield Source(call.message, Stretch(number, 0, len(text)), kind, call, file)


def _output(history: History, record: Record, call: Call, output: Stretch) -> Iterator[Source]:
    action, index = call.action, call.answered
    text = history.messages[index].parts[output.part].text
    if (start := history.reader.interjection(text)) is not None:
        yield Source(index, Stretch(output.part, start, output.end), Kind.ANSWER, call)
        output = output._replace(end=start)
    path = action.read or (action.edits[0].path if len(action.edits) == 1 else None)
    file = record.file(call, path) if path else ""
    kind = Kind.OUTPUT
    if call.outcome == "refused by the user" or action.purpose is Purpose.ASK:
        kind = Kind.ANSWER
    elif call.outcome == "done" and not history.reader.points_back(text):
        kind = _BY_PURPOSE.get(action.purpose, kind)
        if action.read and action.subject:
            kind = _kind_of_file(history, posixpath.basename(file), index)
    yield Source(index, output, kind, call, file)


def _kind_of_file(history: History, name: str, index: int) -> Kind:
    if name in general.RULES_FILES:
        return Kind.INSTRUCTION
    if name == general.SKILL_FILE:
        return Kind.SKILL
    is_asked_for = name.endswith(PROSE_FILES) and history.was_named(name, index)
    return Kind.REPORT if is_asked_for else Kind.OUTPUT

"""Sorts a message's texts into kinds."""

import posixpath
from collections.abc import Iterator

from ..clients import general
from ..clients.actions import Stretch
from ..clients.client import Purpose, Voice
from ..clients.reader import Segment
from ..formats.message import Media
from ..history.history import WRITTEN, History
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
    if index < history.examples:
        return
    is_output_read = False
    for result, outputs in results(history, index):
        is_output_read = result.id == WRITTEN
        if call := record.add(index, result, outputs):
            own = history.caller(index, result.id)
            assert own
            yield Source(call.message, own[1].name, Kind.RECORD, call)
            if call.maker == call.message:
                yield from _arguments(history, record, call, outputs)
            for output in outputs:
                yield from _output(history, record, call, output)
        else:
            yield from (Source(index, output, Kind.OUTPUT) for output in outputs)
    yield from own_sources(history, index, with_output=not is_output_read)


def own_sources(history: History, index: int, with_output: bool = False) -> Iterator[Source]:
    """A message's texts that belong to no call."""
    if index < history.examples or not history.segments[index]:
        return
    written = history.written_call(index)
    for segment in history.segments[index]:
        part, start, end, voice = segment
        if written and written.part == part:  # the call itself comes with its result
            end = history.messages[index].parts[part].text.rfind("\n", 0, written.name.start) + 1
        if (with_output or voice is not Voice.OUTPUT) and (kind := _kind(history, index, segment)):
            yield Source(index, Stretch(part, start, end), kind)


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
        is_beside_output = any(s.voice is Voice.OUTPUT for s in history.segments[index])
        is_users = history.messages[index].role == "user" and not is_beside_output
        return Kind.ATTACHMENT if is_users else None
    return _BY_VOICE.get(segment.voice)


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
        s.voice not in (Voice.OUTPUT, Voice.NUDGE)
        for after in history.segments[index : index + 1]
        for s in after
    )


def _arguments(
    history: History, record: Record, call: Call, outputs: list[Stretch]
) -> Iterator[Source]:
    action = call.action
    is_done = call.outcome == "done"
    files = [record.file(call, edit.path) for edit in action.edits]
    if action.purpose is Purpose.TODO and is_done:  # as it was sent, so each item keeps its status
        yield Source(call.message, action.encoded, Kind.TODO, call)
        return
    written = []
    for edit, file in zip(action.edits, files, strict=True):
        if edit.written and is_done:
            written.append(edit.written)
            yield Source(call.message, edit.written, Kind.EDIT, call, file)
    for key, text, place in action.arguments:
        kind = Kind.MENTION
        if action.purpose is Purpose.PLAN and is_done and len(text) >= PLAN_CHARS:
            kind = Kind.PLAN
        elif action.purpose is Purpose.ASK and key == "question":
            is_repeated = any(text in history.text(call.answered, output) for output in outputs)
            kind = Kind.MENTION if is_repeated else Kind.ANSWER
        elif action.purpose is Purpose.ACT and is_done and "\n" in text.strip():
            kind = Kind.EDIT  # a script, or the body of something that was posted
        is_written = any(
            w.part == place.part and place.start <= w.start <= place.end for w in written
        )
        if not is_written and text.strip():
            file = files[0] if files else ""
            yield Source(call.message, place, kind, call, file)


def _output(history: History, record: Record, call: Call, output: Stretch) -> Iterator[Source]:
    action, index = call.action, call.answered
    text = history.messages[index].parts[output.part].text
    if (start := history.reader.interjection(text)) is not None:
        yield Source(index, Stretch(output.part, start, output.end), Kind.ANSWER, call)
        output = output._replace(end=start)
    kind = Kind.OUTPUT
    is_fresh = call.outcome == "done" and not history.reader.points_back(text)
    if call.outcome == "refused by the user" or action.purpose is Purpose.ASK:
        kind = Kind.ANSWER
    elif is_fresh:
        kind = _BY_PURPOSE.get(action.purpose, kind)
    for stretch, path in _by_file(history, call, output):
        file = record.file(call, path) if path else ""
        is_read = is_fresh and path and action.reads and action.subjects
        own_kind = _kind_of_file(history, posixpath.basename(file), index) if is_read else kind
        yield Source(index, stretch, own_kind, call, file)


def _by_file(history: History, call: Call, output: Stretch) -> list[tuple[Stretch, Stretch | None]]:
    """The output, parted where it names each of the files that it shows."""
    paths = call.action.reads or [edit.path for edit in call.action.edits]
    names = {history.text(call.maker, path): path for path in paths}
    if len(names) == 1:
        return [(output, paths[0])]
    text = history.text(call.answered, output)
    starts = sorted(
        (text.rfind("\n", 0, at) + 1, path)
        for name, path in names.items()
        if (at := text.find(name)) >= 0
    )
    if not call.action.reads or len({start for start, _ in starts}) < len(names):
        return [(output, None)]
    ends = [*(start for start, _ in starts[1:]), len(text)]
    return [
        (output.inner(start, end), path) for (start, path), end in zip(starts, ends, strict=True)
    ]


def _kind_of_file(history: History, name: str, index: int) -> Kind:
    if name in general.RULES_FILES:
        return Kind.INSTRUCTION
    if name == general.SKILL_FILE:
        return Kind.SKILL
    is_asked_for = name.endswith(PROSE_FILES) and history.was_named(name, index)
    return Kind.REPORT if is_asked_for else Kind.OUTPUT

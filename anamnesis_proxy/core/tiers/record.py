"""The record of what was done: each call with its outcome, and each file with its changes."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ..clients import outcomes, shell
from ..clients.actions import Action, Edit, Stretch
from ..clients.client import FAILURES, Outcome, Purpose, Voice
from ..formats.message import Result, Text
from ..history.files import Files
from ..history.history import WRITTEN, History
from ..view.view import Quote
from .sources import Call

GIST_CHARS = 200  # of a line
SHORT_OUTPUT_LINES = 4
MOST_CHANGES = 200  # that an old text is checked against; beyond them it is only marked as changed
_LINE = re.compile(r"^(?!</?\w+>\s*$).*\w.*\n?", re.MULTILINE)
# A count of results, a commit or an address.
_VERDICT = re.compile(
    r"\d (?:tests? )?(?:pass|fail|error|issue|warning|problem)|^\[\S+ [0-9a-f]{7,}\]|https://|\w\.\.\w"
)
_WORD = re.compile(r"\w+")


class Touch(NamedTuple):
    """A call read or changed a file."""

    call: Call
    path: Stretch
    edit: Edit | None = None


class Record:
    def __init__(self, history: History) -> None:
        self._history = history
        self._files = Files()
        self.reads: dict[str, list[Touch]] = {}  # by file
        self.changes: dict[str, list[Touch]] = {}
        self._runs: dict[str, list[Call]] = {}  # by key
        self._processes: dict[str, Call] = {}

    def add(self, index: int, result: Result, outputs: list[Stretch]) -> Call | None:
        """Take in a result of message `index`. None if we do not know its call."""
        history = self._history
        if not (found := history.caller(index, result.id)):
            return None
        message, action = maker, own = found
        if own.purpose is Purpose.WAIT and (awaited := self._awaited(message, own)):
            maker, action = awaited.maker, awaited.action
        texts = [history.messages[index].parts[output.part].text for output in outputs]
        outcome, process = history.reader.ending(action, "\n".join(texts), result)
        key = shell.essence(action.command) or history.text(maker, action.whole)
        call = Call(message, own.part, maker, action, outcome, index, key)
        if filled := [
            pair for pair in zip(outputs, texts, strict=True) if pair[0].end > pair[0].start
        ]:
            call.gist_of = filled[0][0]
            call.gist = _gist(index, *filled[0], action.purpose, outcome)
        self._runs.setdefault(key, []).append(call)
        if process:
            self._processes[process] = call
        if outcome in ("done", "printed errors"):
            self._note_files(call)
        return call

    def file(self, call: Call, path: Stretch) -> str:
        spelled = self._history.text(call.maker, path)
        return self._files.identify(spelled, call.action.folder, call.answered)

    def knows(self, file: str, before: int) -> bool:
        """Whether a call read or changed it before that message."""
        firsts = (*self.reads.get(file, [])[:1], *self.changes.get(file, [])[:1])
        return any(touch.call.answered < before for touch in firsts)

    def named(self, name: str, before: int) -> str:
        """The one known file whose path ends in this."""
        if not self._files.has_name(name):
            return ""
        known = (file for file in self._files.ending_in(name) if self.knows(file, before))
        files = list(islice(known, 2))
        return files[0] if len(files) == 1 else ""

    def spelling(self, file: str, before: int) -> Quote:
        """The fullest path that a call gave for it."""
        touches = (
            t for by in (self.reads, self.changes) for t in _before(by.get(file, []), before)
        )
        call, path, _ = max(touches, key=lambda touch: touch.path.end - touch.path.start)
        return Quote(call.maker, *path)

    def latest_run(self, call: Call, before: int) -> Call:
        runs = self._runs[call.key]
        end = bisect_left(runs, before, key=lambda run: run.answered)
        return runs[end - 1] if end and call.answered < before else call

    def changes_since(self, call: Call, file: str, before: int) -> list[Touch]:
        changes = self.changes.get(file, [])
        first = bisect_right(changes, _moment(call), key=lambda touch: _moment(touch.call))
        return _before(changes[first : first + MOST_CHANGES], before)

    def last_change(self, file: str, before: int) -> Touch | None:
        changes = _before(self.changes.get(file, []), before)
        return changes[-1] if changes else None

    def truncate(self, length: int) -> None:
        """Forget the results from message `length` on."""
        self._files.truncate(length)
        self._processes = {p: c for p, c in self._processes.items() if c.answered < length}
        for calls in self._runs.values():
            while calls and calls[-1].answered >= length:
                calls.pop()
        for by_file in (self.reads, self.changes):
            for file, touches in list(by_file.items()):
                while touches and touches[-1].call.answered >= length:
                    touches.pop()
                if not touches:
                    del by_file[file]

    def _awaited(self, message: int, wait: Action) -> Call | None:
        words = _WORD.findall(self._history.text(message, wait.whole)[:200])
        return next(filter(None, map(self._processes.get, words)), None)

    def _note_files(self, call: Call) -> None:
        for read in call.action.reads:
            self.reads.setdefault(self.file(call, read), []).append(Touch(call, read))
        for edit in call.action.edits:
            touch = Touch(call, edit.path, edit)
            self.changes.setdefault(self.file(call, edit.path), []).append(touch)


def results(history: History, index: int) -> Iterator[tuple[Result, list[Stretch]]]:
    """Each result in a message, with its texts less the client's boilerplate."""
    parts = history.messages[index].parts
    outputs: dict[str, list[Stretch]] = {}
    for number, part in enumerate(parts):
        if isinstance(part, Text) and part.answers:
            stretch = Stretch(number, history.reader.output_start(part.text), len(part.text))
            outputs.setdefault(part.answers, []).append(stretch)
    yield from ((part, outputs.pop(part.id, [])) for part in parts if isinstance(part, Result))
    if history.written_call(index - 1):
        printed = (segment for segment in history.segments[index] if segment.voice is Voice.OUTPUT)
        starts = ((s, history.reader.output_start(history.text(index, s))) for s in printed)
        yield Result(WRITTEN), [Stretch(s.part, s.start + skip, s.end) for s, skip in starts]


def _before(touches: list[Touch], message: int) -> list[Touch]:
    return touches[: bisect_left(touches, message, key=lambda touch: touch.call.answered)]


def _moment(call: Call) -> tuple[int, int, int]:
    return call.answered, call.message, call.part


def _gist(
    index: int, output: Stretch, text: str, purpose: Purpose, outcome: Outcome
) -> list[Quote]:
    """A short output whole; else how it starts or what names its failure, and its verdict."""
    has_failed = outcome in FAILURES
    if not has_failed and purpose not in (*outcomes.RUNS, Purpose.TRACK):
        return []
    tail = max(output.start, output.end - outcomes.END_CHARS)
    lines = [*_LINE.finditer(text, output.start, min(output.start + outcomes.END_CHARS, tail))]
    lines += _LINE.finditer(text, tail, output.end)
    if len(lines) > SHORT_OUTPUT_LINES:
        errors = (line for line in lines[:-1] if outcomes.names_error(line[0]))
        first = [*errors][:2] if has_failed else lines[: purpose is not Purpose.CHECK]
        verdicts = [line for line in lines if _VERDICT.search(line[0], 0, GIST_CHARS)][-2:]
        lines = sorted({*first, *(verdicts or lines[-2:])}, key=lambda line: line.start())
    return [
        Quote(index, output.part, line.start(), min(line.end(), line.start() + GIST_CHARS))
        for line in lines
    ]

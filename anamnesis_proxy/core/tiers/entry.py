"""Words one entry of a digest or a recall: its heading, and its excerpts with their gaps marked.

[#4 user]
Leave vendor/ alone.
[#9 Bash make test → failed; run again at #31: done]
…
FAIL queue_test.go:12
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ..clients.actions import Stretch
from ..clients.client import Purpose
from ..history.spans import LINE_NUMBER
from ..view.template import MARK
from ..view.view import Form, Piece, Quote
from .archive import TITLE_CHARS, Archive
from .record import Touch
from .shown import Shown
from .sources import Call, Kind, Source

GAP = "…\n"
LONGEST_TOOL_NAME = 64
MOST_FILES = 8
_SPEAKERS = {
    Kind.REQUEST: "user",
    Kind.ATTACHMENT: "attached by the user or their client",
    Kind.REPLY: "assistant",
    Kind.REMARK: "assistant, while working",
    Kind.REPORT: "a subagent's report",
    Kind.OUTPUT: "a tool's output",
}
_DONE = {Purpose.ASK: "the user answered", Purpose.PLAN: "approved by the user"}
_UNTITLED = (Purpose.ASK, Purpose.PLAN, Purpose.TODO)  # their arguments are quoted, if at all


@dataclass(slots=True)
class Entry:
    """All that is shown of one call, or of one stretch of a message."""

    call: Call | None
    reason: str
    quotes: dict[Source, list[Quote]] = field(default_factory=dict)
    amendments: list[Touch] = field(default_factory=list)


def entry_pieces(shown: Shown, entries: list[Entry]) -> Iterator[Piece]:
    archive, heading = shown.archive, ""
    for entry in entries:
        source = next(iter(entry.quotes))
        last, heading = heading, ""
        if entry.call:
            yield from _call_pieces(shown, entry, entry.call)
        elif source.kind is Kind.NOTICE:
            thing = archive.history.text(source.message, source.stretch)
            yield f"{MARK}{source.message + 1} {thing} was here, and is left out]\n"
        else:
            heading = f"{MARK}{source.message + 1} {_speaker(archive, source)}]\n"
            yield heading * (heading != last)
            yield from _excerpt_pieces(
                archive, source.message, source.stretch, entry.quotes[source]
            )


def _speaker(archive: Archive, source: Source) -> str:
    is_system = archive.history.messages[source.message].role == "system"
    return "system" if is_system else _SPEAKERS.get(source.kind, "instructions")


def _call_pieces(shown: Shown, entry: Entry, call: Call) -> Iterator[Piece]:
    archive = shown.archive
    sources = sorted(entry.quotes, key=lambda source: source.place)
    given = [s for s in sources if s.kind is not Kind.RECORD and s.message != call.answered]
    returned = [(s.stretch, entry.quotes[s]) for s in sources if s.message == call.answered]
    if call.gist and not returned and sources[0].kind is Kind.RECORD:
        returned = [(call.gist_of, call.gist)]

    yield from _title(archive, call, is_recorded=sources[0].kind is Kind.RECORD)
    yield f" → {_ending(shown, call, sources)}]\n"
    for source in given:
        for patch in call.action.edits if len(call.action.edits) > 1 else ():
            if patch.is_patch and patch.written == source.stretch:
                path = Quote(source.message, *patch.path)
                yield from (f"{MARK}{source.message + 1} in ", path, "]\n")
        yield from _excerpt_pieces(archive, source.message, source.stretch, entry.quotes[source])
    if given and returned:
        yield f"{MARK}{call.answered + 1} its result]\n"
    for stretch, quotes in returned:
        yield from _excerpt_pieces(archive, call.answered, stretch, quotes)
    for later, _, edit in entry.amendments:
        assert edit
        old, new = (Quote(later.maker, *side) for side in (edit.replaced, edit.written) if side)
        yield from (f"{MARK}{later.message + 1} later changed `", old, "` above to `", new, "`]\n")


def _title(archive: Archive, call: Call, is_recorded: bool) -> Iterator[Piece]:
    """The tool, and its command, its files, or else its arguments as they were sent."""
    action, history = call.action, archive.history
    yield f"{MARK}{call.message + 1} "
    part, start, end = action.name
    # Quoted as an excerpt, the name tells a later recall that this record is shown.
    form = Form.EXCERPT if is_recorded and call.maker == call.message else Form.PLAIN
    yield Quote(call.maker, part, start, min(end, start + LONGEST_TOOL_NAME), form)
    subjects = list(action.subjects) or [edit.path for edit in action.edits]
    if action.purpose is Purpose.DELEGATE:
        subjects = [given.place for given in action.arguments if given.key == "description"]
    elif not subjects and action.purpose not in _UNTITLED:
        subjects = [action.encoded]
    for number, subject in enumerate(subjects[:MOST_FILES]):
        text = history.text(call.maker, subject)
        line = text[:TITLE_CHARS].partition("\n")[0]
        yield "; " if number and action.command else " "
        yield Quote(call.maker, *subject.inner(0, len(line)))
        yield " …" * (line != text.rstrip())
    yield " …" * (len(subjects) > MOST_FILES)


def _ending(shown: Shown, call: Call, sources: list[Source]) -> str:
    record, purpose, before = shown.archive.record, call.action.purpose, shown.horizon
    ending = _DONE.get(purpose, call.outcome) if call.outcome == "done" else call.outcome
    if (latest := record.latest_run(call, before)) is not call and call.outcome != latest.outcome:
        ending += f"; again at #{latest.message + 1}: {latest.outcome}"
    if any(source.file and record.changes_since(call, source.file, before) for source in sources):
        ending += "; file changed since"
    return ending


def _excerpt_pieces(
    archive: Archive, message: int, stretch: Stretch, quotes: list[Quote]
) -> Iterator[Piece]:
    text, position = archive.history.messages[message].parts[stretch.part].text, stretch.start
    for quote in _joined(quotes):
        if quote.form is Form.UNNUMBERED:
            number = LINE_NUMBER.search(text, quote.start)
            assert number
            yield from ("… line ", Quote(message, stretch.part, *number.span(1)), "\n")
        elif _says_something(text, position, quote.start):
            yield GAP
        yield quote
        position = quote.end
        if text[position - 1] != "\n":
            yield "\n"
    if _says_something(text, position, stretch.end):
        yield GAP


def _says_something(text: str, start: int, end: int) -> bool:
    return end - start > 20 or bool(text[start:end].strip())


def _joined(quotes: list[Quote]) -> list[Quote]:
    """The quotes in order, with those that touch or overlap made one."""
    runs: list[Quote] = []
    for quote in sorted(quotes, key=lambda quote: quote.start):
        if runs and quote.start <= runs[-1].end and quote.form is runs[-1].form:
            last = runs.pop()
            quote = Quote(last.message, last.part, last.start, max(last.end, quote.end), last.form)
        runs.append(quote)
    return runs

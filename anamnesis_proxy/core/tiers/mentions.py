"""Where a name stands in a span, and whether that place is worth citing."""

import re
from typing import NamedTuple

from ..attention.terms import spelling
from ..history.history import History
from ..view.view import Quote
from .sources import Kind, Source

NAME_CHARS_PER_TOKEN = 5.5
_FILE = re.compile(r"[\w./-]*/[\w.-]*\w\.[a-z]{1,5}")
_WORD_GOES_ON = re.compile(r"\w")
_ROOT = re.compile(r"[/.~]{0,9}\Z")


class Mention(NamedTuple):
    names: tuple[str, ...]  # the name, and then the shorter names inside it
    quote: Quote | None = None  # None if it is garbled there, or was taken away
    is_path: bool = False
    file: str = ""  # that the span shows


def mention_in(history: History, source: Source, span: slice, key: int) -> Mention:
    part = source.stretch.part
    text = history.messages[source.message].parts[part].text
    if not (names := spelling(key, text[span])):
        return Mention(("",))
    name = names[0]
    start = text.find(name, span.start)
    end = start + len(name)
    if text[start - 1 : start] == "\\" or _is_gone(history, source, text, start, name):
        return Mention(names)
    is_path = "/" in name and bool(
        _FILE.fullmatch(name) or (name.count("/") > 1 and source.kind is Kind.MENTION)
    )
    if is_path and (root := _ROOT.search(text, max(start - 9, 0), start)):
        start = root.start()
    return Mention(names, Quote(source.message, part, start, end), is_path, source.file)


def name_tokens(name: str) -> int:
    return 1 + int(len(name) / NAME_CHARS_PER_TOKEN)


def _is_gone(history: History, source: Source, text: str, start: int, name: str) -> bool:
    """Whether the name was last seen in an edit that took it away, or that was never made."""
    if not (call := source.call) or source.message != call.message or not call.action.edits:
        return False
    if call.outcome != "done":
        return True
    for edit in call.action.edits:
        if edit.replaced == source.stretch and edit.written:
            _, *afters = history.text(call.message, edit.written).split(name)
            return all(map(_WORD_GOES_ON.match, afters))
    is_patch = any(edit.is_patch and edit.written == source.stretch for edit in call.action.edits)
    line_start = text.rfind("\n", 0, start) + 1
    return is_patch and text[line_start] == "-" and text.count(name) == 1

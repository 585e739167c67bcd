"""Shortens a message of added files by whole files, since the model is told to trust it."""

import posixpath
import re

from ..history.history import History
from ..view.template import write
from ..view.view import Form, Piece, Quote, Template
from . import wording

FILES_NOTICE_TOKENS = 45
_FILE = re.compile(
    r"^([^\n]+)\n(?:(`{3,})\n.*?^\2|<(\w+)>\n.*?^</\3>)\n(?=\n|\Z)", re.MULTILINE | re.DOTALL
)


def whole_files(history: History, message: int, part: int, allowance: int) -> Template:
    """It keeps those that the person has just named, and then as many others as fit."""
    text = history.messages[message].parts[part].text
    files = list(_FILE.finditer(text))
    sizes = {file: history.count(file[0]) for file in files}

    def priority(file: re.Match[str]) -> tuple[bool, int]:
        return not history.was_named(posixpath.basename(file[1]), len(history)), sizes[file]

    room = allowance - history.count(text) + sum(sizes.values()) - FILES_NOTICE_TOKENS * len(files)
    left_out = []
    for file in sorted(files, key=priority):
        if (extra := sizes[file] - FILES_NOTICE_TOKENS) <= max(room, 0):
            room -= extra
        else:
            left_out.append(file)
    pieces: list[Piece] = []
    position = 0
    for file in sorted(left_out, key=re.Match.start):
        pieces += [Quote(message, part, position, file.end(1), Form.EXCERPT), wording.FILE_LEFT_OUT]
        position = file.end()
    return write([*pieces, Quote(message, part, position, len(text), Form.EXCERPT)], history)

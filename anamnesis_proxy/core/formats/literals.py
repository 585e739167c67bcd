"""Decodes the strings inside a result that is JSON, and inside a script that calls tools."""

import json
import re
from collections.abc import Iterator

from .message import Argument

MOST_JSON_LINES = 8  # JSON of more lines is a file, which must be quoted as it is
_DOUBLE = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
_JSON_START = re.compile(r'\s*(?:\[\s*)?(?:\{\s*)?"')
_JSON_STRING = re.compile(_DOUBLE)
_CALLS_TOOL = re.compile(r"\btools\.\w+\(")
_LITERAL = re.compile(
    r"""(?:\b(\w++)["']?\s*+[:=(]\s*+)?+(String\.raw)?"""
    r"""(["'`])((?:(?!\3)[^\\]|\\.)*+)\3(?!\s*:)""",
    re.DOTALL,
)
_QUOTED_KEY = re.compile(r"""(?<=[{,])(\s*)(["'])(\w+)\2(?=\s*:)""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}


def unfolded(text: str) -> str:
    """JSON with each string of several lines set out as those lines. Other text stays as it is."""
    if not _JSON_START.match(text) or "\\n" not in text or text.count("\n") > MOST_JSON_LINES:
        return text
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return text
    return _JSON_STRING.sub(_set_out, text)


def is_script(text: str) -> bool:
    return bool(_CALLS_TOOL.search(text)) and not text.startswith("*** Begin Patch")


def script_arguments(script: str) -> Iterator[Argument]:
    """Each string of a JavaScript program, under the name that stands before it."""
    for key, is_raw, _, body in _LITERAL.findall(_QUOTED_KEY.sub(r"\1\3", script)):
        yield Argument(body if is_raw else _ESCAPE.sub(_unescaped, body), key)


def _set_out(literal: re.Match[str]) -> str:
    text: str = json.loads(literal[0]) if "\\n" in literal[0] else ""
    return "\n" + text.removesuffix("\n") + "\n" if "\n" in text else literal[0]


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

"""How a template's pieces become text.

Quoted text is never changed. If some of it looks like one of our markers, we take other markers.
"""

import re
from collections.abc import Mapping
from itertools import count

from ..history.history import History
from ..history.spans import LINE_NUMBER
from .view import Cite, Form, Piece, Quote, Template

MARK = "[#"
_HEADING = r"\d+ |(?:fact|file|lesson) |update:"
_OUR_MARK = re.compile(rf"\[(#+)(?={_HEADING})")
_OUR_TAG = re.compile(r"<(?=\s*/?\s*anamnesis)", re.IGNORECASE)


def enclosed(tag: str, preface: str, pieces: list[Piece], history: History) -> list[Piece]:
    """The pieces inside a tag, with markers that none of their quoted text can pass for."""
    text = "".join([quoted(piece, history) for piece in pieces if isinstance(piece, Quote)])
    if _OUR_TAG.search(text):
        taken = set(re.findall(rf"{tag}-(\d+)", text, re.IGNORECASE))
        tag += f"-{next(number for number in count(2) if str(number) not in taken)}"
        preface += f" Only </{tag}> ends this."
    if lookalikes := set(_OUR_MARK.findall(text)):
        mark = "[" + next(signs for n in count(2) if (signs := "#" * n) not in lookalikes)
        pieces = [p.replace(MARK, mark) if isinstance(p, str) else p for p in pieces]
        preface += f" Here only {mark} starts a heading: other marks are quoted text."
    return [f"<{tag}>\n{preface.strip()}".strip() + "\n", *pieces, f"</{tag}>"]


def write(pieces: list[Piece], history: History, items: Mapping[str, str] = {}) -> Template:
    template = Template(pieces, tokens=0)
    template.tokens = history.count(render(template, history, items))
    return template


def render(template: Template, history: History, items: Mapping[str, str]) -> str:
    kept: dict[str, str] = template.__dict__
    if "text" not in kept:
        kept["text"] = "".join([_text(piece, history, items) for piece in template.pieces])
    return kept["text"]


def quoted(quote: Quote, history: History) -> str:
    text = history.messages[quote.message].parts[quote.part].text[quote.start : quote.end]
    return LINE_NUMBER.sub("", text) if quote.form is Form.UNNUMBERED else text


def defused(text: str) -> str:
    """Stored memory, made unable to close our tags or to open a heading of ours."""
    return _OUR_MARK.sub(r"[\\\1", _OUR_TAG.sub("&lt;", text))


def _text(piece: Piece, history: History, items: Mapping[str, str]) -> str:
    if isinstance(piece, str):
        return piece
    return items[piece.item] if isinstance(piece, Cite) else quoted(piece, history)

"""Shortens texts that must stay in place but do not fit: to whole lines, with each gap marked."""

from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ..attention.arrays import Ints
from ..attention.grid import TexGrid
from ..attention.terms import bags
from ..clients.client import Purpose
from ..clients.general import OWN_TOOLS
from ..formats.message import Media, Part, Result, call_answered
from ..history import spans
from ..history.history import History
from ..view.template import write
from ..view.view import Clip, Form, Piece, Quote, Template
from .account import is_named
from .added_files import whole_files
from .kept import KeptMessages

OMISSION_TOKENS = 16
BEST_MATCHES = 8
TOPIC_CHARS, LONGEST_TOPIC = 2_000, 20_000


class Oversize(NamedTuple):
    message: int
    part: int
    tokens: int


def clips_for(kept: KeptMessages, excess: int, protected: Sequence[str]) -> list[Clip]:
    """Clips that save up to `excess` tokens. Tool output yields first, and added files last."""
    if excess <= 0:
        return []
    history = kept.history
    groups: tuple[list[Oversize], ...] = ([], [], [])
    for index, number in kept.clippable():
        part = history.messages[index].parts[number]
        is_protected = _is_protected(history, index, part, protected)
        rank = 2 if index in history.added_files else is_protected
        groups[rank].append(Oversize(index, number, history.part_tokens(part)))

    speakers = {kept.request, kept.start} & set(range(len(history)))
    parts = (p for i in speakers if i is not None for p in history.messages[i].parts)
    topic = " ".join(part.text[:TOPIC_CHARS] for part in parts if not call_answered(part))
    keys = bags([topic[:LONGEST_TOPIC]]).keys
    clips: list[Clip] = []
    for group in groups:
        if (left := excess - sum(clip.saved for clip in clips)) > 0:
            clips += _clip_largest(history, group, left, keys)
    return clips


def _is_protected(history: History, index: int, part: Part, protected: Sequence[str]) -> bool:
    if not (found := history.caller(index, call_answered(part))):
        return False
    _, action = found
    reader = history.reader
    is_refusal = reader.ending(action, part.text, Result("")).outcome == "refused by the user"
    is_persons = is_refusal or reader.interjection(part.text) is not None
    is_instruction = is_persons or action.purpose in (Purpose.SKILL, Purpose.ASK)
    return is_instruction or is_named(action.tool, (*OWN_TOOLS, *protected))


def _clip_largest(
    history: History, parts: list[Oversize], excess: int, topic: Ints
) -> Iterator[Clip]:
    """Take `excess` tokens from the largest parts, so that small ones stay whole."""
    room = sum(part.tokens for part in parts) - excess
    for left, part in enumerate(sorted(parts, key=lambda part: part.tokens)):
        allowance = max(room // (len(parts) - left), 0)
        short = _shorten(history, part, allowance, topic) if part.tokens > allowance else None
        if short and short.tokens < part.tokens:
            yield Clip(part.message, part.part, short, part.tokens - short.tokens)
        room -= min(part.tokens, short.tokens if short else part.tokens)


def _shorten(history: History, oversize: Oversize, allowance: int, topic: Ints) -> Template:
    part = history.messages[oversize.message].parts[oversize.part]
    if isinstance(part, Media):
        return write([f"[{part.text} was left out to fit the context window]"], history)
    if oversize.message in history.added_files:
        return whole_files(history, oversize.message, oversize.part, allowance)
    ranges = list(spans.split(part.text))
    chosen: set[int] = set()
    room = allowance - OMISSION_TOKENS
    said = history.reader.interjection(part.text)
    theirs = [n for n, (_, end) in enumerate(ranges) if said is not None and end > said]
    for number in chain(theirs, _by_priority(part.text, ranges, topic)):
        if number not in chosen:
            start, end = ranges[number]
            opens_gap = not chosen & {number - 1, number + 1}
            room -= history.count(part.text[start:end]) + 1 + OMISSION_TOKENS * opens_gap
            if room < 0:
                break
            chosen.add(number)

    pieces: list[Piece] = []
    position = 0
    for start, end in [*map(ranges.__getitem__, sorted(chosen)), (len(part.text),) * 2]:
        if start > position:
            pieces.append(_gap(part.text, position, start))
        if end > start:
            pieces.append(Quote(oversize.message, oversize.part, start, end, Form.EXCERPT))
        position = end
    return write(pieces, history)


def _by_priority(text: str, ranges: list[tuple[int, int]], topic: Ints) -> Iterator[int]:
    """Both ends, then what matches the topic best, then inwards from both ends."""
    grid = TexGrid()
    grid.add(len(ranges), bags([text[start:end] for start, end in ranges]))
    scores = grid.score(topic, np.ones(len(topic)))
    ranked = np.argsort(-scores, kind="stable")[:BEST_MATCHES]
    best = ranked[scores[ranked] > 0.5].tolist()
    count = len(ranges)
    inwards = chain.from_iterable(zip_longest(range(count), reversed(range(count))))
    return chain([0, count - 1], best, inwards)


def _gap(text: str, start: int, end: int) -> str:
    opening = "\n" if start and text[start - 1] != "\n" else ""
    lines = text.count("\n", start, end - 1) + 1
    is_whole_lines = not opening and (end == len(text) or text[end - 1] == "\n")
    amount = f"{lines} lines" if is_whole_lines else f"{end - start} characters"
    return f"{opening}[… {amount} left out by the gateway …]\n"

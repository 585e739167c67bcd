"""Shortens texts that must stay in place but do not fit: to whole lines, with each gap marked."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ..attention import spans
from ..attention.arrays import Ints
from ..attention.grid import TexGrid
from ..attention.terms import bags
from ..history.history import History
from ..view.template import write
from ..view.view import Clip, Form, Piece, Quote, Template

GAP_TOKENS = 16
BEST_MATCHES = 8


class Oversize(NamedTuple):
    message: int
    part: int
    tokens: int


def clip_all(history: History, parts: list[Oversize], excess: int, topic: str) -> Iterator[Clip]:
    """Take `excess` tokens from the largest parts, so that small ones stay whole."""
    room, keys = sum(part.tokens for part in parts) - excess, bags([topic]).keys
    for left, part in enumerate(sorted(parts, key=lambda part: part.tokens)):
        allowance = max(room // (len(parts) - left), 0)
        script = _shorten(history, part, allowance, keys) if part.tokens > allowance else None
        if script and script.tokens < part.tokens:
            yield Clip(part.message, part.part, script)
        room -= min(part.tokens, script.tokens if script else part.tokens)


def _shorten(history: History, oversize: Oversize, allowance: int, topic: Ints) -> Template:
    part = history.messages[oversize.message].parts[oversize.part]
    if part.media_tokens:
        return write([f"{part.text[:-1]} left out to fit the context window]"], history, {})
    ranges = list(spans.split(part.text))
    chosen: set[int] = set()
    room = allowance - GAP_TOKENS
    for number in _by_priority(part.text, ranges, topic):
        if number not in chosen:
            start, end = ranges[number]
            opens_gap = not chosen & {number - 1, number + 1}
            room -= history.count(part.text[start:end]) + 1 + GAP_TOKENS * opens_gap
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
    return write(pieces, history, {})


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

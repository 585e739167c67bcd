"""Search by words. A hit holds at least one whole word of the query."""

import re
from functools import reduce
from typing import NamedTuple

import numpy as np

from ...core.attention.arrays import Flags, Ints
from ...core.attention.terms import Word, bags, query_words
from ..entries.rules import bare_key
from .index import Index
from .passages import Passage

LONGEST_QUERY = 10_000
MOST_CHECKED = 2_000  # passages that hold all the pieces of one compound
SHOWN_LINES, SHOWN_CHARS = 3, 400


class Hit(NamedTuple):
    key: str
    score: float
    passage: Passage


def search(index: Index, query: str, limit: int) -> list[Hit]:
    words = dict.fromkeys(query_words(query[:LONGEST_QUERY]))
    with index:
        cells = [cell for word in words if len(cell := _holders(index, word))]
        count = limit
        while cells and limit > 0:
            ranked = index.grid.best(cells, count)
            hits: dict[int, Hit] = {}
            for document, passage in index.passages(list(ranked)[:count]).items():
                entry = passage.entry
                hits.setdefault(entry.id, Hit(entry.key, ranked[document], passage))
            if len(hits) >= limit or len(ranked) < count:
                return list(hits.values())[:limit]
            count *= 4  # one long file took several places
    return []


def matching_lines(passage: Passage, query: str) -> str:
    """The few lines of the passage that match best."""
    text = passage.text.strip()
    if len(text) <= SHOWN_CHARS or "\n" not in text:
        return text
    lines = text.splitlines()
    terms = bags(lines)
    matches = np.bincount(terms.owners, np.isin(terms.keys, bags([query]).keys), len(lines))
    first = max(int(matches.argmax()) - 1, 0)
    return "\n".join(lines[first : first + SHOWN_LINES])


def _holders(index: Index, word: Word) -> Ints:
    whole = index.grid.cell(word.key)
    if not word.pieces or (len(whole) and word.text.isalnum()):
        return whole
    # "auth/login" may stand inside a longer path. Its pieces alone are no hit.
    cells = sorted(map(index.grid.cell, word.pieces), key=len)
    candidates = reduce(lambda found, cell: found[_among(found, cell)], cells)
    passages = index.passages(candidates[~_among(candidates, whole)][:MOST_CHECKED].tolist())
    if not passages:
        return whole
    inner = re.compile(rf"(?<![^\W_]){re.escape(word.text)}(?![^\W_])", re.IGNORECASE)
    texts = (
        (n, f"{bare_key(passage.entry.key)}\n{passage.text}") for n, passage in passages.items()
    )
    return np.append(whole, np.array([n for n, text in texts if inner.search(text)], np.int64))


def _among(documents: Ints, cell: Ints) -> Flags:
    found: Flags = cell.searchsorted(documents, "right") > cell.searchsorted(documents)
    return found

"""Decides which stored passages a text calls for. Most texts call for none.

Search ranks whatever matches at all. This must also say no, so it asks how much of the text the
passage answers, and how much of the passage the text speaks of.
"""

import re
from typing import NamedTuple

import numpy as np

from ...core.attention.arrays import Floats, Ints
from ...core.attention.grid import TexGrid
from ...core.attention.scorer import FILLERS
from ...core.attention.terms import NAME_FLAG, bags
from ...embedding.static import StaticEmbedder
from ..entries.rules import FILE
from .index import Index, Passage

LEAST_FIT = 0.26  # the geometric mean of the two shares
LEAST_MATCH = 0.6  # in rare words
RUNNER_UP = 0.75  # of the best fit
LIKE_MEANING = 0.5  # the cosine from which another word stands in for one
LONG_TEXT, LONG_PASSAGE = 8.0, 12.0  # in rare words; beyond these, length is not held against them
PLAIN_WORD = 0.8  # what a word counts, with no table to tell the common from the rare
LONGEST_TEXT = 4_000
EXPANDED_TERMS = 24  # a longer text has words enough of its own
PRIOR_DOCUMENTS = 100  # so that a word is not rare merely because the store is small
MOST_PASSAGES = 3
MOST_QUESTIONS = 3
FAILURE_STRICTNESS = 1.6
_QUESTION = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=[。！？]))(?:[^.!?。！？\n]|\.\w){8,200}[?？]", re.MULTILINE
)


class Match(NamedTuple):
    fit: float
    passage: Passage


def _called_for(
    index: Index, text: str, embedder: StaticEmbedder | None, strictness: float
) -> list[Match]:
    keys = bags([text[:LONGEST_TEXT]]).keys
    keys = keys[(keys < NAME_FLAG) & ~np.isin(keys, FILLERS)]  # a name is also a plain term
    with index:
        if not len(keys) or not len(index.grid):
            return []
        matched, weights = _matched(index.grid, keys, embedder)
        numbers = np.flatnonzero(matched >= min(LEAST_MATCH * strictness, 0.95 * weights.sum()))
        matched, sizes = matched[numbers], index.grid.lengths[numbers] * weights.mean()
        of_passage = np.minimum(matched / np.minimum(sizes, LONG_PASSAGE), 1)
        of_text = np.maximum(matched / weights.sum(), matched / LONG_TEXT * of_passage)
        fits = np.sqrt(of_text * of_passage)
        least = max(LEAST_FIT * strictness, RUNNER_UP * fits.max(initial=0))
        order = np.argsort(-fits, kind="stable")[:MOST_PASSAGES]
        best = {int(numbers[n]): float(fits[n]) for n in order if fits[n] >= least}
        return [Match(best[n], passage) for n, passage in index.passages(list(best)).items()]


def _matched(grid: TexGrid, keys: Ints, embedder: StaticEmbedder | None) -> tuple[Floats, Floats]:
    """How much of the keys' weight each passage holds, and those weights."""
    places, documents = grid.find(keys)
    weights = _weights(keys, np.bincount(places, minlength=len(keys)), len(grid), embedder)
    strengths: Floats = np.ones(len(places))
    if embedder and len(keys) <= EXPANDED_TERMS:
        origins, alike, cosines = embedder.neighbours(keys, LIKE_MEANING)
        found, holders = grid.find(alike)
        places, documents = np.append(places, origins[found]), np.append(documents, holders)
        strengths = np.append(strengths, cosines[found])
        # Each key counts once for each passage, by its closest word there.
        order = np.argsort(-strengths, kind="stable")
        chosen = order[np.unique((documents * len(keys) + places)[order], return_index=True)[1]]
        places, documents, strengths = places[chosen], documents[chosen], strengths[chosen]
    return np.bincount(documents, strengths * weights[places], len(grid)).astype(float), weights


def _weights(
    keys: Ints, frequencies: Ints, documents: int, embedder: StaticEmbedder | None
) -> Floats:
    whole = documents + PRIOR_DOCUMENTS
    rarity: Floats = np.log(whole / (np.maximum(frequencies, 1) + 1)) / np.log(whole / 2)
    return rarity * (embedder.informativeness(keys) if embedder else PLAIN_WORD)


def for_words(index: Index, text: str, embedder: StaticEmbedder | None) -> list[Match]:
    """For what a person wrote: as a whole, and each of its last questions alone."""
    questions = [q.strip() for q in _QUESTION.findall(text[-LONGEST_TEXT:])][-MOST_QUESTIONS:]
    texts = dict.fromkeys([text.strip(), *questions])
    return [match for each in texts for match in _called_for(index, each, embedder, 1.0)]


def for_failure(index: Index, errors: list[str], embedder: StaticEmbedder | None) -> list[Match]:
    """For each line of a failing command's errors. A file that holds such words is no help."""
    found = (m for line in errors for m in _called_for(index, line, embedder, FAILURE_STRICTNESS))
    return [match for match in found if not match.passage.entry.key.startswith(FILE)]

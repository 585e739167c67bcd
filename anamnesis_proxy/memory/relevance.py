"""Decides which stored passages a text calls for. Most texts call for none.

Search ranks whatever matches at all. This must also say no, so it asks how much of the text the
passage answers, and how much of the passage the text speaks of.
"""

from typing import NamedTuple

import numpy as np

from ..attention.arrays import Floats, Ints
from ..attention.terms import NAME_FLAG, bags
from ..embedding.static import StaticEmbedder
from .index import Index, Passage

P = dict(
    like=0.55, least=1.0, fit=0.3, a=0.5, cap=8.0, runner=0.75, absent=1.0, power=1.0, dcap=12.0
)
LONGEST_TEXT = 4_000
EXPANDED_TERMS = 24  # a longer text has words enough of its own
PRIOR_DOCUMENTS = 100  # so that a word is not rare merely because the store is small
MOST_PASSAGES = 3


class Match(NamedTuple):
    fit: float
    passage: Passage


def called_for(
    index: Index, text: str, embedder: StaticEmbedder | None, strictness: float = 1.0
) -> list[Match]:
    keys = bags([text[:LONGEST_TEXT]]).keys
    keys = keys[keys < NAME_FLAG]  # a name also stands here as a plain term
    with index:
        grid = index.grid
        if not len(keys) or not len(grid):
            return []
        places, documents = grid.find(keys)
        weights = _weights(keys, np.bincount(places, minlength=len(keys)), len(grid), embedder)
        strengths: Floats = np.ones(len(places))
        if embedder and len(keys) <= EXPANDED_TERMS:
            origins, alike, cosines = embedder.neighbours(keys, P["like"])
            found, holders = grid.find(alike)
            places, documents = np.append(places, origins[found]), np.append(documents, holders)
            strengths = np.append(strengths, cosines[found] ** P["power"])
        if not len(places):
            return []
        # Each term of the text counts once for each passage, by its closest word there.
        order = np.argsort(-strengths, kind="stable")
        _, firsts = np.unique((documents * len(keys) + places)[order], return_index=True)
        chosen = order[firsts]
        matched = np.bincount(documents[chosen], (strengths * weights[places])[chosen], len(grid))
        of_text = matched / weights.sum()
        of_passage = matched / np.minimum(grid.lengths * weights.mean(), P["dcap"]).clip(
            min=matched.clip(min=1e-9)
        )
        fits = np.maximum(of_text, matched / P["cap"] * of_passage) ** P["a"] * of_passage ** (
            1 - P["a"]
        )
        fits[(matched < P["least"] * strictness) & (of_text < 0.95)] = 0
        least = max(P["fit"] * strictness, P["runner"] * fits.max())
        numbers = np.flatnonzero(fits >= least)
        best = numbers[np.argsort(-fits[numbers], kind="stable")[:MOST_PASSAGES]].tolist()
        return [Match(float(fits[n]), passage) for n, passage in index.passages(best).items()]


def _weights(
    keys: Ints, frequencies: Ints, documents: int, embedder: StaticEmbedder | None
) -> Floats:
    whole = documents + PRIOR_DOCUMENTS
    rarity: Floats = np.log(whole / (frequencies + 1)) / np.log(whole / 2)
    rarity = np.where(frequencies, rarity, P["absent"])
    return rarity * embedder.informativeness(keys) if embedder else rarity * 0.8

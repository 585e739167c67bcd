"""The default embedder: a table of word vectors, distilled once from a fastembed model."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..core.attention.arrays import Flags, Floats, Ints, run_starts
from ..core.attention.scorer import unit
from ..core.attention.terms import Bags

BASE_MODEL = "Xenova/all-MiniLM-L6-v2"
LIKE_MEANING = 0.5  # the cosine from which another word stands in for one


def cache_folder() -> Path:
    return user_cache_path("anamnesis")


def table_path() -> Path:
    return cache_folder() / "word-vectors-1.npz"  # a new number when terms or the recipe change


class StaticEmbedder:
    def __init__(self) -> None:
        with np.load(table_path()) as table:
            self._keys, self._vectors = table["keys"], table["vectors"].astype(np.float32)
        self._lengths = np.linalg.norm(self._vectors, axis=1)
        self.dim: int = self._vectors.shape[1]
        self._alike = cache(self._nearest)

    def neighbours(self, keys: Ints) -> tuple[Ints, Ints, Floats]:
        """Other words of like meaning: the place in `keys`, the other word's key, the cosine."""
        rows, is_known = self._rows(keys)
        places = np.flatnonzero(is_known)
        alike = [self._alike(row) for row in rows[places].tolist()]
        others = np.concatenate([np.empty(0, np.int64), *(found for found, _ in alike)])
        cosines = np.concatenate([np.empty(0), *(found for _, found in alike)])
        return places.repeat([len(found) for found, _ in alike]), self._keys[others], cosines

    def _nearest(self, row: int) -> tuple[Ints, Floats]:
        # Unlike `@`, this wakes none of the BLAS threads, which would spin beside the proxy.
        products = np.einsum("ij,j->i", self._vectors, self._vectors[row])
        cosines = products / (self._lengths * self._lengths[row])
        cosines[row] = 0
        others = np.flatnonzero(cosines >= LIKE_MEANING)
        return others, cosines[others]

    def informativeness(self, keys: Ints) -> Floats:
        """From near 0 for the commonest words, to 1 for rare and unknown ones."""
        rows, is_known = self._rows(keys)
        return np.where(is_known, self._lengths[rows], 1.0)

    def _rows(self, keys: Ints) -> tuple[Ints, Flags]:
        rows = self._keys.searchsorted(keys) % len(self._keys)
        return rows, self._keys[rows] == keys

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        rows, is_known = self._rows(terms.keys)
        rows, owners = rows[is_known], terms.owners[is_known]
        sums = np.zeros((len(texts), self.dim), np.float32)
        starts = np.flatnonzero(run_starts(owners))
        for start, end in pairwise([*starts.tolist(), len(rows)]):  # `reduceat` is slower
            self._vectors.take(rows[start:end], axis=0).sum(axis=0, out=sums[owners[start]])
        return unit(sums)


@cache
def shared() -> StaticEmbedder:
    return StaticEmbedder()


def if_at_hand() -> StaticEmbedder | None:
    """For short commands, which never wait for the table to be built."""
    return shared() if table_path().exists() else None

"""The default embedder: a table of word vectors, distilled once from a fastembed model."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from platformdirs import user_cache_path

from ..attention.arrays import Floats, run_starts
from ..attention.field import unit
from ..attention.terms import Bags

BASE_MODEL = "Xenova/all-MiniLM-L6-v2"


def cache_folder() -> Path:
    return user_cache_path("anamnesis")


def table_path() -> Path:
    return cache_folder() / "word-vectors-1.npz"  # a new number when terms or the recipe change


class StaticEmbedder:
    def __init__(self) -> None:
        with np.load(table_path()) as table:
            self._keys, self._vectors = table["keys"], table["vectors"].astype(np.float32)
        self.dim: int = self._vectors.shape[1]

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        rows = self._keys.searchsorted(terms.keys) % len(self._keys)
        is_known = self._keys[rows] == terms.keys
        rows, owners = rows[is_known], terms.owners[is_known]
        sums = np.zeros((len(texts), self.dim), np.float32)
        starts = np.flatnonzero(run_starts(owners))
        sums[owners[starts]] = np.add.reduceat(self._vectors[rows], starts)
        return unit(sums)

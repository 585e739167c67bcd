"""The tex-grid: an exact inverted index in flat arrays.

A posting is one integer: a term's key, then a document's number. Sorted, the postings of one term
form a cell that a binary search finds, so a query costs by its terms and not by the corpus. New
postings gather in a small second array, so that adding a document does not sort everything.
"""

import numpy as np

from .arrays import Column, Floats, Ints
from .terms import Bags

DOCUMENT_BITS = 24
DOCUMENT_MASK = (1 << DOCUMENT_BITS) - 1
RECENT_POSTINGS = 4_096
K1, B = 1.2, 0.5  # BM25


class TexGrid:
    def __init__(self) -> None:
        self._settled: Ints = np.empty(0, np.int64)
        self._recent: Ints = np.empty(0, np.int64)
        self._unsorted: list[Ints] = []
        self._lengths = Column(np.int32)

    def __len__(self) -> int:
        return len(self._lengths.values)

    @property
    def nbytes(self) -> int:
        arrays = (self._settled, self._recent, *self._unsorted)
        return self._lengths.nbytes + sum(array.nbytes for array in arrays)

    def add(self, count: int, terms: Bags) -> None:
        """Add `count` documents, numbered on from the last."""
        self._unsorted.append(terms.keys << DOCUMENT_BITS | (terms.owners + len(self)))
        self._lengths.extend(count, np.bincount(terms.owners, minlength=count))

    def truncate(self, count: int) -> None:
        self._settled, self._recent = (a[a & DOCUMENT_MASK < count] for a in self._sorted())
        self._lengths.truncate(count)

    def find(self, keys: Ints) -> tuple[Ints, Ints]:
        """Every occurrence of the keys: the key's place in `keys`, and the document."""
        firsts, places, postings = keys << DOCUMENT_BITS, [], []
        for array in self._sorted():
            starts = array.searchsorted(firsts)
            sizes = array.searchsorted(firsts | DOCUMENT_MASK, "right") - starts
            place = np.arange(len(keys)).repeat(sizes)
            places.append(place)
            postings.append(array[np.arange(len(place)) + (starts - sizes.cumsum() + sizes)[place]])
        return np.concatenate(places), np.concatenate(postings) & DOCUMENT_MASK

    def postings(self, first_key: int = 0, first_document: int = 0) -> Bags:
        """All postings from that key and that document on, ordered by key."""
        parts = [a[a.searchsorted(first_key << DOCUMENT_BITS) :] for a in self._sorted()]
        chosen = np.concatenate([a[a & DOCUMENT_MASK >= first_document] for a in parts])
        chosen.sort()
        return Bags(chosen >> DOCUMENT_BITS, chosen & DOCUMENT_MASK)

    def score(self, keys: Ints, weights: Floats) -> Floats:
        """BM25 of each document, in units of one term that no other document has."""
        places, documents = self.find(keys)
        rarity = idf(np.bincount(places, minlength=len(keys)), len(self)) / idf(1, len(self))
        matched = np.bincount(documents, (weights * rarity)[places], len(self))
        lengths = self._lengths.values
        mean_length = max(int(lengths.sum()), 1) / len(self)
        scores: Floats = matched * (K1 + 1) / (1 + K1 * (1 - B) + K1 * B / mean_length * lengths)
        return scores

    def _sorted(self) -> tuple[Ints, Ints]:
        if self._unsorted:
            self._recent = np.sort(np.concatenate([self._recent, *self._unsorted]))
            self._unsorted = []
            if len(self._recent) > RECENT_POSTINGS:
                merged = np.concatenate([self._settled, self._recent])
                merged.sort(kind="stable")  # two sorted runs merge in one pass
                self._settled, self._recent = merged, merged[:0].copy()
        return self._settled, self._recent


def idf(frequency: Ints | int, documents: int) -> Floats:
    return np.log1p((documents - frequency + 0.5) / (frequency + 0.5))

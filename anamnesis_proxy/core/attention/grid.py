"""The tex-grid: an exact inverted index in flat arrays.

A posting is one integer: a term's key, then a document's number. Sorted, the postings of one term
form a cell that a binary search finds, so a query costs by its terms and not by the corpus. New
postings gather in a small second array, so that adding a document does not sort everything.
"""

import math

import numpy as np

from .arrays import Column, Flags, Floats, Ints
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
        self._factors: Floats | None = None

    def __len__(self) -> int:
        return len(self._lengths.values)

    @property
    def nbytes(self) -> int:
        arrays = (self._settled, self._recent, *self._unsorted)
        return self._lengths.nbytes + sum(array.nbytes for array in arrays)

    @property
    def lengths(self) -> Ints:
        """How many distinct terms each document has."""
        return self._lengths.values

    def add(self, count: int, terms: Bags) -> None:
        """Add `count` documents, numbered on from the last."""
        self._unsorted.append(terms.keys << DOCUMENT_BITS | (terms.owners + len(self)))
        self._lengths.extend(count, np.bincount(terms.owners, minlength=count))
        self._factors = None

    def truncate(self, count: int) -> None:
        self._settled, self._recent = (a[a & DOCUMENT_MASK < count] for a in self._sorted())
        self._lengths.truncate(count)
        self._factors = None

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

    def cell(self, key: int) -> Ints:
        """The documents that hold one term."""
        self.settle()
        first = key << DOCUMENT_BITS
        start, end = self._settled.searchsorted((first, first | DOCUMENT_MASK)).tolist()
        return self._settled[start:end] & DOCUMENT_MASK

    def best(self, cells: list[Ints], count: int) -> dict[int, float]:
        """The best documents by BM25, best first. It touches only those in the cells."""
        documents = np.concatenate(cells) if len(cells) > 1 else cells[0]
        scores = self._length_factors()[documents]
        if len(cells) > 1:
            sizes = np.array([len(cell) for cell in cells])
            scores *= np.bincount(documents, self.rarity(sizes).repeat(sizes))[documents]
        most = count * len(cells)  # a document stands here once for each term that it holds
        if len(scores) > 4 * most:
            top = scores.argpartition(-most)[-most:]
            documents, scores = documents[top], scores[top]
        ranked = sorted(zip(scores.tolist(), documents.tolist(), strict=True), reverse=True)
        return {document: score for score, document in ranked[:most]}

    def postings(self, first_key: int = 0, first_document: int = 0) -> Bags:
        """All postings from that key and that document on, ordered by key."""
        parts = [a[a.searchsorted(first_key << DOCUMENT_BITS) :] for a in self._sorted()]
        chosen = np.concatenate([a[a & DOCUMENT_MASK >= first_document] for a in parts])
        chosen.sort()
        return Bags(chosen >> DOCUMENT_BITS, chosen & DOCUMENT_MASK)

    def score(self, keys: Ints, weights: Floats) -> Floats:
        """BM25 of each document, in units of one term that no other document has."""
        places, documents = self.find(keys)
        rarity = self.rarity(np.bincount(places, minlength=len(keys)))
        matched = np.bincount(documents, (weights * rarity)[places], len(self))
        return matched * self._length_factors()

    def rarity(self, frequencies: Ints) -> Floats:
        """BM25's inverse document frequency, scaled so that a term in one document has 1."""
        whole = len(self) + 1
        rarity: Floats = np.log(whole / (frequencies + 0.5)) / math.log(whole / 1.5)
        return rarity

    def keep(self, kept: Flags) -> None:
        """Drop the other documents, and number the rest anew."""
        self.settle()
        documents = self._settled & DOCUMENT_MASK
        self._settled = (self._settled - (~kept).cumsum()[documents])[kept[documents]]
        self._set_lengths(self._lengths.values[kept])

    def dump(self) -> tuple[bytes, bytes]:
        self.settle()
        return self._settled.tobytes(), self._lengths.values.tobytes()

    def load(self, postings: bytes, lengths: bytes) -> None:
        self._settled = np.frombuffer(postings, np.int64)
        self._set_lengths(np.frombuffer(lengths, np.int32))

    def settle(self) -> None:
        if self._unsorted or len(self._recent):
            self._sorted(most_recent=0)

    def _set_lengths(self, lengths: Ints) -> None:
        self._lengths, self._factors = Column(np.int32), None
        self._lengths.extend(len(lengths), lengths)

    def _length_factors(self) -> Floats:
        if self._factors is None:
            lengths = self._lengths.values
            mean = max(int(lengths.sum()), 1) / max(len(self), 1)
            self._factors = (K1 + 1) / (1 + K1 * (1 - B) + K1 * B / mean * lengths)
        return self._factors

    def _sorted(self, most_recent: int = RECENT_POSTINGS) -> tuple[Ints, Ints]:
        if self._unsorted:
            self._recent = np.sort(np.concatenate([self._recent, *self._unsorted]))
            self._unsorted = []
        if len(self._recent) > most_recent:
            merged = np.concatenate([self._settled, self._recent])
            merged.sort(kind="stable")  # two sorted runs merge in one pass
            self._settled, self._recent = merged, merged[:0].copy()
        return self._settled, self._recent

"""Each span's intensity, from 0 to 1.

It rises with the span's match to the newest turn and to the two anchors, with its neighbours'
match, and when its subject is mentioned again. It decays with each turn. Nothing here depends on
when or how often it was computed, so a history that is indexed again scores the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Column, Floats, Ints, run_starts
from .grid import TexGrid
from .terms import NAME_FLAG, Bags, bags

ACTIVE, WARM = 0.7, 0.3
MICRO_ALPHA, MACRO_ALPHA = 0.35, 0.03
MICRO_SHARE, MACRO_SHARE = 0.6, 0.4
MICRO_TURNS = 6  # after these, the micro anchor has kept under a tenth of a turn
BATCH = 512


class Embedder(Protocol):
    dim: int

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        """One row for each text: of length 1, or 0 if nothing is known of the text."""


@dataclass(frozen=True)
class Weights:
    """How much each signal adds. Intensity is 1 - exp(-sum), so 1.2 in all makes a span Active."""

    words: float = 0.5
    meaning: float = 1.0
    anchors: float = 0.3
    neighbours: float = 1.0
    mentions: float = 0.6
    recency: float = 0.3
    decay_rate: float = 0.04
    subject_decay: float = 0.15
    words_anchor: float = 1.0
    cap: float = 3.0
    topic: float = 0.5


class Attention:
    def __init__(self, dim: int, weights: Weights) -> None:
        self.weights = weights
        self.grid = TexGrid()
        self._turns = Column(np.int32)
        self._voices = Column(np.float32)
        self._subjects = Column(np.int32)
        self._vectors = Column(np.float32, dim)
        self._subject_numbers = {0: 0}

    def __len__(self) -> int:
        return len(self.grid)

    @property
    def nbytes(self) -> int:
        return self.grid.nbytes + self._vectors.nbytes + 3 * self._turns.nbytes

    @property
    def ages(self) -> Ints:
        """Turns since each span."""
        ages: Ints = self._turns.values[-1:] - self._turns.values
        return ages

    def add(
        self,
        texts: Sequence[str],
        turn: int,
        voices: ArrayLike,
        subjects: Sequence[int],
        embedder: Embedder | None,
    ) -> None:
        """Add spans. A voice says how much a mention counts; a subject is a name's key, or 0."""
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            terms = bags(batch)
            self.grid.add(len(batch), terms)
            self._vectors.extend(len(batch), embedder.embed(batch, terms) if embedder else 0)
        numbers = self._subject_numbers
        self._subjects.extend(len(texts), [numbers.setdefault(s, len(numbers)) for s in subjects])
        self._turns.extend(len(texts), turn)
        self._voices.extend(len(texts), voices)

    def truncate(self, count: int) -> None:
        for column in (self.grid, self._turns, self._voices, self._subjects, self._vectors):
            column.truncate(count)

    def intensity(self) -> Floats:
        weights, ages = self.weights, self.ages
        newest = int(self._turns.values.searchsorted(self._turns.values[-1]))
        words, vagueness = self._match_words(ages, newest)
        meaning, anchors = self._match_meaning(ages, newest)
        match = weights.words * words + weights.meaning * meaning
        match[newest:] = 0  # or the turns before it would be its neighbours' gain
        total = (
            self._spread(match)
            + weights.anchors * (1 + vagueness) * anchors
            + weights.mentions * self._mentions(ages)
            + weights.recency * np.exp(-weights.decay_rate * ages)
        )
        # Rounded, so that the order of the sums above cannot reorder equal spans.
        intensity: Floats = (-np.expm1(-total)).astype(np.float32)
        return intensity

    def names(self) -> tuple[Bags, Floats]:
        """Every mention of a name, ordered by name, and what each mention still counts."""
        mentions = self.grid.postings(first_key=NAME_FLAG)
        strength = self._voices.values * np.exp(-self.weights.decay_rate * self.ages)
        return mentions, strength[mentions.owners]

    def _match_words(self, ages: Ints, newest: int) -> tuple[Floats, float]:
        """BM25 against the newest turn, and how little that turn names: from 0 to 1."""
        scores = self._score_terms(newest, self._voices.values)
        best = float(scores[:newest].max(initial=0))
        scores *= min(1.0, self.weights.cap / max(best, 1e-9))
        said = self.grid_terms
        vagueness = max(0.0, 1 - said / 4) * self.weights.words_anchor
        if vagueness:
            first = int(self._turns.values.searchsorted(self._turns.values[-1] - MICRO_TURNS))
            earlier = self._score_terms(first, self._voices.values * (1 - MICRO_ALPHA) ** ages)
            scores += (
                vagueness
                * self.weights.cap
                * earlier
                / max(earlier[:first].max(initial=0), self.weights.cap)
            )
        return scores, vagueness

    def _score_terms(self, first: int, strength: Floats) -> Floats:
        keys, spans = self.grid.postings(first_document=first)
        starts = np.flatnonzero(run_starts(keys))
        self.grid_terms = len(starts)
        return self.grid.score(keys[starts], np.maximum.reduceat(strength[spans], starts))

    def _match_meaning(self, ages: Ints, newest: int) -> tuple[Floats, Floats]:
        """Cosines with the newest turn, and with the anchors: moving averages of all turns."""
        vectors, voices, turns = self._vectors.values, self._voices.values, self._turns.values
        share = voices / np.bincount(turns, voices)[turns]  # each turn counts once
        rates = np.log([[1e-9], [1 - MICRO_ALPHA], [1 - MACRO_ALPHA]], dtype=np.float32)
        pulls = np.exp(np.maximum(rates * ages, -30)) * share
        probes = unit(pulls.astype(np.float32) @ vectors)
        now, micro, macro = np.maximum(probes @ vectors.T, 0)
        return now, MICRO_SHARE * micro + MACRO_SHARE * macro

    def _spread(self, match: Floats) -> Floats:
        """An answer follows its question, and code sits beside the line that matched."""
        around = np.convolve(match, [0.2, 0.3, 0, 0.5, 0.2])[2:-2]
        return match + self.weights.neighbours * around

    def _mentions(self, ages: Ints) -> Floats:
        """How much each span's subject, such as the file that it shows, is still spoken of."""
        subjects = np.fromiter(self._subject_numbers, np.int64)
        places, spans = self.grid.find(subjects)
        strength = self._voices.values[spans] * np.exp(-self.weights.subject_decay * ages[spans])
        heat: Floats = np.log1p(np.bincount(places, strength, len(subjects)))
        return heat[self._subjects.values]


def unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled: Floats = rows / np.maximum(lengths, 1e-12)[:, None]
    return scaled

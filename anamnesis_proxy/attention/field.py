"""Each span's intensity, from 0 to 1. Its odds are a sum:

    presence × (1 + anchors) × (1 + mentions)  +  match, if a person has just asked something

Presence starts at the span's salience and decays with each turn. The anchors are moving averages
of the turns, a quick one and a slow one. Mentions are those of the span's subject, such as its
file. Nothing depends on when or how often this was computed, so a history that is indexed again
scores the same.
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
STRONGEST_WORDS = 3.0  # a long message matches no better than three rare words do
SHARPNESS = 1.5  # one good match is worth more than two fair ones
NEIGHBOURS = np.array([0.2, 0.3, 0, 0.5, 0.2])  # the third is the span itself; answers follow
TOPIC = np.pad(NEIGHBOURS, 5) + 0.1
ANCHOR_COSINE = 4.0  # puts a cosine on the scale of a match by words
MENTION_DECAY = 0.05
BATCH = 512
# A turn that has only these names nothing, and leans on the anchors.
FILLERS = frozenset(
    bags(
        [
            "again ahead another back continue else fine first get go good great keep know last let more"
            " next no now ok okay one other please rest right same second sure tell thanks thing third"
            " try well yes"
        ]
    ).keys.tolist()
)


class Embedder(Protocol):
    dim: int

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        """One row for each text: of length 1, or 0 if nothing is known of the text."""


@dataclass(frozen=True)
class Weights:
    """How much each part of the score counts. Zero switches it off."""

    words: float = 0.5
    meaning: float = 1.0
    neighbours: float = 1.0
    named_subject: float = 0.5
    micro: float = 1.0
    macro: float = 1.0
    mentions: float = 2.0
    decay_rate: float = 0.3
    fade: float = 0.6  # presence falls as (1 + decay_rate × age) to this power


class Attention:
    def __init__(self, dim: int, weights: Weights) -> None:
        self.weights = weights
        self.grid = TexGrid()
        self._turns = Column(np.int32)
        self._voices = Column(np.float32)
        self._saliences = Column(np.float32)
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
        turns: ArrayLike,
        voices: ArrayLike,
        saliences: ArrayLike,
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
        self._turns.extend(len(texts), turns)
        self._voices.extend(len(texts), voices)
        self._saliences.extend(len(texts), saliences)

    def truncate(self, count: int) -> None:
        for column in (
            self.grid,
            self._turns,
            self._voices,
            self._saliences,
            self._subjects,
            self._vectors,
        ):
            column.truncate(count)

    def intensity(self, asked: bool = True) -> Floats:
        weights, ages = self.weights, self.ages
        cosines = self._cosines(ages)
        anchors = self._anchors(ages, cosines)
        presence = self._saliences.values * (1 + weights.decay_rate * ages) ** -weights.fade
        odds = presence * (1 + anchors) * (1 + weights.mentions * self._mentions(ages))
        if asked:
            odds += self._match(ages, cosines, anchors)
        # Rounded, so that the order of the sums above cannot reorder equal spans.
        intensity: Floats = (odds / (1 + odds)).astype(np.float32)
        return intensity

    def names(self) -> tuple[Bags, Floats]:
        """Every mention of a name, ordered by name, and what each mention still counts."""
        mentions = self.grid.postings(first_key=NAME_FLAG)
        strength = self._voices.values / (1 + self.weights.decay_rate / 3 * self.ages)
        return mentions, strength[mentions.owners]

    def _match(self, ages: Ints, cosines: Floats, anchors: Floats) -> Floats:
        weights, is_old = self.weights, ages > 0
        words, keys = self._score_words(1, self._voices.values)
        words *= min(1.0, STRONGEST_WORDS / max(words[is_old].max(initial=0), 1e-9))
        match = (weights.words * words + weights.meaning * cosines[0]) ** SHARPNESS * is_old
        is_named = np.array([subject in keys for subject in self._subject_numbers])
        named = 1 + weights.named_subject * is_named[self._subjects.values]
        vagueness = 0.3 ** len(keys - FILLERS)
        followed: Floats = self._spread(match) * named + vagueness * anchors
        return followed

    def _anchors(self, ages: Ints, cosines: Floats) -> Floats:
        """The micro anchor is kept in words too, since identifiers have no embedding."""
        words, _ = self._score_words(MICRO_TURNS, self._voices.values * (1 - MICRO_ALPHA) ** ages)
        micro = self._spread(words * (ages > 0)) + ANCHOR_COSINE * MICRO_SHARE * cosines[1]
        anchors: Floats = (
            self.weights.micro * micro
            + ANCHOR_COSINE * self.weights.macro * MACRO_SHARE * cosines[2]
        )
        return anchors

    def _score_words(self, turns: int, strength: Floats) -> tuple[Floats, set[int]]:
        """BM25 against the terms of the last turns, and those terms."""
        first = int(self._turns.values.searchsorted(self._turns.values[-1] - turns + 1))
        keys, spans = self.grid.postings(first_document=first)
        starts = np.flatnonzero(run_starts(keys))
        scores = self.grid.score(keys[starts], np.maximum.reduceat(strength[spans], starts))
        return scores, set(keys[starts].tolist())

    def _cosines(self, ages: Ints) -> Floats:
        """Three rows: with the newest turn, with the micro anchor, and with the macro anchor."""
        vectors, voices, turns = self._vectors.values, self._voices.values, self._turns.values
        share = voices / np.bincount(turns, voices)[turns]  # each turn counts once
        rates = np.log([[1e-9], [1 - MICRO_ALPHA], [1 - MACRO_ALPHA]])
        pulls = np.exp(np.maximum(rates * ages, -30)) * share
        cosines: Floats = np.maximum(unit(pulls.astype(np.float32) @ vectors) @ vectors.T, 0)
        return cosines

    def _spread(self, match: Floats) -> Floats:
        """An answer follows its question, and a topic lasts for a while."""
        reach = len(TOPIC) // 2
        return match + self.weights.neighbours * np.convolve(match, TOPIC)[reach:-reach]

    def _mentions(self, ages: Ints) -> Floats:
        subjects = np.fromiter(self._subject_numbers, np.int64)
        places, spans = self.grid.find(subjects)
        strength = self._voices.values[spans] * np.exp(-MENTION_DECAY * ages[spans])
        heat: Floats = np.log1p(np.bincount(places, strength, len(subjects)))[self._subjects.values]
        return heat


def unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled: Floats = rows / np.maximum(lengths, 1e-12)[:, None]
    return scaled

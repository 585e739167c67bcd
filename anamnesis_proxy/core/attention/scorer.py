"""Each span's intensity, from 0 to 1. Its odds are a sum:

    presence × (1 + anchors) × (1 + mentions)  +  match, if a person has just asked something

Presence starts at the span's salience and decays with each turn. The anchors are moving averages
of the turns, a quick one and a slow one. Mentions are those of the span's subject, such as its
file. Nothing depends on when or how often this was computed, so a history that is indexed again
scores the same.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from ..tuning import Tuning
from .arrays import Column, Flags, Floats, Ints, run_starts
from .grid import TexGrid
from .terms import NAME_FLAG, Bags, bags

ACTIVE, WARM = 0.7, 0.3
MICRO_TURNS = 6  # after these, the micro anchor has kept under a tenth of a turn
SHARPNESS = 1.5  # one good match is worth more than two fair ones
NEIGHBOURS = np.array([0.2, 0.3, 0, 0.5, 0.2])  # the third is the span itself; answers follow
TOPIC = np.pad(NEIGHBOURS, 5) + 0.1
ANCHOR_COSINE = 4.0  # puts a cosine on the scale of a match by words
VAGUENESS = (2.0, 0.5, 0.15)  # how much the anchors count, by the terms in the question
SHORT_TURN = 8  # terms; a longer turn pulls the anchors no harder
FEW_SPANS = 8  # among so few, no match is usual
MENTION_DECAY = 0.05
USUAL_TERMS = 15
BATCH = 512
# A turn that has only these names nothing, and leans on the anchors.
FILLERS = bags([
    "again ahead another back continue else fine first get go good great keep know last let more"
    " next no now ok okay one other please rest right same second sure tell thanks thing third"
    " try well yes"
]).keys  # fmt: skip


class Embedder(Protocol):
    dim: int

    def embed(self, texts: Sequence[str], terms: Bags) -> Floats:
        """One row for each text: of length 1, or 0 if nothing is known of the text."""


class Signals(NamedTuple):
    """What the scorer is told of one span."""

    text: str
    turn: int
    voice: float  # how much a mention in it counts
    salience: float
    fade: float  # how fast its presence decays
    subject: int = 0  # the key of its file's name, or of its speaker's


class Scorer:
    def __init__(self, dim: int, tuning: Tuning) -> None:
        self._tuning = tuning
        self.grid = TexGrid()
        self._turns = Column(np.int32)
        self._voices = Column(np.float32)
        self._saliences = Column(np.float32)
        self._fades = Column(np.float32)
        self._asks = Column(np.int8)
        self._subjects = Column(np.int32)
        self._vectors = Column(np.float32, dim)
        self._subject_numbers = {0: 0}
        self._intensities: dict[bool, Floats] = {}

    def __len__(self) -> int:
        return len(self.grid)

    @property
    def nbytes(self) -> int:
        return self.grid.nbytes + self._vectors.nbytes + 5 * self._turns.nbytes

    @property
    def saliences(self) -> Floats:
        return self._saliences.values

    @property
    def ages(self) -> Ints:
        """Turns since each span."""
        ages: Ints = self._turns.values[-1:] - self._turns.values
        return ages

    def add(self, spans: Sequence[Signals], embedder: Embedder | None) -> None:
        texts, turns, voices, saliences, fades, subjects = zip(*spans, strict=True)
        for start in range(0, len(texts), BATCH):
            batch = texts[start : start + BATCH]
            terms = bags(batch)
            self.grid.add(len(batch), terms)
            says = ~np.isin(terms.keys, FILLERS)
            meant = Bags(terms.keys[says], terms.owners[says])
            self._vectors.extend(len(batch), embedder.embed(batch, meant) if embedder else 0)
        numbers = self._subject_numbers
        self._subjects.extend(len(texts), [numbers.setdefault(s, len(numbers)) for s in subjects])
        self._turns.extend(len(texts), turns)
        self._voices.extend(len(texts), voices)
        self._saliences.extend(len(texts), saliences)
        self._fades.extend(len(texts), fades)
        self._asks.extend(len(texts), [text.rstrip().endswith(("?", "？")) for text in texts])
        self._intensities.clear()

    def truncate(self, count: int) -> None:
        self.grid.truncate(count)
        for column in (self._turns, self._voices, self._saliences, self._fades, self._subjects):
            column.truncate(count)
        self._vectors.truncate(count)
        self._asks.truncate(count)
        self._intensities.clear()

    def intensity(self, asked: bool = True) -> Floats:
        """With `asked`, the newest turn is a question, and the match to it counts most."""
        if asked not in self._intensities:
            self._intensities[asked] = self._intensity(asked)
        return self._intensities[asked]

    def _intensity(self, asked: bool) -> Floats:
        tuning, ages = self._tuning, self.ages
        cosines = self._cosines(ages)
        presence = self.saliences * (1 + tuning.decay_rate * ages) ** -self._fades.values
        mentions = tuning.mentions * self._mentions(ages)
        odds = presence * (1 + self._context(ages, cosines)) * (1 + mentions)
        if asked:
            odds = (
                tuning.backdrop * odds
                + self._answer(ages, cosines) * self._substance() ** tuning.substance
            )
        # Rounded, so that the order of the sums above cannot reorder equal spans.
        intensity: Floats = (odds / (1 + odds)).astype(np.float32)
        return intensity

    def names(self) -> tuple[Bags, Floats]:
        """Every mention of a name, ordered by name, and what each mention still counts."""
        mentions = self.grid.postings(first_key=NAME_FLAG)
        strength = self._voices.values / (1 + self._tuning.decay_rate * self.ages)
        return mentions, strength[mentions.owners]

    def _context(self, ages: Ints, cosines: Floats) -> Floats:
        """The match to the anchors. The micro anchor has words too: names have no embedding."""
        strength = self._voices.values * (1 - self._tuning.micro_rate) ** ages
        words = self.grid.score(*self._terms(MICRO_TURNS, strength, np.maximum))
        micro = (
            self._spread(words * (ages > 0)) + ANCHOR_COSINE * self._tuning.micro_share * cosines[1]
        )
        # What lasts should not be ranked by the topic of the moment.
        micro *= self._fades.values >= np.float32(self._tuning.traffic_fade)
        macro = ANCHOR_COSINE * (1 - self._tuning.micro_share) * cosines[2]
        context: Floats = self._tuning.micro_anchor * micro + self._tuning.macro_anchor * macro
        return context

    def _answer(self, ages: Ints, cosines: Floats) -> Floats:
        """The match to the question. The less it names, the more the anchors ask in its place."""
        tuning = self._tuning
        keys, strengths = self._terms(1, self._voices.values.clip(max=1), np.maximum)
        answer = self._match(keys, strengths, cosines[0], ages > 0, least=3)
        is_named = np.isin(np.fromiter(self._subject_numbers, np.int64), keys)
        answer *= 1 + tuning.named_subject * is_named[self._subjects.values]
        if len(keys) < len(VAGUENESS):
            turns = self._turns.values
            turn_lengths = SHORT_TURN + np.bincount(turns, self.grid.lengths)
            share = self._voices.values**2 / turn_lengths[turns]
            anchors = (
                (self._tuning.micro_rate, self._tuning.micro_share * tuning.micro_anchor),
                (self._tuning.macro_rate, (1 - self._tuning.micro_share) * tuning.macro_anchor),
            )
            for (alpha, weight), meaning in zip(anchors, cosines[1:], strict=True):
                terms, pulls = self._terms(int(3 / alpha), share * (1 - alpha) ** ages, np.add)
                focus = (pulls / pulls.max(initial=1e-9)) ** 2
                match = self._match(terms, focus, meaning, ages > 1.5 / alpha, least=0.3)
                answer += VAGUENESS[len(keys)] * weight * match
        return answer

    def _substance(self) -> Floats:
        """Favours spans that tell something: with rare terms, new terms, or an answer in them."""
        keys, spans = self.grid.postings()
        is_first = run_starts(keys)
        frequencies = np.diff(np.flatnonzero(is_first), append=len(keys))
        rarity = (self.grid.rarity(frequencies) ** 3).repeat(frequencies)
        rare, new = (np.bincount(spans, each, len(self)) for each in (rarity, is_first))
        answers = np.exp(0.15 * (np.roll(self._asks.values, 1) - self._asks.values))
        told: Floats = ((1 + rare) * USUAL_TERMS / (USUAL_TERMS + 3 * self.grid.lengths)) ** 0.25
        substance: Floats = told * (1 + new) ** 0.1 * answers
        return substance

    def _match(
        self, keys: Ints, strengths: Floats, cosines: Floats, is_old: Flags, least: float
    ) -> Floats:
        """By words and by meaning. The turns that make up the query would match themselves best."""
        words, is_earlier = self.grid.score(keys, strengths), self.ages > 0
        best = words[is_old & (self._saliences.values > 0)].max(initial=0)
        words = np.minimum(words / max(best, min(least, words.max()), 0.01), 1)
        match = (self._tuning.words * words + self._tuning.meaning * cosines) * is_earlier
        # What most spans reach would add up among neighbours, and bury a lone good match.
        usual = np.median(np.append(match[self._saliences.values > 0], np.zeros(FEW_SPANS)))
        return self._spread(np.maximum(match - 0.75 * usual, 0) ** SHARPNESS)

    def _terms(self, turns: int, strength: Floats, combine: np.ufunc) -> tuple[Ints, Floats]:
        """The terms of the last turns, each with the combined strength of its spans."""
        first = int(self._turns.values.searchsorted(self._turns.values[-1] - turns + 1))
        keys, spans = self.grid.postings(first_document=first)
        starts = np.flatnonzero(run_starts(keys))
        says = ~np.isin(keys[starts], FILLERS)
        return keys[starts][says], combine.reduceat(strength[spans], starts)[says]

    def _cosines(self, ages: Ints) -> Floats:
        """Three rows: with the newest turn, with the micro anchor, and with the macro anchor."""
        vectors, voices, turns = self._vectors.values, self._voices.values, self._turns.values
        share = voices**3 / np.bincount(turns, voices)[turns]  # a turn counts by who spoke in it
        rates = np.log([[1e-9], [1 - self._tuning.micro_rate], [1 - self._tuning.macro_rate]])
        pulls = (np.exp(np.maximum(rates * ages, -30)) * share).astype(np.float32)
        # An average of many turns resembles every span, unless what they all share is taken out.
        pulls[1:] -= pulls[1:].mean(axis=1, keepdims=True)
        anchors = unit(np.einsum("as,sd->ad", pulls, vectors))  # `@` would wake BLAS's threads
        positive: Floats = np.maximum(np.einsum("ad,sd->as", anchors, vectors), 0)
        return positive

    def _spread(self, match: Floats) -> Floats:
        """An answer follows its question, and a topic lasts for a while."""
        margin = len(TOPIC) // 2
        return match + self._tuning.neighbours * np.convolve(match, TOPIC)[margin:-margin]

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

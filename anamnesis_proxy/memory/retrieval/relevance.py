"""Decides which stored passages a text calls for. Most texts call for none.

Search ranks whatever matches at all. This must also say no. A fact or a lesson comes when the
text and it are about the same thing. A passage of a file comes only when it holds what a question
asks about; an agent can search for the rest.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...core.attention.arrays import Flags, Floats, Ints
from ...core.attention.terms import bags
from ...embedding.static import StaticEmbedder
from .index import Index
from .passages import Genre, Passage
from .topic import Topic, topic

LEAST_FIT = 0.26  # of a note: the geometric mean of its share of the text and the text's of it
LEAST_MATCH = 0.6  # in rare words
STRICTER = 1.6  # for an error message, and for a match by shop talk alone
LONG_TEXT, LONG_NOTE = 8.0, 12.0  # in rare words; beyond these, length is not held against them
LEAST_SHARES = {Genre.PROSE: 0.55, Genre.CODE: 0.95}  # of a question
LEAST_MATCHES = {Genre.PROSE: 0.4, Genre.CODE: 2.0}  # in rare words
MOST_READ = 12  # passages whose text is looked at
RUNNER_UP = 0.75  # of the best fit
MOST_PASSAGES = 3
EXPANDED_TERMS = 24  # a longer text has words enough of its own
PLAIN_WORD = 0.8  # what a word counts, with no table to tell the common from the rare
PRIOR_DOCUMENTS = 100  # so that a word is not rare merely because the store is small
LONGEST_TEXT = 4_000
MOST_QUESTIONS = 3
_QUESTION = re.compile(
    r"(?:^|(?<=[.!?] )|(?<=[。！？]))(?:(?:[^.!?。！？\n]|\.\w){4,200}[?？؟]"
    r"|(?i:how|what|which|where|when|who|why) (?:[^.!?\n]|\.\w){4,200})",
    re.MULTILINE,
)
_FAVOUR = re.compile(r"(?:can|could|would|will) you (?!tell|explain|remind)", re.IGNORECASE)


class Match(NamedTuple):
    fit: float
    passage: Passage


def for_words(index: Index, text: str, embedder: StaticEmbedder | None) -> list[Match]:
    """For what a person wrote: as a whole, and each of its last questions alone."""
    half = LONGEST_TEXT // 2
    ends = text if len(text) <= LONGEST_TEXT else f"{text[:half]}\n{text[-half:]}"
    found = (question.strip() for question in _QUESTION.findall(ends))
    questions = [question for question in found if not _FAVOUR.match(question)][-MOST_QUESTIONS:]
    matches: list[Match] = []
    with index:
        for each in dict.fromkeys([text.strip(), *questions]) if len(index.grid) else ():
            overlap = _Overlap(index, topic(each[:LONGEST_TEXT]), embedder)
            notes = overlap.notes(is_question=each in questions)
            matches += _leading([*notes, *(overlap.files() if each in questions else ())])
    return matches


def for_failure(index: Index, errors: list[str], embedder: StaticEmbedder | None) -> list[Match]:
    """For each line of a failing command's errors. A file that holds such words is no help."""
    with index:
        lines = errors if len(index.grid) else ()
        overlaps = (_Overlap(index, topic(line[:LONGEST_TEXT]), embedder) for line in lines)
        return [m for overlap in overlaps for m in _leading([*overlap.notes(STRICTER)])]


def _leading(matches: list[Match]) -> list[Match]:
    best = sorted(matches, key=lambda match: -match.fit)[:MOST_PASSAGES]
    return [match for match in best if match.fit >= RUNNER_UP * best[0].fit]


class _Overlap:
    """Which passages hold which of a topic's terms, or a word of like meaning."""

    def __init__(self, index: Index, about: Topic, embedder: StaticEmbedder | None) -> None:
        self._index, self._topic = index, about
        keys = about.keys
        self._weights = about.weights * (embedder.informativeness(keys) if embedder else PLAIN_WORD)
        places, documents = index.grid.find(keys)
        strengths: Floats = np.ones(len(places))
        if embedder and len(keys) <= EXPANDED_TERMS:
            origins, alike, cosines = embedder.neighbours(keys)
            found, holders = index.grid.find(alike)
            places, documents = np.append(places, origins[found]), np.append(documents, holders)
            strengths = np.append(strengths, cosines[found])
            # Each key counts once for each passage, by its closest word there.
            order = np.argsort(-strengths, kind="stable")
            chosen = order[np.unique((documents * len(keys) + places)[order], return_index=True)[1]]
            places, documents, strengths = places[chosen], documents[chosen], strengths[chosen]
        self._places, self._documents, self._strengths = places, documents, strengths

    def notes(self, strictness: float = 1.0, is_question: bool = False) -> Iterator[Match]:
        matched, weights = self._matched(self._index.genres == Genre.NOTE)
        least = LEAST_MATCH * strictness
        least = min(least, 0.95 * weights.sum()) if is_question else least
        if not len(numbers := np.flatnonzero((matched >= least) & (matched > 0))):
            return
        matched, sizes = matched[numbers], self._index.grid.lengths[numbers] * weights.mean()
        of_note = np.minimum(matched / np.minimum(sizes, LONG_NOTE), 1)
        fits = np.sqrt(of_note * np.maximum(matched / weights.sum(), matched / LONG_TEXT * of_note))
        particular = self._documents[self._topic.is_particular[self._places]]
        fits[~np.isin(numbers, particular)] *= strictness / STRICTER
        for fit, passage in self._best(numbers, fits, LEAST_FIT * strictness, MOST_PASSAGES):
            yield Match(1 + fit, passage)  # ahead of a file's passage that fits as well

    def files(self) -> Iterator[Match]:
        for genre in LEAST_SHARES if self._topic.may_concern_files else ():
            matched, weights = self._matched(self._index.genres == genre)
            numbers = np.flatnonzero(matched >= LEAST_MATCHES[genre])
            shares = matched[numbers] / weights.sum()
            for share, passage in self._best(numbers, shares, LEAST_SHARES[genre], MOST_READ):
                yield Match(share + self._focus(passage, weights), passage)

    def _matched(self, among: Flags) -> tuple[Floats, Floats]:
        """How much of the topic's weight each of these passages holds, and its terms' weights."""
        chosen = among[self._documents]
        places, strengths = self._places[chosen], self._strengths[chosen]
        holders = np.bincount(places[strengths == 1], minlength=len(self._weights))
        whole = among.sum() + PRIOR_DOCUMENTS
        weights = self._weights * np.log(whole / (np.maximum(holders, 1) + 1)) / np.log(whole / 2)
        matched = np.bincount(self._documents[chosen], strengths * weights[places], len(among))
        return matched.astype(float), weights

    def _best(self, numbers: Ints, fits: Floats, least: float, most: int) -> Iterator[Match]:
        order = np.argsort(-fits, kind="stable")[:most]
        best = {int(numbers[n]): float(fits[n]) for n in order if fits[n] >= least}
        return (Match(best[n], passage) for n, passage in self._index.passages(list(best)).items())

    def _focus(self, passage: Passage, weights: Floats) -> float:
        """Up to 1, if the topic stands in its title and within one of its paragraphs."""
        terms = bags([passage.title, *passage.text.split("\n\n")])
        held = (terms.keys[:, None] == self._topic.keys) @ weights
        shares = np.bincount(terms.owners, held, 2) / weights.sum()
        return float(shares[0] + shares[1:].max()) / 2

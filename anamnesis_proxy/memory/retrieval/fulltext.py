"""Ranks lessons with SQLite's FTS5.

FTS5 is given our own terms, as hexadecimal keys. So any script works, no query can be taken for
FTS5 syntax, and the index holds no text.
"""

from collections.abc import Iterator

import numpy as np

from ...core.attention.terms import packed_keys, query_words
from ...store.derived import Derived
from ...store.entries import ACTIVE, Entries, Scope
from ..entries.rules import searchable

REINFORCEMENT = 0.25  # each doubling of the repeats adds this share to a match
MOST_TERMS = 200


def ranked_ids(entries: Entries, derived: Derived, scope: Scope, query: str) -> list[int]:
    """The scope's active lessons that match, best first."""

    def terms_of(ids: list[int]) -> Iterator[tuple[int, str]]:
        for entry in entries.by_id(scope.owner, ids):
            yield entry.id, _terms(np.frombuffer(packed_keys(searchable(entry)), np.int64).tolist())

    if not (words := query_words(query[:10_000])[:MOST_TERMS]):
        return []
    repeats = {h.id: h.reinforced for h in entries.heads(scope, kind="lesson", statuses=ACTIVE)}
    alternatives = (
        f"k{word.key:x} OR ({_terms(word.pieces)})" if word.pieces else f"k{word.key:x}"
        for word in words
    )
    place = (scope.owner, entries.mark(scope.owner).epoch)
    matches = derived.match_lessons(place, set(repeats), terms_of, " OR ".join(alternatives))
    scores = {
        id_: match * (1 + REINFORCEMENT * (repeats[id_].bit_length() - 1) + 0.001 * repeats[id_])
        for id_, match in matches.items()
        if id_ in repeats
    }
    return sorted(scores, key=lambda id_: (-scores[id_], -id_))


def _terms(keys: list[int] | tuple[int, ...]) -> str:
    return " ".join(f"k{key:x}" for key in keys)

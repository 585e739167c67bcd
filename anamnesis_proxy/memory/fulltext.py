"""Ranks lessons with SQLite's FTS5.

FTS5 is given our own terms, as hexadecimal keys. So any script works, no query can be taken for
FTS5 syntax, and the index holds no text.
"""

import numpy as np

from ..core.attention.terms import packed_keys, query_words
from ..store.entries import ACTIVE_LESSONS, Entries, Scope
from ..store.sqlite import SQLite
from .rules import searchable

REINFORCEMENT = 0.25  # each doubling of the repeats adds this share to a match
MOST_TERMS = 200


def ranked_ids(entries: Entries, derived: SQLite, scope: Scope, query: str) -> list[int]:
    """The scope's active lessons that match, best first."""
    words = query_words(query[:10_000])[:MOST_TERMS]
    if not words:
        return []
    repeats: dict[int, int] = dict(entries.columns(scope, "id, reinforced", ACTIVE_LESSONS))
    epoch = entries.mark(scope.owner).epoch
    _add_missing(entries, derived, scope.owner, epoch, set(repeats))
    alternatives = (
        f"k{word.key:x} OR ({_terms(word.pieces)})" if word.pieces else f"k{word.key:x}"
        for word in words
    )
    matches = derived.run(
        "SELECT id, -bm25(lessons) FROM lessons CROSS JOIN lesson_rows ON row = lessons.rowid"
        " WHERE lessons MATCH ? AND owner = ? AND epoch = ?",
        (" OR ".join(alternatives), scope.owner, epoch),
    )
    scores = {
        id_: match * (1 + REINFORCEMENT * (repeats[id_].bit_length() - 1) + 0.001 * repeats[id_])
        for id_, match in matches
        if id_ in repeats
    }
    return sorted(scores, key=lambda id_: (-scores[id_], -id_))


def _add_missing(entries: Entries, derived: SQLite, owner: str, epoch: str, ids: set[int]) -> None:
    def missing() -> list[int]:
        known = derived.run(
            "SELECT id FROM lesson_rows WHERE owner = ? AND epoch = ?", (owner, epoch)
        )
        return sorted(ids.difference(id_ for (id_,) in known))

    if not missing():
        return
    with derived.transaction():
        for entry in entries.by_id(owner, missing()):  # another process may have been first
            keys = np.frombuffer(packed_keys(searchable(entry)), np.int64).tolist()
            insert = "INSERT INTO lesson_rows VALUES (NULL, ?, ?, ?) RETURNING row"
            ((row,),) = derived.run(insert, (owner, epoch, entry.id))
            derived.run("INSERT INTO lessons (rowid, terms) VALUES (?, ?)", (row, _terms(keys)))


def _terms(keys: list[int] | tuple[int, ...]) -> str:
    return " ".join(f"k{key:x}" for key in keys)

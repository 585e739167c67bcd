"""Files recoveries from traffic as candidates. Nobody is given one before a person approves it."""

import time
from functools import partial

from msgspec.structs import replace

from ..core.history.history import History
from ..store.chores import Chores
from ..store.database import Database
from ..store.entries import Content, Entries, Scope
from . import rules
from .merging import propose
from .recoveries import recoveries


def capture(chores: Chores, scope: Scope, history: History, first: int) -> None:
    """The request only looks at its new results. Redacting and storing happen later."""
    for failed_at, lesson in recoveries(history, first):
        chores.add(partial(_file, scope, history.hashes[failed_at], lesson))


def _file(scope: Scope, failure: bytes, lesson: Content, database: Database) -> None:
    from .secrets import redacted

    fields = ("title", "problem", "text", "evidence")
    texts = {name: redacted(rules.storable(getattr(lesson, name))) for name in fields}
    clean = replace(lesson, **texts)
    with Entries(database).writing(scope.owner) as writer:
        claim = "INSERT INTO captures VALUES (?, ?, ?) ON CONFLICT DO NOTHING RETURNING 1"
        if database.run(claim, (scope.owner, failure, time.time())):  # once, however often resent
            propose(writer, rules.lesson(clean, scope.project))

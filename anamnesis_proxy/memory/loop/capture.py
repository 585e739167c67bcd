"""Files recoveries from traffic as candidates. Nobody is given one before a person approves it."""

from functools import partial

from msgspec.structs import replace

from ...core.history.history import History
from ...store.database import Database
from ...store.entries import Content, Entries, Scope
from ...store.jobs import BackgroundJobs
from ..entries import rules
from ..entries.merging import propose
from .recoveries import recoveries


def capture(jobs: BackgroundJobs, scope: Scope, user: str, history: History, first: int) -> None:
    """The request only looks at its new results. Redacting and storing happen later."""
    for failed_at, lesson in recoveries(history, first):
        jobs.add(partial(_file, scope, user, history.hashes[failed_at], lesson))


def _file(scope: Scope, user: str, failure: bytes, lesson: Content, database: Database) -> None:
    from ..project.secrets import redacted

    fields = ("title", "problem", "text", "evidence")
    texts = {name: redacted(rules.storable(getattr(lesson, name))) for name in fields}
    clean = replace(lesson, **texts)
    with Entries(database).writing(scope.owner) as writer:
        if writer.claim(failure):
            propose(
                writer, replace(rules.lesson(clean, scope.project), author=user), is_captured=True
            )

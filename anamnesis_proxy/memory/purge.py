"""Erases a team, a user or a key."""

from typing import NamedTuple

from ..config.caller import Caller
from ..store import erasure
from ..store.counts import CountsFile
from ..store.ledger import anonymous
from .retrieval.library import Library


class Purged(NamedTuple):
    removed: int  # ledger rows and reports
    entries: int  # versions of facts and lessons


def purge(library: Library, caller: Caller, with_memory: bool) -> Purged:
    """Other replicas drop their counts within a minute, and their indexes on next use."""
    database = library.database
    rows = erasure.purge_traffic(database, caller)
    entries, owners = erasure.purge_memory(database, caller) if with_memory else (0, set())
    database.scrub()
    for owner in owners:
        library.derived.clear(owner)
    library.changed()
    CountsFile(library.settings.home).drop({anonymous(caller.owner)})
    return Purged(rows, entries)

"""Removes all that the store has of one team, user or key."""

import time

from ..config.caller import Caller
from .database import Database, insertion
from .entries import Entries
from .ledger import anonymous
from .retention import OWNERS_TABLES, PERSONAL_TABLES


def purge_traffic(database: Database, caller: Caller) -> int:
    """The ledger rows and reports of the caller's team, user or key. Returns how many.

    A hash of each owner stays for a while. By it, other workers know to drop their counts, and to
    distrust thinking that followed a view which is now gone.
    """
    column, value = ("user_id", caller.user) if caller.user else ("key_id", caller.key)
    if caller.team or not value:
        column, value = "owner", caller.owner
    deletions = [(table, column, value) for table in PERSONAL_TABLES]
    deletions += ((table, "owner", caller.owner) for table in OWNERS_TABLES)
    with database.transaction():
        keys = f"SELECT key_id FROM totals WHERE {column} = ?"
        database.run(f"DELETE FROM names WHERE kind = 'key' AND id IN ({keys})", (value,))
        owners = [
            owner
            for table, name, wanted in deletions
            for (owner,) in database.run(
                f"DELETE FROM {table} WHERE {name} = ? RETURNING owner", (wanted,)
            )
        ]
        rows = [
            (anonymous(o), int(o == caller.owner), time.time()) for o in {*owners, caller.owner}
        ]
        database.run_many(insertion("purges", ("owner_hash", "is_whole", "sent_at")), rows)
    return len(owners)


def purge_memory(database: Database, caller: Caller) -> tuple[int, set[str]]:
    """The caller's own memory, and what a user wrote into others'. How many entries, and whose."""
    entries = Entries(database)
    query = "SELECT DISTINCT owner, author FROM entries WHERE author <> '' AND owner <> ?"
    written = database.run(query, (caller.owner,))
    others = {owner for owner, author in written if caller.user in author.split("\n")}
    count = 0
    for owner in others:
        with entries.writing(owner) as writer:
            count += writer.erase_written_by(caller.user)
    with database.transaction():
        own = database.run("DELETE FROM entries WHERE owner = ? RETURNING 1", (caller.owner,))
        for table in ("owners", "forgotten"):
            database.run(f"DELETE FROM {table} WHERE owner = ?", (caller.owner,))
    return count + len(own), {*others, caller.owner}


def purged_since(database: Database, since: float) -> dict[bytes, float]:
    """The hashes of the owners that were purged whole, each with when."""
    query = "SELECT owner_hash, max(sent_at) FROM purges WHERE is_whole = 1 AND sent_at > ?"
    return dict(database.run(f"{query} GROUP BY 1", (since,)))

"""Removes ledger rows and reports: those that have lain unused, or all of one caller's."""

from ..caller import Caller
from .database import Database, Row
from .ledger import DAY

ROWS_PER_DELETE = 2_000  # requests wait for the same lock
PERSONAL_TABLES = ("prefixes", "views", "cuts", "requests")
EXPIRING_TABLES = (*PERSONAL_TABLES, "captures")


def is_due(database: Database, now: float, days: float) -> bool:
    return any(_oldest(database, table, now, days, limit=1) for table in EXPIRING_TABLES)


def expire(database: Database, now: float, days: float) -> None:
    for table in EXPIRING_TABLES:
        while rows := _oldest(database, table, now, days, ROWS_PER_DELETE):
            database.run(f"DELETE FROM {table} WHERE sent_at <= ?", rows[-1])


def purge(database: Database, caller: Caller) -> int:
    """All rows of the caller's team, user or key, whichever it names; returns how many."""
    column, value = ("user_id", caller.user) if caller.user else ("key_id", caller.key)
    if caller.team or not value:
        column, value = "owner", caller.owner
    with database.transaction():
        count = sum(
            len(database.run(f"DELETE FROM {table} WHERE {column} = ? RETURNING 1", (value,)))
            for table in PERSONAL_TABLES
        )
    database.scrub()
    return count


def _oldest(database: Database, table: str, now: float, days: float, limit: int) -> list[Row]:
    # A cut's time is renewed once a day, so it may be that much younger than it says.
    cutoff = now - DAY * (days + 1 if table == "cuts" else days)
    query = f"SELECT sent_at FROM {table} WHERE sent_at < ? ORDER BY sent_at LIMIT ?"
    return database.run(query, (cutoff, limit))

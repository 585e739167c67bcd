"""Removes the ledger rows and reports that have lain unused."""

from .database import Database, Row
from .ledger import DAY

ROWS_PER_DELETE = 2_000  # requests wait for the same lock
PERSONAL_TABLES = ("prefixes", "views", "cuts", "requests", "conversations", "totals")
OWNERS_TABLES = ("captures", "trials")
EXPIRING_TABLES = (*PERSONAL_TABLES, *OWNERS_TABLES, "purges")


def is_due(database: Database, now: float, days: float) -> bool:
    return any(_oldest(database, table, now, days, limit=1) for table in EXPIRING_TABLES)


def expire(database: Database, now: float, days: float) -> None:
    for table in EXPIRING_TABLES:
        while rows := _oldest(database, table, now, days, ROWS_PER_DELETE):
            database.run(f"DELETE FROM {table} WHERE sent_at <= ?", rows[-1])
    database.scrub()


def _oldest(database: Database, table: str, now: float, days: float, limit: int) -> list[Row]:
    # A cut's time is renewed once a day, so it may be that much younger than it says.
    cutoff = now - DAY * (days + 1 if table == "cuts" else days)
    query = f"SELECT sent_at FROM {table} WHERE sent_at < ? ORDER BY sent_at LIMIT ?"
    return database.run(query, (cutoff, limit))

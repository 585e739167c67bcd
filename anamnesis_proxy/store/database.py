"""What the store asks of a database. Queries are plain SQL that SQLite and Postgres both take."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..common.errors import UserError

Row = tuple[Any, ...]


class StoreError(UserError):
    """The store cannot be used now. The message says why, and holds no stored text."""


class StoreBusyError(StoreError):
    """Another process is writing."""


class Database(Protocol):
    name: str  # where it is, without any password
    staleness: float  # seconds for which a reader may trust what it has cached

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        """Run one statement, with `?` for each value."""

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, and one writer at a time."""

    def scrub(self) -> None:
        """Remove what deleted rows have left in the database's files, where that can be done."""

    def compact(self) -> None:
        """Upkeep that may take long, and so is done only by command."""

    def close(self) -> None: ...


def connect(database: Database) -> None:
    """Open the database now, which brings it up to this release's format."""
    database.run("SELECT 1")


def is_read(sql: str) -> bool:
    return sql.startswith("SELECT")


def slots(values: Collection[object]) -> str:
    return ", ".join("?" * len(values))


def insertion(table: str, columns: Collection[str]) -> str:
    """It names its columns, so that it still works when a later release has added one."""
    return f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({slots(columns)})"


def where(tests: Mapping[str, object]) -> tuple[str, list[object]]:
    """All the tests whose value is not None. A tuple is one value for each `?`, a list for `IN`."""
    conditions, values = ["TRUE"], list[object]()
    for test, value in tests.items():
        if isinstance(value, list):
            conditions.append(f"{test} ({slots(value)})" if value else "FALSE")
        elif value is not None:
            conditions.append(test)
        values += value if isinstance(value, list | tuple) else [value] * (value is not None)
    return " AND ".join(conditions), values

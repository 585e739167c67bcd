"""What the store asks of a database. Queries are plain SQL that SQLite and Postgres both take."""

from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from ..errors import UserError

Row = tuple[Any, ...]


class StoreError(UserError):
    """The store cannot be used now. The message says why, and holds no stored text."""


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


def slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))

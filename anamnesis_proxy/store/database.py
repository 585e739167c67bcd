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

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        """Run one statement, with `?` for each value."""

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None: ...

    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing, and one writer at a time."""


def slots(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))

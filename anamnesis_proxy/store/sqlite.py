"""The store as one SQLite file, which any number of processes may share."""

import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from .database import Row, StoreError
from .schema import MIGRATIONS, pending


class SQLite:
    def __init__(
        self, path: Path, patience: float, durable: bool, migrations: Sequence[str] = MIGRATIONS
    ) -> None:
        """Waits `patience` seconds for a lock. `durable` writes also outlast a power cut."""
        self.name = str(path)
        self._path = path
        self._patience = patience
        self._durable = durable
        self._migrations = migrations
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._connected() as connection:
            return connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connected() as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    @contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if not self._lock.acquire(timeout=self._patience):
            raise StoreError(f"{self.name}: database is busy")
        try:
            self._connection = self._connection or self._open()
            yield self._connection
        except (sqlite3.Error, OSError) as error:
            self._connection = None  # the file may be mended or replaced by the next call
            raise StoreError(f"{self.name}: {error}") from error
        finally:
            self._lock.release()

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(0o600)  # its journal files inherit the mode
        connection = sqlite3.connect(
            self._path, self._patience, isolation_level=None, check_same_thread=False
        )
        if self._pending(connection):
            self._use_write_ahead_log(connection)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                for statement in self._pending(connection):  # another process may have been first
                    connection.execute(statement)
                connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _pending(self, connection: sqlite3.Connection) -> list[str]:
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        return pending(version, self.name, self._migrations)

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + self._patience
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:  # SQLite does not wait for this lock
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

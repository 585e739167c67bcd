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
    staleness = 0.0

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
        with self as connection:
            return connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def scrub(self) -> None:
        self.run("PRAGMA wal_checkpoint(TRUNCATE)")  # secure_delete has zeroed the pages

    def __enter__(self) -> sqlite3.Connection:
        if not self._lock.acquire(timeout=self._patience):
            raise StoreError(f"{self.name}: database is busy")
        try:
            self._connection = self._connection or self._open()
        except BaseException as error:
            self.__exit__(type(error), error, None)
            raise
        return self._connection

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        is_ours = error is not None and isinstance(error, sqlite3.Error | OSError)
        if is_ours:
            self._connection = None  # the file may be mended or replaced by the next call
        self._lock.release()
        if is_ours:
            raise StoreError(f"{self.name}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not self._path.exists():
            self._path.touch(0o600)  # its journal files inherit the mode
        connection = sqlite3.connect(
            self._path, timeout=self._patience, isolation_level=None, check_same_thread=False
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

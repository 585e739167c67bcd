"""The store as one SQLite file, which any number of processes may share."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from weakref import WeakValueDictionary

from .database import Row, StoreBusyError, StoreError, is_read
from .schema import MIGRATIONS, OLDEST_READER, pending

LONGEST_LOG = 8 << 20  # bytes that the write-ahead log keeps once it has been applied
_writers = WeakValueDictionary[Path, AbstractContextManager[object]]()


class SQLite:
    """This process's threads take turns without a deadline: load alone is no failure."""

    staleness = 0.0

    def __init__(
        self, path: Path, timeout: float, durable: bool, migrations: Sequence[str] = MIGRATIONS
    ) -> None:
        """Waits `timeout` seconds for another process. `durable` writes outlast a power cut."""
        self.name, self.path = str(path), path
        self._timeout, self._durable, self._migrations = timeout, durable, migrations
        self._lock = threading.RLock()
        self._writing = _writers.setdefault(path, threading.RLock())
        self._connection: sqlite3.Connection | None = None

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._connected(writes=not is_read(sql)) as connection:
            return connection.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connected(writes=True) as connection:
            connection.executemany(sql, rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connected(writes=True) as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def scrub(self) -> None:
        """Also gives the free pages back. `secure_delete` has zeroed them."""
        with self._connected(writes=True) as connection:
            connection.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")

    def compact(self) -> None:
        """A file from before format 4 must be rebuilt once, before it can shrink."""
        if self.run("PRAGMA auto_vacuum") == [(0,)]:
            self.run("PRAGMA auto_vacuum = INCREMENTAL")
            self.run("VACUUM")

    def close(self) -> None:
        with self._lock:
            connection, self._connection = self._connection, None
            if connection:
                connection.close()

    @contextmanager
    def _connected(self, writes: bool) -> Iterator[sqlite3.Connection]:
        with self._writing if writes else nullcontext(), self._lock:
            try:
                self._connection = self._connection or self._open()
                yield self._connection
            except (sqlite3.Error, OSError) as error:
                if getattr(error, "sqlite_errorcode", 0) == sqlite3.SQLITE_BUSY:
                    raise StoreBusyError(f"{self.name}: {error}") from error
                self._connection = None  # the file may be mended or replaced by the next call
                raise StoreError(f"{self.name}: {error}") from error

    def _open(self) -> sqlite3.Connection:
        path = self.path
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        if not path.exists():
            path.touch(0o600)  # its journal files inherit the mode
        # In a read-only folder, SQLite cannot make the files that a reader needs beside the log.
        is_frozen = not (os.access(path.parent, os.W_OK) or Path(f"{path}-wal").exists())
        connection = sqlite3.connect(
            path.resolve().as_uri() + "?immutable=1" * is_frozen,
            timeout=self._timeout,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        if self._pending(connection):
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
            self._use_write_ahead_log(connection)
            with connection:
                connection.execute("BEGIN IMMEDIATE")
                if statements := self._pending(connection):  # another process may have been first
                    for statement in statements:
                        connection.execute(statement)
                    connection.execute(f"PRAGMA user_version = {len(self._migrations)}")
        connection.execute(f"PRAGMA synchronous = {'FULL' if self._durable else 'NORMAL'}")
        connection.execute(f"PRAGMA journal_size_limit = {LONGEST_LOG}")
        connection.execute("PRAGMA secure_delete = ON")
        return connection

    def _pending(self, connection: sqlite3.Connection) -> list[str]:
        def number(query: str) -> int:
            return int(connection.execute(query).fetchone()[0])

        version = number("PRAGMA user_version")
        return pending(version, lambda: number(OLDEST_READER), self.name, self._migrations)

    def _use_write_ahead_log(self, connection: sqlite3.Connection) -> None:
        deadline = time.monotonic() + self._timeout
        while True:
            try:
                connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:  # SQLite does not wait for this lock
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

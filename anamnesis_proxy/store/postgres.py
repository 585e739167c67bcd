"""The store in Postgres, in a schema of its own, so that it can share LiteLLM's database."""

import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from queue import Empty, LifoQueue
from urllib.parse import parse_qsl, urlencode, urlsplit

import psycopg
from psycopg import waiting
from psycopg.abc import RV, PQGen

from .database import Row, StoreError
from .schema import MIGRATIONS, pending

SCHEMA = "anamnesis"
MOST_CONNECTIONS = 8
CONNECT_SECONDS = 2  # the least that libpq allows
MIGRATION_LOCK = 0x616E616D
# LiteLLM's own URL may hold these. They are Prisma's, and libpq refuses them.
PRISMA_OPTIONS = ("schema", "connection_limit", "pool_timeout", "pgbouncer", "socket_timeout")


class _Connection(psycopg.Connection[Row]):
    """Gives up by our own clock: a server that hangs does not honour `statement_timeout`."""

    patience = 30.0

    def wait(self, gen: PQGen[RV], interval: float = 0.05, **_: object) -> RV:  # type: ignore[override]
        return waiting.wait(self._limited(gen), self.pgconn.socket, interval=0.05)

    def _limited(self, gen: PQGen[RV]) -> PQGen[RV]:
        deadline = time.monotonic() + self.patience
        try:
            wanted = next(gen)
            while time.monotonic() < deadline:
                wanted = gen.send((yield wanted))
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        raise psycopg.OperationalError(f"no answer within {self.patience} s")


class Postgres:
    staleness = 1.0

    def __init__(self, url: str, patience: float) -> None:
        parts = urlsplit(url)
        options = [pair for pair in parse_qsl(parts.query) if pair[0] not in PRISMA_OPTIONS]
        self._url = url.partition("?")[0] + (f"?{urlencode(options)}" if options else "")
        self.name = f"Postgres at {parts.netloc.rpartition('@')[2]}{parts.path}"
        self._patience = patience
        self._idle: LifoQueue[_Connection | psycopg.Error | StoreError] = LifoQueue()
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        self._held = threading.local()

    def run(self, sql: str, values: Sequence[object] = ()) -> list[Row]:
        with self._connection() as connection:
            cursor = connection.execute(_translated(sql), values)
            return cursor.fetchall() if cursor.description else []

    def run_many(self, sql: str, rows: Iterable[Sequence[object]]) -> None:
        with self._connection() as connection:
            connection.cursor().executemany(_translated(sql), rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._connection() as connection, connection.transaction():
            yield

    def scrub(self) -> None:
        self.run("VACUUM entries")

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        """Within a transaction, the same one."""
        if connection := getattr(self._held, "connection", None):
            yield connection
            return
        connection = self._held.connection = self._take()
        try:
            yield connection
        except psycopg.Error as error:
            self._discard(connection)
            self._discard_idle()  # after a restart, they are all dead
            raise self._described(error) from None
        finally:
            self._held.connection = None
            if not connection.closed:
                self._idle.put(connection)

    def _take(self) -> _Connection:
        if self._idle.empty() and self._slots.acquire(blocking=False):
            # Apart, since a connection that takes too long for this caller will serve the next.
            threading.Thread(target=self._connect, daemon=True).start()
        try:
            taken = self._idle.get(timeout=self._patience)
        except Empty:
            raise StoreError(f"{self.name}: no answer within {self._patience} s") from None
        if isinstance(taken, Exception):
            raise self._described(taken)
        return taken

    def _connect(self) -> None:
        try:
            connection = _Connection.connect(
                self._url, autocommit=True, connect_timeout=CONNECT_SECONDS
            )
            connection.execute(f"SET search_path = {SCHEMA}")
            self._migrate(connection)
            connection.patience = self._patience
            self._idle.put(connection)
        except (psycopg.Error, StoreError) as error:
            self._slots.release()
            self._discard_idle()
            self._idle.put(error)

    def _migrate(self, connection: _Connection) -> None:
        def statements() -> list[str]:
            exists = connection.execute(
                "SELECT 1 WHERE to_regclass('version') IS NOT NULL"
            ).fetchone()
            row = exists and connection.execute("SELECT number FROM version").fetchone()
            return pending(row[0] if row else 0, self.name)

        if not statements():
            return
        # Held by the session, so that the next look is a new transaction and sees others' tables.
        connection.execute("SELECT pg_advisory_lock(%s)", (MIGRATION_LOCK,))
        with connection.transaction():
            if not connection.execute(
                "SELECT 1 FROM pg_namespace WHERE nspname = %s", (SCHEMA,)
            ).fetchone():
                connection.execute(f"CREATE SCHEMA {SCHEMA}")
            connection.execute("CREATE TABLE IF NOT EXISTS version AS SELECT 0 AS number")
            for statement in statements():
                connection.execute(statement)
            connection.execute("UPDATE version SET number = %s", (len(MIGRATIONS),))
        connection.execute("SELECT pg_advisory_unlock(%s)", (MIGRATION_LOCK,))

    def _discard(self, connection: _Connection) -> None:
        connection.close()
        self._slots.release()

    def _discard_idle(self) -> None:
        with suppress(Empty):
            while True:
                if isinstance(taken := self._idle.get_nowait(), _Connection):
                    self._discard(taken)

    def _described(self, error: Exception) -> StoreError:
        if isinstance(error, StoreError):
            return error
        # A server's detail may quote a row, and a parser's message may quote the password.
        said = str(error).partition("\n")[0]
        password = urlsplit(self._url).password
        return StoreError(f"{self.name}: {said.replace(password, '…') if password else said}")


def _translated(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")

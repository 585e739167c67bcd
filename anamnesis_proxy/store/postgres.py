"""The store in Postgres, in a schema of its own, so that it can share LiteLLM's database."""

import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, Self
from urllib.parse import parse_qsl, quote, urlencode, urlsplit

import psycopg
from psycopg import pq, waiting
from psycopg.abc import RV, PQGen
from psycopg_pool import ConnectionPool, PoolTimeout

from .database import Row, StoreError
from .schema import MIGRATIONS, OLDEST_READER, pending

SCHEMA = "anamnesis"
MOST_CONNECTIONS = 8
CONNECT_SECONDS = 2  # the least that libpq allows
POLL_SECONDS = 0.05
MIGRATION_LOCK = 0x616E616D


@dataclass
class _Health:
    """What a pool's threads tell those who wait for a connection."""

    answered_at: float = 0.0
    failed_at: float = 0.0
    failure: Exception | None = None


class _Connection(psycopg.Connection[Row]):
    """Gives up by our own clock: a server that hangs does not honour `statement_timeout`."""

    timeout = 600.0  # a migration may take long

    @classmethod
    def connect(cls, conninfo: str = "", **options: Any) -> Self:
        health, name, timeout = (options.pop(key) for key in ("health", "name", "deadline"))
        try:
            connection = super().connect(conninfo, **options)
            connection.execute(f"SET search_path = {SCHEMA}")
            _migrate(connection, name)
        except (psycopg.Error, StoreError) as error:
            health.failure, health.failed_at = error, time.monotonic()
            raise psycopg.OperationalError(f"{name} cannot be used") from None  # the pool logs it
        connection.timeout, health.answered_at = timeout, time.monotonic()
        return connection

    def wait(self, gen: PQGen[RV], interval: float = 0.0, **_: object) -> RV:  # type: ignore[override]
        return waiting.wait(self._limited(gen), self.pgconn.socket, interval=POLL_SECONDS)

    def _limited(self, gen: PQGen[RV]) -> PQGen[RV]:
        """Only the server's silence counts, and not the time that this thread waits to run."""
        silence = 0.0
        try:
            wanted = next(gen)
            while silence < self.timeout:
                ready = yield wanted
                silence += 0 if ready else POLL_SECONDS
                wanted = gen.send(ready)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]
        self.close()
        raise psycopg.OperationalError(f"no answer within {self.timeout} s")


class Postgres:
    staleness = 1.0

    def __init__(self, url: str, timeout: float) -> None:
        parts = urlsplit(url)
        self.name = f"Postgres at {parts.netloc.rpartition('@')[2]}{parts.path}"
        self._password, self._timeout = parts.password, timeout
        self._health, self._held = _Health(), threading.local()
        ours = {"health": self._health, "name": self.name, "deadline": timeout}
        self._pool = ConnectionPool(
            _for_libpq(url),
            connection_class=_Connection,
            kwargs={"autocommit": True, "connect_timeout": CONNECT_SECONDS} | ours,
            min_size=0,
            max_size=MOST_CONNECTIONS,
            reconnect_timeout=0,  # the next caller tries again
            num_workers=1,
            open=False,
        )
        self._close = weakref.finalize(self, partial(self._pool.close, CONNECT_SECONDS))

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

    def close(self) -> None:
        self._close()

    def compact(self) -> None:
        """Postgres does this by itself."""

    @contextmanager
    def _connection(self) -> Iterator[_Connection]:
        """Within a transaction, the same one."""
        if connection := getattr(self._held, "connection", None):
            yield connection
            return
        connection = self._held.connection = self._take()
        try:
            yield connection
            self._health.answered_at = time.monotonic()
        except psycopg.Error as error:
            if connection.closed:
                self._pool.drain()  # after a restart, they are all dead
            raise self._described(error) from None
        finally:
            self._held.connection = None
            self._pool.putconn(connection)

    def _take(self) -> _Connection:
        """It waits for as long as the server answers others."""
        health, asked_at = self._health, time.monotonic()
        try:
            self._pool.open()
        except psycopg.Error as error:
            raise self._described(error) from None
        while time.monotonic() < max(asked_at, health.answered_at) + self._timeout:
            with suppress(PoolTimeout):
                return self._pool.getconn(POLL_SECONDS)
            if health.failure and health.failed_at > max(asked_at, health.answered_at):
                raise self._described(health.failure)
        raise StoreError(f"{self.name}: no answer within {self._timeout} s")

    def _described(self, error: Exception) -> StoreError:
        if isinstance(error, StoreError):
            return StoreError(str(error))
        # A server's detail may quote a row, and a parser's message may quote the password.
        said, password = str(error).partition("\n")[0], self._password
        return StoreError(f"{self.name}: {said.replace(password, '…') if password else said}")


def _migrate(connection: _Connection, name: str) -> None:
    def number(query: str) -> int:
        return int((connection.execute(query).fetchone() or [0])[0])

    def statements() -> list[str]:
        exists = number("SELECT 1 WHERE to_regclass('version') IS NOT NULL")
        version = exists and number("SELECT number FROM version")
        return pending(version, lambda: number(OLDEST_READER), name)

    if not statements():
        return
    # Held by the session, so that the next look is a new transaction and sees others' tables.
    connection.execute("SELECT pg_advisory_lock(%s)", (MIGRATION_LOCK,))
    with connection.transaction():
        if not number(f"SELECT 1 FROM pg_namespace WHERE nspname = '{SCHEMA}'"):
            connection.execute(f"CREATE SCHEMA {SCHEMA}")
        connection.execute("CREATE TABLE IF NOT EXISTS version AS SELECT 0 AS number")
        for statement in statements():
            connection.execute(statement)
        connection.execute("UPDATE version SET number = greatest(number, %s)", (len(MIGRATIONS),))
    connection.execute("SELECT pg_advisory_unlock(%s)", (MIGRATION_LOCK,))


def _for_libpq(url: str) -> str:
    """LiteLLM's own URL has parameters for Prisma, which libpq refuses."""
    known = {option.keyword.decode() for option in pq.Conninfo.get_defaults()}
    address, _, query = url.partition("?")
    options = [(name, value) for name, value in parse_qsl(query) if name in known]
    return f"{address}?{urlencode(options, quote_via=quote)}" if options else address


def _translated(sql: str) -> str:
    return sql.replace("%", "%%").replace("?", "%s")

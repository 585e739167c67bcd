"""The local file that keeps the indexes between commands. It holds hashes of terms, and no text.

All of it can be made again, so it may be deleted at any time, and is if it is damaged.
"""

import os
import sqlite3
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Concatenate, ParamSpec, TypeVar

from .database import StoreError
from .sqlite import SQLite

FILE_NAME = "index-2.db"  # a new number when terms or the layout change
OLDER_FILES = "index-1.db*"
TABLES = """
    CREATE TABLE grids (owner TEXT, project TEXT, state BLOB, PRIMARY KEY (owner, project));
    CREATE TABLE checkouts (owner TEXT, project TEXT, root TEXT, PRIMARY KEY (owner, project));
    CREATE TABLE lesson_rows (row INTEGER PRIMARY KEY, owner TEXT, epoch TEXT, id INTEGER);
    CREATE INDEX lesson_rows_by_owner ON lesson_rows (owner);
    CREATE VIRTUAL TABLE lessons USING fts5(terms)
"""
P = ParamSpec("P")
T = TypeVar("T")


def _rebuilding(
    method: Callable[Concatenate["Derived", P], T],
) -> Callable[Concatenate["Derived", P], T]:
    @wraps(method)
    def run(self: "Derived", /, *arguments: P.args, **named: P.kwargs) -> T:
        try:
            return method(self, *arguments, **named)
        except StoreError as error:
            code = getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF
            if code not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
        self.delete(f"{FILE_NAME}*")
        return method(self, *arguments, **named)

    return run


class Derived:
    def __init__(self, home: Path, timeout: float) -> None:
        if home.exists() and not os.access(home, os.W_OK):
            self._scratch = TemporaryDirectory()
            home = Path(self._scratch.name)
        self._file = SQLite(home / FILE_NAME, timeout, durable=False, migrations=[TABLES])
        self.name = self._file.name

    @_rebuilding
    def grid(self, owner: str, name: str) -> bytes | None:
        query = "SELECT state FROM grids WHERE owner = ? AND project = ?"
        return next((state for (state,) in self._file.run(query, (owner, name))), None)

    @_rebuilding
    def save_grid(self, owner: str, name: str, state: bytes) -> None:
        self._file.run("REPLACE INTO grids VALUES (?, ?, ?)", (owner, name, state))

    @_rebuilding
    def checkout(self, owner: str, project: str) -> Path | None:
        """Where the project's files were indexed from, if that was on this machine."""
        query = "SELECT root FROM checkouts WHERE owner = ? AND project = ?"
        rows = self._file.run(query, (owner, project))
        return next((Path(os.fsdecode(root)) for (root,) in rows), None)

    @_rebuilding
    def save_checkout(self, owner: str, project: str, root: Path) -> None:
        self._file.run("REPLACE INTO checkouts VALUES (?, ?, ?)", (owner, project, bytes(root)))

    @_rebuilding
    def match_lessons(
        self,
        place: tuple[str, str],
        ids: set[int],
        terms_of: Callable[[list[int]], Iterable[tuple[int, str]]],
        query: str,
    ) -> dict[int, float]:
        """FTS5's score for each match. `place` is an owner and its epoch; `ids` must be indexed."""
        run = self._file.run

        def missing() -> list[int]:
            known = run("SELECT id FROM lesson_rows WHERE owner = ? AND epoch = ?", place)
            return sorted(ids.difference(id_ for (id_,) in known))

        if missing():
            with self._file.transaction():
                for id_, terms in terms_of(missing()):  # another process may have been first
                    insert = "INSERT INTO lesson_rows VALUES (NULL, ?, ?, ?) RETURNING row"
                    ((row,),) = run(insert, (*place, id_))
                    run("INSERT INTO lessons (rowid, terms) VALUES (?, ?)", (row, terms))
        matches = run(
            "SELECT id, -bm25(lessons) FROM lessons CROSS JOIN lesson_rows ON row = lessons.rowid"
            " WHERE lessons MATCH ? AND owner = ? AND epoch = ?",
            (query, *place),
        )
        return dict(matches)

    @_rebuilding
    def clear(self, owner: str) -> None:
        """Leave no trace of the owner's terms."""
        run = self._file.run
        with self._file.transaction():
            run("DELETE FROM grids WHERE owner = ?", (owner,))
            rows = "SELECT row FROM lesson_rows WHERE owner = ?"
            run(f"DELETE FROM lessons WHERE rowid IN ({rows})", (owner,))
            run("DELETE FROM lesson_rows WHERE owner = ?", (owner,))
            run("INSERT INTO lessons(lessons) VALUES ('optimize')")  # drops deleted terms
        self._file.scrub()
        self.delete(OLDER_FILES)

    def delete(self, pattern: str) -> None:
        for path in self._file.path.parent.glob(pattern):
            path.unlink(missing_ok=True)

    def close(self) -> None:
        self._file.close()

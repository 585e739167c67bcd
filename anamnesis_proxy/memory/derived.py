"""The local file that keeps the indexes between commands. It holds hashes of terms, and no text.

All of it is derived from the store, so it may be deleted at any time.
"""

from pathlib import Path

from ..store.sqlite import SQLite

FILE_NAME = "index-1.db"  # a new number when terms or the layout change
TABLES = """
    CREATE TABLE grids (owner TEXT, project TEXT, state BLOB, PRIMARY KEY (owner, project));
    CREATE TABLE lesson_rows (row INTEGER PRIMARY KEY, owner TEXT, epoch TEXT, id INTEGER);
    CREATE INDEX lesson_rows_by_owner ON lesson_rows (owner);
    CREATE VIRTUAL TABLE lessons USING fts5(terms)
"""


def open_derived(home: Path, patience: float) -> SQLite:
    return SQLite(home / FILE_NAME, patience, durable=False, migrations=[TABLES])


def clear(derived: SQLite, owner: str) -> None:
    with derived.transaction():
        derived.run("DELETE FROM grids WHERE owner = ?", (owner,))
        rows = "SELECT row FROM lesson_rows WHERE owner = ?"
        derived.run(f"DELETE FROM lessons WHERE rowid IN ({rows})", (owner,))
        derived.run("DELETE FROM lesson_rows WHERE owner = ?", (owner,))
        derived.run("INSERT INTO lessons(lessons) VALUES ('optimize')")  # drops deleted terms
    derived.scrub()

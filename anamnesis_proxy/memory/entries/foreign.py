"""Reads amnitex's `.atex/` and Anneal's `.harness/`. It runs and changes nothing in them."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ...common.errors import UserError
from ...store.entries import Content, Entry
from . import rules


class _Page(Struct):
    filename: str
    idx: int


class _Place(Struct):
    page_idx: int
    offset: int
    length: int


class _AtexIndex(Struct):
    magic: Literal["ATEXKB01"]
    schema_version: Literal[1]
    pages: list[_Page]
    entries: dict[str, _Place]


def read_atex(folder: Path, project: str) -> list[Entry]:
    path = folder / "index.json"
    try:
        index = msgspec.json.decode(path.read_text("utf-8-sig"), type=_AtexIndex)
        pages = {
            page.idx: _own_file(folder / "pages", page.filename).read_bytes()
            for page in index.pages
        }
    except (OSError, ValueError) as error:
        raise UserError(f"{folder} is not a whole amnitex store: {error}") from None
    entries, written = [], path.stat().st_mtime
    for key, place in index.entries.items():
        data = pages.get(place.page_idx, b"")[max(place.offset, 0) : place.offset + place.length]
        try:
            text = data.decode()
        except UnicodeDecodeError:
            text = None
        if text is None or len(data) != place.length:
            raise UserError(f"In {folder}, the entry {key!r} is damaged. Nothing was imported.")
        name = rules.storable(key if key != rules.bare_key(key) else rules.MANUAL + key)
        entries.append(Entry("fact", name, Content(text), project, updated_at=written))
    return entries


def read_harness(folder: Path, project: str) -> list[Entry]:
    columns = "title, fix, problem, tags, evidence, reinforced, ts"
    try:
        with TemporaryDirectory() as scratch:  # even a read-only open may write beside a database
            for file in folder.glob("harness.db*"):
                shutil.copyfile(_own_file(folder, file.name), Path(scratch, file.name))
            with closing(sqlite3.connect(Path(scratch, "harness.db"))) as database:
                database.execute("PRAGMA trusted_schema = OFF")
                rows = database.execute(f"SELECT {columns} FROM learnings ORDER BY rid").fetchall()
        lessons: dict[str, Entry] = {}
        for *texts, reinforced, stamp in rows:
            title, fix, problem, tags, evidence = (str(text or "") for text in texts)
            key, written = rules.lesson_key(title), datetime.fromisoformat(stamp).timestamp()
            count = int(reinforced or 1) + (lessons[key].reinforced if key in lessons else 0)
            entry = Entry(
                "lesson", key, Content(fix, title, problem, rules.tags(tags), evidence), project
            )
            lessons[key] = replace(entry, reinforced=count, updated_at=written)
    except (OSError, sqlite3.Error, ValueError, TypeError) as error:
        raise UserError(f"{folder} is not a whole Anneal store: {error}") from None
    return list(lessons.values())


def _own_file(folder: Path, name: str) -> Path:
    if (path := folder / name).resolve().parent != folder.parent.resolve() / folder.name:
        raise ValueError(f"{name!r} leads out of {folder}")
    return path

"""Facts and lessons as rows.

A row's content never changes: a new value is a new row, and the old one stays as `superseded`, so
that a conversation that was given it can be sent again unchanged. Each write takes its owner's next
revision, so a reader can ask for all that changed since it last looked.
"""

import hashlib
import secrets
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Annotated, Literal, NamedTuple, TypedDict, Unpack

import msgspec
from msgspec import Meta, Struct, field
from msgspec.structs import replace

from ..config.places import WORKTREE
from .database import Database, Row, StoreError, insertion, where

Kind = Literal["fact", "lesson"]
Status = Literal["active", "deprecated", "cancelled", "superseded", "candidate", "rejected"]
CURRENT: tuple[Status, ...] = ("active", "deprecated", "cancelled")
PAST: tuple[Status, ...] = ("superseded", "deprecated", "cancelled")
UNAPPROVED: tuple[Status, ...] = ("candidate", "rejected")
ACTIVE: tuple[Status, ...] = ("active",)
MANUAL, FILE = "manual::", "project::"  # before the keys of remembered facts, and of indexed files
ORDERS = {
    "oldest": "id + 0",  # by the bare id, SQLite would scan in that order and use no other index
    "latest change": "revision DESC",
    "most reinforced": "reinforced DESC, id DESC",
}
IDS_PER_QUERY = 500
_PLAIN_COLUMNS = ("project", "kind", "key", "status", "reinforced", "updated_at", "author")
_COLUMNS = (
    "kind, key, project, status, pinned, reinforced, updated_at, id, author, by_file, content"
)


class Scope(NamedTuple):
    """Whose memory. A project's scope also sees its owner's general memory."""

    owner: str
    project: str = ""


class Content(Struct, frozen=True, omit_defaults=True, gc=False):
    text: str  # a fact, or a lesson's fix
    title: str = ""
    problem: str = ""
    tags: tuple[str, ...] = ()
    evidence: str = ""
    origin: str = ""  # of an indexed file: its branch and commit


class Entry(Struct, frozen=True, gc=False):
    kind: Kind
    key: str
    content: Content
    project: str = ""
    status: Status = "active"
    pinned: bool = False
    reinforced: Annotated[int, Meta(ge=1, lt=1 << 30)] = 1
    updated_at: Annotated[float, Meta(ge=0, lt=1e10)] = field(default_factory=time.time)
    id: int = 0
    author: str = ""  # the gateway's id of each user who wrote some of it, one a line
    is_filed: bool = False  # a project's file has, or had, this value and status


class Query(TypedDict, total=False):
    """What entries must have. A collection admits any of its members."""

    kind: Kind
    projects: Collection[str]
    keys: Collection[str]
    statuses: Collection[Status]
    ids: Collection[int]
    pinned: bool
    files: bool  # only indexed files, or none of them
    after_revision: int


class Head(NamedTuple):
    id: int
    key: str
    reinforced: int


class Mark(NamedTuple):
    """How far an owner's memory has come."""

    epoch: str = ""  # tells a store that was made anew from the old one
    revision: int = 0
    erasures: int = 0


_decoder = msgspec.json.Decoder(Content)


def _entry(row: Row) -> Entry:
    kind, key, project, status, pinned, reinforced, updated_at, id_, author, filed, encoded = row
    try:
        content = _decoder.decode(encoded)
    except msgspec.DecodeError:
        raise StoreError(
            f"The entry {key!r} is damaged; `forget` it, or restore a backup"
        ) from None
    return Entry(
        kind,
        key,
        content,
        project,
        status,
        bool(pinned),
        reinforced,
        updated_at,
        id_,
        author,
        bool(filed),
    )


def _trace(entry: Entry) -> bytes:
    """Enough to know a forgotten value again, and too little of it to recover it from."""
    place = f"{entry.project.partition(WORKTREE)[0]}\0{entry.kind}\0{entry.key}".encode()
    content = msgspec.json.encode(entry.content)
    return hashlib.sha256(place).digest()[:12] + hashlib.sha256(place + content).digest()[:2]


def _condition(whose: Scope | str, query: Query) -> tuple[str, list[object]]:
    """`whose` is what a scope sees, or all of an owner's."""
    scope = whose if isinstance(whose, Scope) else None
    tests: dict[str, object] = {
        "owner = ?": scope.owner if scope else whose,
        "project IN ('', ?)": scope and scope.project,
        "kind = ?": query.get("kind"),
        "revision > ?": query.get("after_revision"),
    }
    listed = {"project IN": "projects", "key IN": "keys", "status IN": "statuses", "id IN": "ids"}
    for test, name in listed.items():
        values = query.get(name)
        tests[test] = list(values) if isinstance(values, Collection) else None
    if "pinned" in query:
        tests[f"pinned = {int(query['pinned'])}"] = ()  # as a literal, for its partial index
    if "files" in query:
        tests[f"key {'' if query['files'] else 'NOT '}LIKE ?"] = f"{FILE}%"
    return where(tests)


class Entries:
    def __init__(self, database: Database) -> None:
        self.database = database

    def mark(self, owner: str) -> Mark:
        query = "SELECT epoch, revision, erasures FROM owners WHERE owner = ?"
        rows = self.database.run(query, (owner,))
        return Mark._make(rows[0]) if rows else Mark()

    def owners(self) -> list[str]:
        return [owner for (owner,) in self.database.run("SELECT owner FROM owners ORDER BY owner")]

    def find(
        self,
        whose: Scope | str,
        order: str = "oldest",
        limit: int = 1 << 62,
        **query: Unpack[Query],
    ) -> list[Entry]:
        """Among those that a scope sees, or among all of an owner's."""
        condition, values = _condition(whose, query)
        select = (
            f"SELECT {_COLUMNS} FROM entries WHERE {condition} ORDER BY {ORDERS[order]} LIMIT ?"
        )
        return list(map(_entry, self.database.run(select, (*values, limit))))

    def heads(self, whose: Scope | str, **query: Unpack[Query]) -> list[Head]:
        """The same, oldest first, without reading their content."""
        condition, values = _condition(whose, query)
        select = f"SELECT {', '.join(Head._fields)} FROM entries WHERE {condition}"
        select += f" ORDER BY {ORDERS['oldest']}"
        return list(map(Head._make, self.database.run(select, values)))

    def projects(self, owner: str) -> list[str]:
        query = "SELECT DISTINCT project FROM entries WHERE owner = ?"
        return [project for (project,) in self.database.run(query, (owner,))]

    def counts(self, scope: Scope) -> list[Row]:
        """The kind, status, pin, whether they are files, and how many there are of each such."""
        condition, values = _condition(scope, {})
        groups = f"kind, status, pinned, substr(key, 1, {len(FILE)}) = ?, count(*)"
        query = f"SELECT {groups} FROM entries WHERE {condition} GROUP BY 1, 2, 3, 4"
        return self.database.run(query, (FILE, *values))

    def overridden(self, scope: Scope) -> set[int]:
        """The general entries whose keys the project has given a value of its own."""
        query = (
            "SELECT general.id FROM entries AS own JOIN entries AS general USING (owner, kind, key)"
            " WHERE owner = ? AND own.project = ? AND own.status = 'active'"
            " AND general.project = ''"
        )
        return {id_ for (id_,) in self.database.run(query, scope)} if scope.project else set()

    def pins(self, scope: Scope) -> list[Entry]:
        pinned = self.find(scope, pinned=True, statuses=ACTIVE)
        hidden = self.overridden(scope) if any(not pin.project for pin in pinned) else ()
        return [pin for pin in pinned if pin.id not in hidden]

    def in_force(self, scope: Scope, entry: Entry) -> Entry | None:
        """The active value of the entry's key: the project's, or else the general one."""
        found = self.find(scope, kind=entry.kind, keys=[entry.key], statuses=ACTIVE)
        return max(found, key=lambda each: each.project, default=None)

    def forgotten(self, owner: str, entries: Iterable[Entry]) -> list[Entry]:
        """Those of `entries` whose very value was forgotten, and has not been stored anew."""
        rows = self.database.run("SELECT trace FROM forgotten WHERE owner = ?", (owner,))
        traces = {bytes(trace) for (trace,) in rows}
        return [entry for entry in entries if traces and _trace(entry) in traces]

    def by_id(self, owner: str, ids: Sequence[int]) -> Iterator[Entry]:
        for start in range(0, len(ids), IDS_PER_QUERY):
            yield from self.find(owner, ids=ids[start : start + IDS_PER_QUERY])

    @contextmanager
    def writing(self, owner: str) -> Iterator["Writer"]:
        """One transaction. The owner's row is its lock, so revisions commit in order."""
        insert = insertion("owners", ("owner", *Mark._fields))
        with self.database.transaction():
            (row,) = self.database.run(
                f"{insert} ON CONFLICT (owner)"
                " DO UPDATE SET revision = owners.revision RETURNING revision, erasures",
                (owner, secrets.token_hex(8), 0, 0),
            )
            writer = Writer(self, owner, *row)
            yield writer
            self.database.run(
                "UPDATE owners SET revision = ?, erasures = ? WHERE owner = ?",
                (writer.revision, writer.erasures, owner),
            )


class Writer:
    def __init__(self, entries: Entries, owner: str, revision: int, erasures: int) -> None:
        self._entries, self._owner = entries, owner
        self._run, self._run_many = entries.database.run, entries.database.run_many
        self.revision, self.erasures = revision, erasures

    def rival(self, entry: Entry) -> Entry | None:
        """What holds the entry's place now. A candidate stands beside the approved entry."""
        standing = UNAPPROVED if entry.status in UNAPPROVED else CURRENT
        found = self._entries.find(
            self._owner,
            kind=entry.kind,
            keys=[entry.key],
            projects=[entry.project],
            statuses=standing,
        )
        return found[0] if found else None

    def count(self, status: Status) -> int:
        query = "SELECT count(*) FROM entries WHERE owner = ? AND status = ?"
        return int(self._run(query, (self._owner, status))[0][0])

    def put(self, entry: Entry) -> Entry:
        """Make this the entry's current value. The same value again changes nothing."""
        old = self.rival(entry)
        revives = old is not None and old.status != "active" and entry.status == "active"
        if old and (old.content, old.pinned) == (entry.content, entry.pinned) and not revives:
            return self.amend(old, entry.status, entry.reinforced, entry.is_filed)
        if old and old.content == entry.content:  # to pin a text is not to write it
            entry = replace(entry, author=old.author)
        if old:
            self.amend(old, "superseded", old.reinforced)
        self.revision += 1
        row = {name: getattr(entry, name) for name in _PLAIN_COLUMNS}
        row |= {"owner": self._owner, "id": self.revision, "revision": self.revision}
        row |= {"pinned": int(entry.pinned), "by_file": int(entry.is_filed)}
        row["content"] = msgspec.json.encode(entry.content)
        self._run(insertion("entries", row), list(row.values()))
        if entry.status in CURRENT:
            deletion = "DELETE FROM forgotten WHERE owner = ? AND trace = ?"
            self._run(deletion, (self._owner, _trace(entry)))
        return replace(entry, id=self.revision)

    def amend(self, entry: Entry, status: Status, reinforced: int, is_filed: bool = False) -> Entry:
        is_same = (status, reinforced) == (entry.status, entry.reinforced)
        if is_same and (entry.is_filed or not is_filed):
            return entry
        self.revision += 1
        self._run(
            "UPDATE entries SET status = ?, reinforced = ?, revision = ?, by_file = ?"
            " WHERE owner = ? AND id = ?",
            (status, reinforced, self.revision, int(is_filed), self._owner, entry.id),
        )
        return replace(entry, status=status, reinforced=reinforced, is_filed=is_filed)

    def claim(self, failure: bytes) -> bool:
        """Whether this captured failure is new. A client sends it again with each request."""
        insert = insertion("captures", ("owner", "id", "sent_at"))
        values = (self._owner, failure, time.time())
        return bool(self._run(f"{insert} ON CONFLICT DO NOTHING RETURNING 1", values))

    def erase(self, kind: Kind, places: Iterable[tuple[str, str]]) -> None:
        """Delete every version under each (project, key)."""
        rows = [(self._owner, kind, *place) for place in places]
        self._delete("kind = ? AND project = ? AND key = ?", rows)

    def erase_written_by(self, user: str) -> int:
        rows = self._run("SELECT DISTINCT author FROM entries WHERE owner = ?", (self._owner,))
        theirs = [(self._owner, author) for (author,) in rows if user in author.split("\n")]
        return self._delete("author = ?", theirs)

    def _delete(self, condition: str, places: list[Row]) -> int:
        """A short hash of each value stays, since a file or an export may still have it."""
        delete = f"DELETE FROM entries WHERE owner = ? AND {condition} RETURNING {_COLUMNS}"
        rows = [row for place in places for row in self._run(delete, place)]
        traces = []
        for row in (row for row in rows if not row[1].startswith(FILE)):
            with suppress(StoreError):  # a damaged entry can be erased too
                traces.append((self._owner, _trace(_entry(row))))
        insert = insertion("forgotten", ("owner", "trace"))
        self._run_many(f"{insert} ON CONFLICT DO NOTHING", traces)
        self.revision += bool(rows)
        self.erasures += bool(rows)
        return len(rows)

"""The ledger: the view that was sent for each prefix of a history. It holds no conversation text.

A request's row is written before it goes on, and its view never changes. The first writer wins; a
view that must be replaced gets a row of the next generation. A *waypoint* is a row for a prefix at
which no request ended, so that a request that shares only that much finds the view too. A cut is
stored once, for all the rows that use it.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import msgspec
import xxhash
from msgspec.structs import replace

from ..config.caller import Caller
from ..core.view.view import Cut, Note, Template, View
from .database import Database, Row, slots

DAY = 86_400
HASHES_PER_QUERY = 256
WAYPOINT = 1 << 30  # in the place of a generation
_encode = msgspec.msgpack.Encoder().encode
_FIELDS = "length, sent_at, frame, shadow, conversation, tail, rent, bias, generation, contested"
_PLACE = "owner, user_id, key_id, prefix"
_INSERT = f"INSERT INTO prefixes ({_FIELDS}, cut_id, body, {_PLACE}, lineage, margin)"
_RENEWED = (
    "sent_at",
    "frame",
    "conversation",
    "tail",
    "rent",
    "bias",
    "cut_id",
    "body",
    "user_id",
    "key_id",
)


class Lane(IntEnum):
    """Each has views of its own, so that one caller's mode changes nothing for another."""

    LIVE = 0
    SHADOW = 1  # views that are only reported
    WHOLE = 2  # those that were sent with the mode off or shadow


def anonymous(owner: str) -> bytes:
    return hashlib.sha256(owner.encode(errors="replace")).digest()[:16]


@dataclass(slots=True, eq=False)
class LedgerRow:
    view: View
    length: int
    sent_at: float
    frame: bytes
    lane: Lane
    conversation: str  # the id of its first request
    tail: int = 0  # of a waypoint: how many more messages its request had
    rent: float = 0.0
    bias: int = 0
    generation: int = 0  # of a waypoint: that of the request's row that it displaces, or -1
    contested: bool = False  # another view of this prefix was sent too; a reply may follow either
    cut_id: bytes = b""
    body: bytes = b""  # as stored; empty until then

    @property
    def is_stored(self) -> bool:
        return bool(self.body)


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(
        self,
        owner: str,
        lane: Lane,
        hashes: list[bytes],
        known: LedgerRow | None,
        shortest: int = 1,
    ) -> LedgerRow | None:
        """What was sent for the longest prefix, which may be the one that this process knows."""
        first = max(known.length if known else 0, shortest) - 1
        for end in range(len(hashes), first, -HASHES_PER_QUERY):
            prefixes = hashes[max(first, end - HASHES_PER_QUERY) : end]
            rows = self._database.run(
                f"SELECT {_FIELDS}, cut_id, body FROM prefixes"
                f" WHERE owner = ? AND shadow = ? AND prefix IN ({slots(prefixes)})"
                " ORDER BY length DESC, generation DESC LIMIT 2",
                (owner, int(lane), *prefixes),
            )
            if rows:
                return self._newer(owner, _in_force(rows), known)
        # A row that was stored, and is there no more, has been purged.
        return None if known and (known.is_stored or known.length < shortest) else known

    def commit(
        self,
        caller: Caller,
        hashes: list[bytes],
        row: LedgerRow,
        previous: LedgerRow | None,
        account: tuple[bytes, float],
    ) -> bool:
        """False if another writer was first. `account` is a lineage, and the row's margin."""
        cut_id, body = self._store_cut(caller, row, previous), _encode(replace(row.view, cut=None))
        values = (*_values(row, cut_id, body, caller, hashes), *account)
        insert = f"{_INSERT} VALUES ({slots(values)}) ON CONFLICT DO NOTHING RETURNING 1"
        if won := bool(self._database.run(insert, values)):
            row.cut_id, row.body = cut_id, body
        return won

    def add_waypoints(
        self, caller: Caller, hashes: list[bytes], waypoints: Sequence[LedgerRow], cut_id: bytes
    ) -> None:
        rows = []
        for row in waypoints:
            row.cut_id, row.body = cut_id, _encode(replace(row.view, cut=None))
            rows.append((*_values(row, cut_id, row.body, caller, hashes), b"", 0.0))
        self._database.run(
            f"{_INSERT} VALUES {', '.join(f'({slots(row)})' for row in rows)}"
            " ON CONFLICT (owner, prefix, shadow, generation)"
            f" DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in _RENEWED)}",
            [value for row in rows for value in row],
        )

    def renew(self, owner: str, hashes: list[bytes], row: LedgerRow, now: float) -> None:
        """Note that the provider has read this prefix again, and so still has it."""
        self._database.run(
            "UPDATE prefixes SET sent_at = ?"
            " WHERE owner = ? AND prefix = ? AND shadow = ? AND generation = ?",
            (now, owner, hashes[row.length - 1], int(row.lane), _generation(row)),
        )
        self._database.run(
            "UPDATE cuts SET sent_at = ? WHERE owner = ? AND id = ?", (now, owner, row.cut_id)
        )
        row.sent_at = now

    def balance(self, owner: str, lane: Lane, lineage: bytes, opening: tuple[bytes, str]) -> float:
        """The sum of the margins of a conversation's requests, on all its branches.

        Its first request had no reply yet, so `opening` gives its hash and conversation.
        """
        query = (
            "SELECT sum(margin) FROM prefixes WHERE owner = ? AND shadow = ?"
            " AND (lineage = ? OR (lineage = ? AND conversation = ?))"
        )
        return self._database.run(query, (owner, int(lane), lineage, *opening))[0][0] or 0.0

    def may_have_lost(self, owner: str, frame: bytes, length: int) -> bool:
        """Whether a request like this may have had a view that cannot be sent again.

        A purge takes views away, and those of a store of format 3 or less only say that they were.
        """
        if self._database.run("SELECT 1 FROM purges WHERE owner_hash = ?", (anonymous(owner),)):
            return True
        query = "SELECT cut_id, body FROM views WHERE owner = ? AND length = ? AND frame = ?"
        rows = self._database.run(f"{query} AND shadow = 0", (owner, length, frame))
        return any(cut_id or any(msgspec.msgpack.decode(body).values()) for cut_id, body in rows)

    def _store_cut(self, caller: Caller, row: LedgerRow, previous: LedgerRow | None) -> bytes:
        if not (cut := row.view.cut):
            return b""
        # A cut that stays in use is written again each day, so that it does not expire.
        is_of_today = previous and previous.sent_at // DAY == row.sent_at // DAY
        if previous and previous.is_stored and is_of_today and previous.view.cut is cut:
            return previous.cut_id
        encoded = _encode(cut)
        cut_id = xxhash.xxh3_128_digest(encoded)
        self._database.run(
            "INSERT INTO cuts (owner, id, body, sent_at, user_id, key_id) VALUES (?, ?, ?, ?, ?, ?)"
            " ON CONFLICT (owner, id)"
            " DO UPDATE SET sent_at = excluded.sent_at, body = excluded.body",
            (caller.owner, cut_id, encoded, row.sent_at, caller.user, caller.key),
        )
        return cut_id

    def _newer(self, owner: str, stored: LedgerRow, known: LedgerRow | None) -> LedgerRow:
        if known and (known.length, known.generation) > (stored.length, stored.generation):
            return known
        stored.view = self._view(owner, stored, known)
        if known and not known.is_stored and known.length == stored.length:
            stored.contested |= known.view != stored.view
        return stored

    def _view(self, owner: str, stored: LedgerRow, known: LedgerRow | None) -> View:
        is_same_cut = known is not None and known.cut_id == stored.cut_id
        if known and is_same_cut and known.body == stored.body:
            return known.view
        try:
            view = msgspec.msgpack.decode(stored.body, type=View)
            if not stored.cut_id:
                return view
            if known and is_same_cut:
                return replace(view, cut=known.view.cut)
            query = "SELECT body FROM cuts WHERE owner = ? AND id = ?"
            for (encoded,) in self._database.run(query, (owner, stored.cut_id)):
                return replace(view, cut=msgspec.msgpack.decode(encoded, type=Cut))
        except msgspec.DecodeError:
            pass
        return LOST


def _in_force(rows: list[Row]) -> LedgerRow:
    """Of a waypoint and a request's row for one prefix, the newer."""
    first, *others = (LedgerRow(LOST, *row) for row in rows)
    if not first.tail:
        return first
    first.generation = -1
    for request in (row for row in others if row.length == first.length):
        if request.sent_at >= first.sent_at:
            return request
        first.generation, first.contested = request.generation, True
    return first


def _generation(row: LedgerRow) -> int:
    return WAYPOINT if row.tail else row.generation


def _values(
    row: LedgerRow, cut_id: bytes, body: bytes, caller: Caller, hashes: list[bytes]
) -> tuple[object, ...]:
    return (
        *(row.length, row.sent_at, row.frame, int(row.lane), row.conversation, row.tail),
        *(row.rent, row.bias, _generation(row), int(row.contested), cut_id, body),
        *(caller.owner, caller.user, caller.key, hashes[row.length - 1]),
    )


LOST = View(notes=(Note(0, Template([], 0), items=("lost",)),))
"""Stands for a damaged row. It cites memory that nobody holds, so a counted cut replaces it."""

"""The ledger: the view that was sent for each prefix of a history. It holds no conversation text.

A row is written before its request goes on, and never changes. The first writer wins; a view that
must be replaced gets a row of the next generation. A cut is stored once, for all rows that use it.
"""

from dataclasses import dataclass

import msgspec
import xxhash
from msgspec.structs import replace

from ..caller import Caller
from ..core.view.view import Cut, View
from .database import Database, slots

DAY = 86_400
HASHES_PER_QUERY = 256
_encode = msgspec.msgpack.Encoder().encode


@dataclass(slots=True, eq=False)
class LedgerRow:
    view: View
    length: int
    sent_at: float
    frame: bytes
    shadow: bool
    conversation: str  # the id of its first request
    generation: int = 0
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
        self, owner: str, shadow: bool, hashes: list[bytes], known: LedgerRow | None
    ) -> LedgerRow | None:
        """What was sent for the longest prefix, which may be the one that this process knows."""
        first = known.length - 1 if known else 0
        for end in range(len(hashes), first, -HASHES_PER_QUERY):
            prefixes = hashes[max(first, end - HASHES_PER_QUERY) : end]
            rows = self._database.run(
                "SELECT length, sent_at, frame, shadow, conversation, generation, contested,"
                " cut_id, body FROM views"
                f" WHERE owner = ? AND shadow = ? AND prefix IN ({slots(prefixes)})"
                " ORDER BY length DESC, generation DESC LIMIT 1",
                (owner, int(shadow), *prefixes),
            )
            if rows:
                return self._newer(owner, LedgerRow(LOST, *rows[0]), known)
        return known

    def commit(
        self, caller: Caller, prefix: bytes, sent: LedgerRow, previous: LedgerRow | None
    ) -> bool:
        """False if another writer was first."""
        cut, cut_id = sent.view.cut, b""
        # A cut that stays in use is written again each day, so that it does not expire.
        is_of_today = previous and previous.sent_at // DAY == sent.sent_at // DAY
        if previous and previous.is_stored and is_of_today and previous.view.cut is cut:
            cut_id = previous.cut_id
        elif cut:
            encoded = _encode(cut)
            cut_id = xxhash.xxh3_128_digest(encoded)
            self._database.run(
                "INSERT INTO cuts VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (owner, id)"
                " DO UPDATE SET sent_at = excluded.sent_at, body = excluded.body",
                (caller.owner, cut_id, encoded, sent.sent_at, caller.user, caller.key),
            )
        body = _encode(replace(sent.view, cut=None))
        row = (
            *(caller.owner, prefix, int(sent.shadow), sent.generation, sent.length),
            *(sent.sent_at, sent.frame, int(sent.contested), cut_id, body),
            *(caller.user, caller.key, sent.conversation),
        )
        won = self._database.run(
            f"INSERT INTO views VALUES ({slots(row)}) ON CONFLICT DO NOTHING RETURNING 1", row
        )
        if won:
            sent.cut_id, sent.body = cut_id, body
        return bool(won)

    def _newer(self, owner: str, stored: LedgerRow, known: LedgerRow | None) -> LedgerRow:
        if known:
            ours, theirs = (known.length, known.generation), (stored.length, stored.generation)
            if ours > theirs or (ours == theirs and known.is_stored):
                return known
        stored.view = self._view(owner, stored.body, stored.cut_id, known)
        if known and known.length == stored.length and known.view != stored.view:
            stored.contested = True
        return stored

    def _view(self, owner: str, body: bytes, cut_id: bytes, known: LedgerRow | None) -> View:
        try:
            view = msgspec.msgpack.decode(body, type=View)
            if not cut_id:
                return view
            if known and known.cut_id == cut_id:
                return replace(view, cut=known.view.cut)
            query = "SELECT body FROM cuts WHERE owner = ? AND id = ?"
            for (encoded,) in self._database.run(query, (owner, cut_id)):
                return replace(view, cut=msgspec.msgpack.decode(encoded, type=Cut))
        except msgspec.DecodeError:
            pass
        return LOST


LOST = View(memos=("lost",))
"""Stands for a damaged row. It cites a memo that nobody holds, so a counted cut replaces it."""

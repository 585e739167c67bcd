"""The ledger: the view that was sent for each prefix of a history. It holds no conversation text.

A row is written before its request goes on, and never changes. The first writer wins; a view that
must be replaced gets a row of the next generation. A cut is stored once, for all rows that use it.
"""

from dataclasses import dataclass

import msgspec
import xxhash
from msgspec.structs import replace

from ..caller import Caller
from ..tiers.view import Cut, View
from .database import Database, slots

HASHES_PER_QUERY = 256
_encode = msgspec.msgpack.Encoder().encode


@dataclass(slots=True, eq=False)
class Sent:
    view: View
    length: int
    sent_at: float
    frame: bytes
    shadow: bool
    generation: int = 0
    contested: bool = (
        False  # another view of this prefix was sent too, so a reply may follow either
    )
    cut_id: bytes = b""
    body: bytes = b""  # as stored; empty until then


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(
        self, owner: str, shadow: bool, hashes: list[bytes], known: Sent | None
    ) -> Sent | None:
        """The entry of the longest prefix, which may be the one that this process knows."""
        first = known.length - 1 if known else 0
        for end in range(len(hashes), first, -HASHES_PER_QUERY):
            prefixes = hashes[max(first, end - HASHES_PER_QUERY) : end]
            rows = self._database.run(
                "SELECT length, generation, sent_at, frame, contested, cut_id, body FROM views"
                f" WHERE owner = ? AND shadow = ? AND prefix IN ({slots(prefixes)})"
                " ORDER BY length DESC, generation DESC LIMIT 1",
                (owner, int(shadow), *prefixes),
            )
            for length, generation, sent_at, frame, contested, cut_id, body in rows:
                if known and (known.cut_id, known.body, known.length, known.generation) == (
                    cut_id,
                    body,
                    length,
                    generation,
                ):
                    return known
                if known and (known.length, known.generation) > (length, generation):
                    return known
                view = self._view(owner, body, cut_id, known)
                is_rival = known is not None and known.length == length and known.view != view
                contested = bool(contested) or is_rival
                return Sent(
                    view, length, sent_at, frame, shadow, generation, contested, cut_id, body
                )
        return known

    def commit(self, caller: Caller, prefix: bytes, entry: Sent, previous: Sent | None) -> bool:
        """False if another writer was first."""
        cut, cut_id = entry.view.cut, b""
        if cut and previous and previous.body and previous.view.cut is cut:
            cut_id = previous.cut_id
        elif cut:
            encoded = _encode(cut)
            cut_id = xxhash.xxh3_128_digest(encoded)
            self._database.run(
                "INSERT INTO cuts VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                (caller.owner, cut_id, encoded),
            )
        body = _encode(replace(entry.view, cut=None))
        row = (
            *(caller.owner, prefix, int(entry.shadow), entry.generation, entry.length),
            *(entry.sent_at, entry.frame, int(entry.contested), cut_id, body),
            *(caller.user, caller.key),
        )
        won = self._database.run(
            f"INSERT INTO views VALUES ({slots(row)}) ON CONFLICT DO NOTHING RETURNING 1", row
        )
        if won:
            entry.cut_id, entry.body = cut_id, body
        return bool(won)

    def _view(self, owner: str, body: bytes, cut_id: bytes, known: Sent | None) -> View:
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
"""Stands for a damaged row. It cites a memo that nobody holds, so it is replaced by a counted cut."""

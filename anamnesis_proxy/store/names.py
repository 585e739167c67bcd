"""The aliases of teams and keys, as the gateway knows them."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from .database import Database, StoreError, insertion

FRESH_SECONDS = 120
_UPSERT = (
    f"{insertion('names', ('kind', 'id', 'alias', 'seen_at'))} ON CONFLICT (kind, id)"
    " DO UPDATE SET alias = excluded.alias, seen_at = excluded.seen_at"
)


class Name(NamedTuple):
    kind: Literal["team", "key"]
    id: str
    alias: str


class Names:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, names: Iterable[Name]) -> None:
        with self._database.transaction():
            self._database.run_many(_UPSERT, [(*name, time.time()) for name in sorted(names)])

    def note_complete(self) -> None:
        """All of the gateway's teams have just been added."""
        self._database.run(_UPSERT, ("list", "", "", time.time()))

    def aliases(self, kind: str) -> dict[str, str]:
        """By id. Of two with one alias, the one that was seen last comes last."""
        query = "SELECT id, alias FROM names WHERE kind = ? ORDER BY seen_at"
        return dict(self._database.run(query, (kind,)))

    def teams(self) -> tuple[dict[str, str], bool]:
        """Their aliases by id, and whether these are all the teams that there are."""
        teams = self.aliases("team")
        if self._database.name.startswith("Postgres"):
            with suppress(StoreError):  # LiteLLM's own table may be in the same database
                query = (
                    """SELECT team_id, coalesce(team_alias, '') FROM public."LiteLLM_TeamTable" """
                )
                return teams | dict(self._database.run(query)), True
        query = "SELECT 1 FROM names WHERE kind = 'list' AND seen_at > ?"
        return teams, bool(self._database.run(query, (time.time() - FRESH_SECONDS,)))

    def has_data(self, owner: str) -> bool:
        query = (
            "SELECT 1 FROM owners WHERE owner = ? UNION ALL SELECT 1 FROM totals WHERE owner = ?"
        )
        return bool(self._database.run(f"{query} LIMIT 1", (owner, owner)))

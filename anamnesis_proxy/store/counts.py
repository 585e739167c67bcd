"""The counts behind the metrics. A replica's workers add to one small file, so any can answer."""

import os
from collections import Counter
from collections.abc import Collection
from pathlib import Path

from .database import Row, insertion
from .ledger import anonymous
from .sqlite import SQLite

FILE_NAME = "metrics-1.db"
TABLES = """
    CREATE TABLE counts (
        name, team, model, label, value REAL, PRIMARY KEY (name, team, model, label)
    )
"""
Counts = Counter[tuple[str, str, str, str]]
"""By the metric's name, the owner, the model and the metric's own label."""


class CountsFile:
    def __init__(self, home: Path) -> None:
        self._file = SQLite(home / FILE_NAME, 5.0, durable=False, migrations=[TABLES])
        self._swept = home / "metrics-1.swept"

    def add(self, counts: Counts) -> None:
        insert = insertion("counts", ("name", "team", "model", "label", "value"))
        with self._file.transaction():
            self._file.run_many(
                f"{insert} ON CONFLICT DO UPDATE SET value = value + excluded.value",
                [(*labels, amount) for labels, amount in counts.items()],
            )

    def rows(self, owner: str | None) -> list[Row]:
        query = "SELECT name, team, model, label, value FROM counts WHERE team = coalesce(?, team)"
        return self._file.run(f"{query} ORDER BY name, team, model", (owner,))

    def drop(self, hashes: Collection[bytes]) -> list[str]:
        """Remove the owners with these hashes, and return them."""
        owners = (
            self._file.run("SELECT DISTINCT team FROM counts") if self._file.path.exists() else []
        )
        if doomed := [row for row in owners if anonymous(row[0]) in hashes]:
            self._file.run_many("DELETE FROM counts WHERE team = ?", doomed)
            self._file.scrub()
        return [owner for (owner,) in doomed]

    def swept_at(self) -> float:
        """The time of the latest purge that this replica has followed."""
        return self._swept.stat().st_mtime if self._swept.exists() else 0.0

    def note_swept(self, when: float) -> None:
        self._swept.touch(0o600)
        os.utime(self._swept, (when + 0.001,) * 2)

    def close(self) -> None:
        self._file.close()

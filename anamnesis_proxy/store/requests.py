"""The report of each live request, with running sums by day, conversation and trial.

The sums change in the same transaction as the reports, so no page has to add up single requests.
"""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from .database import Database, Row, insertion, where

IDS_PER_QUERY = 500
Grouping = Literal["owner", "key_id", "model", "day"]
ORDERS = {
    "latest": "sent_at DESC",
    "biggest saving": "saved DESC",
    "biggest loss": "saved",
    "most calls": "requests DESC",
    "highest cost": "cost_with DESC",
}
ONLY = {"losses": "saved < -1e-6", "failures": "failed > 0", "cuts": "cut > 0"}


class Sums(NamedTuple):
    requests: int = 0
    cut: int = 0
    answered: int = 0  # the tokens and costs are of these alone
    measured: int = 0  # those with the provider's own usage
    passed: int = 0  # not read at all
    failed: int = 0  # served without the store, or after an error of ours
    tokens_in: int = 0
    tokens_out: int = 0
    cost_without: float = 0.0
    cost_with: float = 0.0

    @property
    def saved(self) -> float:
        return self.cost_without - self.cost_with


class Thread(NamedTuple):
    """What joins a request to its conversation."""

    family: str  # conversations that open alike may share it
    is_opening: bool
    follows: str
    tip: str


class Filter(NamedTuple):
    """None admits any."""

    owner: str | None = None
    key: str | None = None
    model: str | None = None
    first_day: str | None = None
    last_day: str | None = None
    shadow: bool | None = None

    def tests(self) -> dict[str, object]:
        shadow = None if self.shadow is None else int(self.shadow)
        names = ("owner = ?", "key_id = ?", "model = ?", "day >= ?", "day <= ?", "shadow = ?")
        return dict(zip(names, (*self[:-1], shadow), strict=True))


class Conversation(NamedTuple):
    id: str
    owner: str
    key: str
    model: str  # this and the next two are of its latest request
    shadow: bool
    sent_at: float
    sums: Sums


class Stored(NamedTuple):
    body: bytes
    cost_without: float
    cost_with: float
    conversation: str


_SUMMED = Sums._fields[1:]
_WHO = ("owner", "user_id", "key_id")
_LATEST = ("model", "shadow", "day")
_TOTALS_KEY = (*_WHO, *_LATEST)
_TRIALS_KEY = ("owner", "trial", "held_out")
_TRIAL_SUMS = ("spend", "answered", "repeated_reads")
_OLD = tuple(
    dict.fromkeys(
        ("id", "conversation", "sent_at", *_TOTALS_KEY, *_SUMMED, *_TRIALS_KEY, *_TRIAL_SUMS)
    )
)


class Requests:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, reports: Sequence[tuple[dict[str, Any], Thread]]) -> None:
        """Each is a row by its columns. One that is saved again replaces the first."""
        latest = list({row["id"]: (row, thread) for row, thread in reports}.values())
        for start in range(0, len(latest), IDS_PER_QUERY):
            with self._database.transaction():
                self._save(latest[start : start + IDS_PER_QUERY])

    def totals(
        self, wanted: Filter, by: Sequence[Grouping], page: range = range(1 << 62)
    ) -> list[tuple[Row, bool, Sums]]:
        """For each group, and apart for shadow mode. Unless by day, the dearest come first."""
        condition, values = where(wanted.tests())
        groups = ", ".join([*by, "shadow"])
        order = groups if "day" in by else f"sum(cost_without) DESC, {groups}"
        sums = (f"sum({n})" if "cost" in n else f"CAST(sum({n}) AS BIGINT)" for n in Sums._fields)
        rows = self._database.run(
            f"SELECT {groups}, {', '.join(sums)} FROM totals WHERE {condition}"
            f" GROUP BY {groups} HAVING sum(requests) > 0 ORDER BY {order} LIMIT ? OFFSET ?",
            (*values, len(page), page.start),
        )
        return [(row[: len(by)], bool(row[len(by)]), Sums(*row[len(by) + 1 :])) for row in rows]

    def of_run(self, wanted: Filter, run: str) -> tuple[Sums, bool]:
        """Of the requests of one wrapped client, and whether all were in shadow mode."""
        condition, values = where({"run <> '' AND run = ?": run} | wanted.tests())
        sums = ", ".join(f"coalesce(sum({name}), 0)" for name in _SUMMED)
        query = f"SELECT count(*), {sums}, min(shadow) FROM requests WHERE {condition}"
        ((*amounts, is_shadow),) = self._database.run(query, values)
        return Sums(*amounts), bool(is_shadow)

    def trial_moments(self, wanted: Filter) -> dict[bool, Row]:
        """For each group: its conversations, then the sum and sum of squares of each measure."""
        tests = {
            "owner = ?": wanted.owner,
            "day >= ?": wanted.first_day,
            "day <= ?": wanted.last_day,
        }
        condition, values = where(tests)
        moments = ", ".join(f"sum({name}), sum({name} * {name})" for name in _TRIAL_SUMS)
        query = (
            f"SELECT held_out, count(*), {moments} FROM trials WHERE {condition} AND answered > 0"
        )
        return {bool(row[0]): row[1:] for row in self._database.run(f"{query} GROUP BY 1", values)}

    def distinct(self, wanted: Filter, column: Grouping) -> list[str]:
        condition, values = where(wanted.tests())
        query = f"SELECT DISTINCT {column} FROM totals WHERE {condition}"
        return [value for (value,) in self._database.run(query, values)]

    def conversations(
        self, wanted: Filter, order: str, only: str, page: range
    ) -> list[Conversation]:
        """`order` names one of `ORDERS`, and `only` may name one of `ONLY`."""
        condition, values = where(wanted.tests())
        rows = self._database.run(
            f"SELECT id, owner, key_id, model, shadow, sent_at, {', '.join(Sums._fields)}"
            f" FROM conversations WHERE {condition} AND {ONLY.get(only, 'TRUE')}"
            f" ORDER BY {ORDERS[order]} LIMIT ? OFFSET ?",
            (*values, len(page), page.start),
        )
        return [Conversation._make((*row[:6], Sums(*row[6:]))) for row in rows]

    def find(self, wanted: Filter, request_id: str | None) -> Stored | None:
        """By our id, or else by the gateway's. With no id, the latest."""
        tests = [{"id = ?": request_id}, {"call_id = ?": request_id}] if request_id else [{}]
        return next((found for test in tests for found in self._newest(wanted, test, 1)), None)

    def of_conversation(
        self, wanted: Filter, name: str, until: float | None, limit: int
    ) -> list[Stored]:
        """Newest first."""
        return self._newest(wanted, {"conversation = ?": name, "sent_at <= ?": until}, limit)

    def _newest(self, wanted: Filter, tests: dict[str, Any], limit: int) -> list[Stored]:
        condition, values = where(tests | wanted.tests())
        query = f"SELECT {', '.join(Stored._fields)} FROM requests WHERE {condition}"
        rows = self._database.run(f"{query} ORDER BY sent_at DESC LIMIT ?", (*values, limit))
        return list(map(Stored._make, rows))

    def _save(self, reports: list[tuple[dict[str, Any], Thread]]) -> None:
        condition, ids = where({"id IN": [row["id"] for row, _ in reports]})
        found = self._database.run(f"SELECT {', '.join(_OLD)} FROM requests WHERE {condition}", ids)
        earlier = {row[0]: dict(zip(_OLD, row, strict=True)) for row in found}
        changes = [_amounts(row, -1) for row in earlier.values()]
        for row, thread in reports:
            known = earlier.get(row["id"])
            row["conversation"] = known["conversation"] if known else self._join(row, thread)
            changes.append(_amounts(row, 1))
        columns = list(reports[0][0])
        replaced = ", ".join(f"{name} = excluded.{name}" for name in columns if name != "id")
        self._database.run_many(
            f"{insertion('requests', columns)} ON CONFLICT (id) DO UPDATE SET {replaced}",
            [[row[name] for name in columns] for row, _ in reports],
        )
        self._add("totals", _TOTALS_KEY, Sums._fields, (), changes)
        self._add("trials", _TRIALS_KEY, _TRIAL_SUMS, ("day",), [c for c in changes if c["trial"]])
        by_conversation = [change | {"id": change["conversation"]} for change in changes]
        self._add("conversations", ("id",), (*Sums._fields, "saved"), _TOTALS_KEY, by_conversation)

    def _join(self, row: dict[str, Any], thread: Thread) -> str:
        """The conversation that ends where this request goes on, or else its family's latest."""
        query = "SELECT id FROM conversations WHERE family = ? AND owner = ? AND key_id = ?"
        place = (thread.family, row["owner"], row["key_id"])
        found = (
            []
            if thread.is_opening
            else self._database.run(f"{query} AND tip = ? LIMIT 1", (*place, thread.follows))
        )
        if not (found or thread.is_opening):
            found = self._database.run(f"{query} ORDER BY sent_at DESC LIMIT 1", place)
        name: str = found[0][0] if found else row["id"]
        columns = ("id", "family", "tip", "sent_at", *_TOTALS_KEY)
        self._database.run(
            f"{insertion('conversations', columns)}"
            " ON CONFLICT (id) DO UPDATE SET tip = excluded.tip",
            (name, thread.family, thread.tip, *(row[column] for column in columns[3:])),
        )
        return name

    def _add(
        self,
        table: str,
        key: Sequence[str],
        summed: Sequence[str],
        latest: Sequence[str],
        changes: list[dict[str, Any]],
    ) -> None:
        merged: dict[Row, dict[str, Any]] = {}
        for change in changes:
            before = merged.get(place := tuple(change[name] for name in key), {})
            merged[place] = change | {name: change[name] + before.get(name, 0) for name in summed}
        columns = (*key, *summed, *latest, "sent_at")
        updates = [f"{name} = {table}.{name} + excluded.{name}" for name in summed]
        updates += (f"{name} = excluded.{name}" for name in (*latest, "sent_at"))
        self._database.run_many(
            f"{insertion(table, columns)} ON CONFLICT ({', '.join(key)})"
            f" DO UPDATE SET {', '.join(updates)}",
            [
                [merged[place][name] for name in columns] for place in sorted(merged)
            ],  # one lock order
        )


def _amounts(row: dict[str, Any], sign: int) -> dict[str, Any]:
    """What a row adds to the sums, or takes from them."""
    amounts = {name: sign * row[name] for name in (*_SUMMED, "spend")}
    saved, repeated = amounts["cost_without"] - amounts["cost_with"], sign * row["repeated_reads"]
    return (
        row
        | amounts
        | {"requests": sign, "saved": saved, "repeated_reads": repeated * row["answered"]}
    )

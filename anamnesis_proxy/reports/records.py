"""The report of each live request: how it is stored, and who may read it."""

import time
from collections import defaultdict
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..caller import Caller
from ..core.policy.prices import Prices, Usage
from ..engine.report import Report
from ..store.database import Database, Row, slots
from ..store.ledger import DAY
from .comparison import Comparison, compare
from .costs import Costs, costs

MOST_CALLS = 5_000  # of one conversation
_NEWEST = "ORDER BY sent_at DESC LIMIT ?"
_COUNTS, _COSTS = ("measured", "tokens_in", "tokens_out"), ("cost_without", "cost_with")


class Record(Struct):
    report: Report
    sent_at: float
    model: str
    prices: Prices
    seconds: float = 0.0  # that the rewrite took
    settings: dict[str, tuple[str, str]] = {}  # each one's value and origin
    owner: str = ""
    user: str = ""
    key: str = ""
    usage: Usage | None = None
    answered: bool = True  # a request that was refused, or is still waiting, has cost nothing
    spend: float = 0.0  # all that the gateway charged, output too
    settled: Costs | None = None  # as stored, so that a later way of estimating changes no report

    @property
    def costs(self) -> Costs:
        if self.settled:
            return self.settled
        return costs(self.report, self.prices, self.usage) if self.answered else Costs(0.0, 0.0)


class Total(Struct):
    name: str
    shadow: bool  # what would have been saved
    requests: int
    cuts: int
    answered: int  # the tokens and costs are of these alone
    measured: int  # requests with the provider's own usage
    tokens_in: int
    tokens_out: int
    cost_without: float  # estimated, since that request was not sent; in shadow mode, the other is
    cost_with: float

    @property
    def saved(self) -> float:
        return self.cost_without - self.cost_with


class Audience(NamedTuple):
    """Whose rows may be read. None is everyone's."""

    owner: str | None = None
    key: str | None = None

    @classmethod
    def of(cls, caller: Caller) -> "Audience":
        return cls() if caller.is_admin else cls(caller.owner, caller.key)


def save(database: Database, records: list[Record]) -> None:
    """A record that is saved again has been answered."""
    rows = [_row(record) for record in records]
    names = list(rows[0])
    insert = f"INSERT INTO requests ({', '.join(names)}) VALUES ({slots(names)})"
    updates = ", ".join(f"{name} = excluded.{name}" for name in names[1:])
    with database.transaction():
        values = [list(row.values()) for row in rows]
        database.run_many(f"{insert} ON CONFLICT (id) DO UPDATE SET {updates}", values)


class Records:
    def __init__(self, database: Database, audience: Audience, days: float = 36_500) -> None:
        self._database, self._audience = database, audience
        self._since = time.time() - days * DAY

    def totals(self) -> dict[str, list[Total]]:
        """By team, by model and by day. Of the whole owner, whichever of its keys asks."""
        condition, values = self._condition(own_key=False)
        counts = (f"CAST(sum({column}) AS BIGINT)" for column in ("cut", "answered", *_COUNTS))
        sums = ", ".join([*counts, *(f"sum({column})" for column in _COSTS)])
        rows = self._database.run(
            f"SELECT owner, model, day, shadow, count(*), {sums} FROM requests WHERE {condition}"
            " GROUP BY 1, 2, 3, 4",
            values,
        )
        return {name: _summed(rows, by) for by, name in enumerate(("team", "model", "day"))}

    def comparison(self) -> Comparison | None:
        """Of the conversations that were served with `holdout` set, if there are any."""
        condition, values = self._condition(own_key=False)
        rows = self._database.run(
            "SELECT held_out, sum(spend), count(*), CAST(sum(repeated_reads) AS BIGINT)"
            f" FROM requests WHERE {condition} AND trial <> '' AND answered = 1"
            " GROUP BY owner, trial, held_out",
            values,
        )
        groups = ([row[1:] for row in rows if row[0] == held_out] for held_out in (0, 1))
        return compare(*groups) if rows else None

    def conversations(self, limit: int) -> list[list[Record]]:
        """The latest that have more than one request."""
        condition, values = self._condition()
        latest = f"SELECT conversation, sent_at FROM requests WHERE {condition} {_NEWEST}"
        rows = self._database.run(
            f"SELECT conversation FROM ({latest}) AS latest"
            " GROUP BY 1 HAVING count(*) > 1 ORDER BY max(sent_at) DESC LIMIT ?",
            (*values, MOST_CALLS, limit),
        )
        return [_branch(self._select("conversation = ?", name)) for (name,) in rows]

    def leading_to(self, request_id: str | None) -> list[Record]:
        """The request, by default the latest, after those before it in its conversation."""
        found = self._select("id = ?", request_id) if request_id else self._select("TRUE", limit=1)
        if not found or not found[0].report.conversation:
            return found
        last = found[0]
        earlier = self._select(
            "conversation = ? AND sent_at < ?", last.report.conversation, last.sent_at
        )
        return _branch([last, *earlier])

    def _select(self, wanted: str, *given: object, limit: int = MOST_CALLS) -> list[Record]:
        condition, values = self._condition()
        query = f"SELECT body, {', '.join(_COSTS)} FROM requests WHERE {condition} AND {wanted}"
        rows = self._database.run(f"{query} {_NEWEST}", (*values, *given, limit))
        return [
            replace(msgspec.msgpack.decode(body, type=Record), settled=Costs(*settled))
            for body, *settled in rows
        ]

    def _condition(self, own_key: bool = True) -> tuple[str, list[object]]:
        owner, key = self._audience
        tests = {
            "sent_at >= ?": self._since,
            "owner = ?": owner,
            "key_id = ?": key if own_key else None,
        }
        tests = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join(tests), list(tests.values())


def _branch(newest_first: list[Record]) -> list[Record]:
    """Those that led to the newest, in time order."""
    branch = newest_first[:1]
    for record in newest_first[1:]:
        if record.report.history == branch[-1].report.follows:
            branch.append(record)
    return branch[::-1]


def _summed(rows: list[Row], column: int) -> list[Total]:
    groups: dict[tuple[str, bool], list[list[Any]]] = defaultdict(list)
    for owner, model, day, shadow, *amounts in rows:
        groups[(owner, model, day)[column], bool(shadow)].append(amounts)
    totals = []
    for (name, is_shadow), group in sorted(groups.items()):
        sums: list[Any] = [sum(amounts) for amounts in zip(*group, strict=True)]
        totals.append(Total(name, is_shadow, *sums))
    return totals


def _row(record: Record) -> dict[str, object]:
    report, is_shadow = record.report, record.report.action == "shadow"
    sent = report.tokens_in if is_shadow else report.tokens_out
    scale = record.usage.total / sent if record.usage and sent else int(record.answered)
    return {
        "id": report.request_id,
        "owner": record.owner,
        "user_id": record.user,
        "key_id": record.key,
        "conversation": report.conversation or report.request_id,
        "sent_at": record.sent_at,
        "day": time.strftime("%Y-%m-%d", time.gmtime(record.sent_at)),
        "model": record.model,
        "shadow": int(is_shadow),
        "cut": int(report.is_cut),
        "answered": int(record.answered),
        "measured": int(record.usage is not None),
        "tokens_in": round(report.tokens_in * scale),
        "tokens_out": round(report.tokens_out * scale),
        **dict(zip(_COSTS, record.costs, strict=True)),
        "trial": report.trial,
        "held_out": int(report.held_out),
        "repeated_reads": report.repeated_reads,
        "spend": record.spend,
        "body": msgspec.msgpack.encode(record),
    }

"""The report of each live request: how it is stored, and who may read it."""

import time

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from ..config.caller import Caller
from ..core.policy.prices import Prices, Usage
from ..core.view.view import Choice
from ..engine.report import Report
from ..memory.entries.rules import storable
from ..store.database import Database
from ..store.names import Names
from ..store.requests import Filter, Grouping, Requests, Stored, Thread
from .comparison import Comparison, compare
from .costs import Costs, costs

MOST_CALLS = 5_000  # of one conversation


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
    call_id: str = ""  # the gateway's
    run: str = ""  # of a client that `wrap` started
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
    passed: int
    failed: int
    tokens_in: int
    tokens_out: int
    cost_without: float  # estimated, since that request was not sent; in shadow mode, the other is
    cost_with: float
    alias: str = ""


def visible_to(caller: Caller) -> Filter:
    """An admin sees everyone's requests, a team's admin the team's, and any other key its own."""
    if caller.is_admin:
        return Filter()
    return Filter(caller.owner, None if caller.sees_whole_owner else caller.key)


def day_of(moment: float) -> str:
    return time.strftime("%Y-%m-%d", time.gmtime(max(moment, 0)))


def save(database: Database, records: list[Record]) -> None:
    """A record that is saved again has been answered."""
    latest = {record.report.request_id: record for record in records}.values()
    Requests(database).save([(_row(record), _thread(record.report)) for record in latest])


class Records:
    def __init__(self, database: Database, wanted: Filter) -> None:
        self._requests, self._names, self._wanted = Requests(database), Names(database), wanted

    def totals(self) -> dict[str, list[Total]]:
        """By team, by model and by day."""
        aliases = {f"team:{id_}": alias for id_, alias in self._names.aliases("team").items()}
        groupings: dict[str, Grouping] = {"team": "owner", "model": "model", "day": "day"}
        return {
            title: [
                Total(name, shadow, *sums, alias=aliases.get(name, "") * (by == "owner"))
                for (name,), shadow, sums in sorted(self._requests.totals(self._wanted, [by]))
            ]
            for title, by in groupings.items()
        }

    def comparison(self) -> Comparison | None:
        """Of the conversations that were served with `holdout` set, if there are any."""
        groups = self._requests.trial_moments(self._wanted)
        return compare(groups.get(False), groups.get(True)) if groups else None

    def find(self, request_id: str | None) -> tuple[Record, str] | None:
        """The request, by default the latest, and its conversation's id."""
        stored = self._requests.find(self._wanted, request_id and storable(request_id))
        return (_record(stored), stored.conversation) if stored else None

    def of_conversation(self, name: str, until: float | None = None) -> list[Record]:
        """In time order."""
        stored = self._requests.of_conversation(self._wanted, storable(name), until, MOST_CALLS)
        return list(map(_record, reversed(stored)))

    def leading_to(self, request_id: str | None) -> list[Record]:
        """The request, after those that led to it."""
        if not (found := self.find(request_id)):
            return []
        last, conversation = found
        earlier = self.of_conversation(conversation, last.sent_at)
        return _branch([last, *(r for r in reversed(earlier) if r.sent_at < last.sent_at)])


def choices_in_force(records: list[Record]) -> list[Choice]:
    """Of the last request: those of its conversation's latest cut, and of each recall since."""
    if records[-1].report.action in ("untouched", "whole", "passed"):
        return []
    first = max((n for n, record in enumerate(records) if record.report.is_cut), default=0)
    return sorted(
        (c for record in records[first:] for c in record.report.choices), key=lambda c: c.message
    )


def explained(records: list[Record]) -> dict[str, object]:
    """The last request, as JSON."""
    fields = {name: value for name, value in asdict(records[-1]).items() if name != "settled"}
    choices = list(map(asdict, choices_in_force(records)))
    return fields | {"costs": records[-1].costs._asdict(), "choices": choices}


def _record(stored: Stored) -> Record:
    settled = Costs(stored.cost_without, stored.cost_with)
    return replace(msgspec.msgpack.decode(stored.body, type=Record), settled=settled)


def _thread(report: Report) -> Thread:
    is_alone = report.is_opening or not report.conversation
    return Thread(report.conversation, is_alone, report.follows, report.history)


def _branch(newest_first: list[Record]) -> list[Record]:
    """Those that led to the newest, in time order."""
    branch = newest_first[:1]
    for record in newest_first[1:]:
        if record.report.history == branch[-1].report.follows:
            branch.append(record)
    return branch[::-1]


def _row(record: Record) -> dict[str, object]:
    report, is_shadow = record.report, record.report.action == "shadow"
    sent = report.tokens_in if is_shadow else report.tokens_out
    scale = record.usage.total / sent if record.usage and sent else int(record.answered)
    return {
        "id": report.request_id,
        "owner": record.owner,
        "user_id": record.user,
        "key_id": record.key,
        "call_id": record.call_id,
        "run": record.run,
        "sent_at": record.sent_at,
        "day": day_of(record.sent_at),
        "model": record.model,
        "shadow": int(is_shadow),
        "cut": int(report.is_cut),
        "answered": int(record.answered),
        "measured": int(record.usage is not None),
        "tokens_in": round(report.tokens_in * scale),
        "tokens_out": round(report.tokens_out * scale),
        **dict(zip(("cost_without", "cost_with"), record.costs, strict=True)),
        "passed": int(report.action == "passed"),
        "failed": int(bool(report.fallback)),
        "trial": report.trial,
        "held_out": int(report.held_out),
        "repeated_reads": report.repeated_reads,
        "spend": record.spend,
        "body": msgspec.msgpack.encode(record),
    }

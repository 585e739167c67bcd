"""One request for a dashboard page: who asks, what for, and what they may see."""

import time
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cached_property

from ..common.errors import UserError
from ..config.caller import LOCAL_OWNER, Caller
from ..memory.entries.rules import storable
from ..reports.records import day_of, visible_to
from ..store.database import Database
from ..store.names import Names
from ..store.requests import Filter, Requests
from .rendering import link

USUAL_DAYS, PAGE_SIZE, MOST_PAGES = 30, 50, 1_000_000


class Visit:
    def __init__(
        self, database: Database, caller: Caller, query: Mapping[str, Sequence[str]]
    ) -> None:
        self.database, self.caller, self.query = database, caller, query
        self.requests = Requests(database)

    def given(self, name: str) -> str:
        return storable("".join(self.query.get(name, ())[:1]).strip())

    def link(self, *path: str, **changes: object) -> str:
        """With this visit's choices, less its page."""
        return link(*path, **{**self.query, "page": None, **changes})

    @cached_property
    def period(self) -> tuple[date, date]:
        today = time.time()
        first, last = (
            self.given("from") or self.days_back(USUAL_DAYS),
            self.given("to") or day_of(today),
        )
        try:
            days = date.fromisoformat(first), date.fromisoformat(last)
        except ValueError:
            raise UserError("Give each date as year-month-day, such as 2027-01-31.") from None
        return min(days), max(days)

    def days_back(self, days: int) -> str:
        """The first of the last so many days."""
        return day_of(time.time() - (days - 1) * 86_400)

    @cached_property
    def wanted(self) -> Filter:
        """The visit's choices, within the requests that its caller may open."""
        allowed, (first, last) = visible_to(self.caller), self.period
        owner, key, model = (self.given(name) or None for name in ("team", "key", "model"))
        return Filter(allowed.owner or owner, allowed.key or key, model, str(first), str(last))

    @cached_property
    def page(self) -> int:
        number = self.given("page")
        return min(max(int(number), 1), MOST_PAGES) if number.isdecimal() and len(number) < 9 else 1

    @property
    def rows(self) -> range:
        """Those of this page, and one more, which tells whether there is a next."""
        return range((self.page - 1) * PAGE_SIZE, self.page * PAGE_SIZE + 1)

    @cached_property
    def choices(self) -> dict[str, list[tuple[str, str]]]:
        """What each filter can be set to: values, and their names."""
        allowed = visible_to(self.caller)
        found = {
            "team": self.requests.distinct(allowed, "owner") if self.caller.is_admin else [],
            "key": self.requests.distinct(allowed._replace(owner=self.wanted.owner), "key_id"),
            "model": self.requests.distinct(allowed._replace(key=None), "model"),
        }
        named = {kind: [(value, self.name(kind, value)) for value in found[kind]] for kind in found}
        return {
            kind: sorted(pairs, key=lambda pair: pair[1].casefold())
            for kind, pairs in named.items()
            if pairs
        }

    def name(self, kind: str, value: str) -> str:
        """What people call an owner or a key. Any other value is its own name."""
        if kind == "key":
            return self._aliases["key"].get(value) or (
                f"key {value[:8]}" if value else "master key"
            )
        if kind != "team":
            return value
        of, _, id_ = value.partition(":")
        if of == "team":
            return self._aliases["team"].get(id_) or id_
        return (
            "master key"
            if value == LOCAL_OWNER
            else self.name(of, id_)
            if of == "key"
            else f"user {id_}"
        )

    @cached_property
    def _aliases(self) -> dict[str, dict[str, str]]:
        return {kind: Names(self.database).aliases(kind) for kind in ("team", "key")}

"""The dashboard's first page: what was saved or lost, how that is known, and by whom."""

import csv
import io
from collections.abc import Iterable

from ..reports.costs import METHOD
from ..reports.records import Records
from ..store.requests import Filter, Grouping, Sums
from .charts import Bars
from .rendering import render
from .visit import Visit

GROUPINGS: dict[str, Grouping] = {"team": "owner", "key": "key_id", "model": "model", "day": "day"}
CSV_COLUMNS = (
    *("requests", "cuts", "answered", "measured", "passed", "failed", "tokens_in", "tokens_out"),
    *("cost_without", "cost_with", "saved"),
)


def page(visit: Visit) -> str:
    wanted, by = _wanted(visit), _groupings(visit)
    days = visit.requests.totals(wanted, ["day"])
    live, shadow = (
        _sum(sums for _, is_shadow, sums in days if is_shadow == lane) for lane in (0, 1)
    )
    is_whole = not (wanted.key or wanted.model)  # a holdout compares whole teams
    return render(
        "overview",
        visit=visit,
        live=live,
        shadow=shadow,
        both=_sum([live, shadow]),
        trial=Records(visit.database, wanted).comparison() if is_whole else None,
        bars=Bars(
            *visit.period, {(day, is_shadow): sums.saved for (day,), is_shadow, sums in days}
        ),
        by=by,
        rows=visit.requests.totals(wanted, [GROUPINGS[name] for name in by], visit.rows),
        method=METHOD,
    )


def spreadsheet(visit: Visit) -> str:
    by, text = _groupings(visit), io.StringIO()
    table = csv.writer(text)
    table.writerow([*by, "mode", *CSV_COLUMNS])
    for values, is_shadow, sums in visit.requests.totals(
        _wanted(visit), [GROUPINGS[n] for n in by]
    ):
        names = (
            v if kind == "day" else _as_text(visit.name(kind, v))
            for kind, v in zip(by, values, strict=True)
        )
        costs = (f"{amount:.6f}" for amount in (sums.cost_without, sums.cost_with, sums.saved))
        table.writerow([*names, "shadow" if is_shadow else "live", *sums[:-2], *costs])
    return "\ufeff" + text.getvalue()  # by the mark, a spreadsheet knows UTF-8


def _wanted(visit: Visit) -> Filter:
    """A member sees the team's totals, but those of no other key."""
    is_by_key = visit.given("key") or "key" in _groupings(visit)
    return visit.wanted if is_by_key else visit.wanted._replace(key=None)


def _groupings(visit: Visit) -> list[str]:
    usual = ["team" if visit.caller.is_admin and not visit.given("team") else "model"]
    return [name for name in GROUPINGS if name in visit.query.get("by", ())] or usual


def _sum(parts: Iterable[Sums]) -> Sums:
    return Sums._make(map(sum, zip(Sums(), *parts, strict=True)))


def _as_text(name: str) -> str:
    """In a spreadsheet, a name that starts with a sign or a digit is a formula or a number."""
    return name if name[:1].isalpha() else f"'{name}"

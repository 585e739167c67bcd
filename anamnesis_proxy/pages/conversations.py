"""The dashboard's pages for all conversations, for one of them, and for one of its calls."""

from ..common.errors import NotFoundError
from ..reports import telling
from ..reports.records import Record, Records, visible_to
from ..store.entries import Entries, Entry
from ..store.requests import ONLY, ORDERS
from .charts import Lines
from .rendering import render
from .visit import Visit


def listing(visit: Visit) -> str:
    order, only = visit.given("order"), visit.given("only")
    order = order if order in ORDERS else "biggest loss" if only == "losses" else "latest"
    rows = visit.requests.conversations(visit.wanted, order, only, visit.rows)
    return render("conversations", visit=visit, rows=rows, order=order, orders=ORDERS, kinds=ONLY)


def conversation(visit: Visit, name: str) -> str:
    if not (records := _records(visit).of_conversation(name)):
        raise NotFoundError("No such conversation is on record for this key.")
    reports = [record.report for record in records]
    return render(
        "conversation",
        visit=visit,
        name=name,
        records=records,
        costs=[sum(costs) for costs in zip(*(record.costs for record in records), strict=True)],
        cuts=[(number, report) for number, report in enumerate(reports, 1) if report.is_cut],
        lines=Lines([r.tokens_in for r in reports], [r.tokens_out for r in reports]),
        telling=telling,
    )


def call(visit: Visit, request_id: str) -> str:
    if not (found := _records(visit).find(request_id)):
        raise NotFoundError(
            "No request with that id is on record for this key. A new one takes a second to show,"
            " and old ones expire."
        )
    record, name = found
    records = _records(visit).leading_to(record.report.request_id)
    return render(
        "call",
        visit=visit,
        record=record,
        conversation=name,
        fates=telling.fates(records),
        added=_added(visit, record),
        telling=telling,
    )


def _records(visit: Visit) -> Records:
    return Records(visit.database, visible_to(visit.caller))


def _added(visit: Visit, record: Record) -> list[tuple[str, Entry | None]]:
    """Each memory item's kind, and its entry unless that is a setting's pin, or is forgotten."""
    kinds_and_ids = [
        [*item.partition("~")[0].split(":"), ""][:2] for item in record.report.memory_items
    ]
    ids = [int(id_) for kind, id_ in kinds_and_ids if kind != "pin" and id_.isdecimal()]
    entries = {str(entry.id): entry for entry in Entries(visit.database).by_id(record.owner, ids)}
    return [(kind, entries.get(id_) if kind != "pin" else None) for kind, id_ in kinds_and_ids]

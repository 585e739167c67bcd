"""The dashboard's pages for all facts and lessons, and for one of them."""

from ..common.errors import NotFoundError
from ..memory.entries.rules import bare_key, searchable
from ..store.entries import CURRENT, Entries, Entry, Query, Status
from .rendering import render
from .visit import Visit

KINDS: dict[str, Query] = {
    "facts": {"kind": "fact", "statuses": ["active"]},
    "lessons": {"kind": "lesson", "statuses": ["active"]},
    "pinned": {"pinned": True, "statuses": ["active"]},
    "awaiting review": {"statuses": ["candidate"]},
    "retired": {"statuses": ["deprecated", "cancelled"]},
}


def listing(visit: Visit) -> str:
    store, allowed = Entries(visit.database), _statuses(visit)
    owners = store.owners() if visit.caller.is_admin else [visit.caller.owner]
    chosen = [owner for owner in owners if visit.given("team") in ("", owner)]
    query = KINDS.get(visit.given("only"), Query()).copy()
    query["statuses"] = [status for status in query.get("statuses", allowed) if status in allowed]
    query["files"] = False
    found = [(owner, entry) for owner in chosen for entry in store.find(owner, **query)]
    if words := visit.given("q").casefold().split():
        found = [(owner, entry) for owner, entry in found if _holds(entry, words)]
    found.sort(key=lambda pair: (not pair[1].pinned, -pair[1].updated_at))
    waiting = (
        store.heads(owner, statuses=["candidate"]) for owner in chosen if "candidate" in allowed
    )
    return render(
        "entries",
        visit=visit,
        rows=found[visit.rows.start : visit.rows.stop],
        total=len(found),
        waiting=sum(map(len, waiting)),
        owners=owners,
        kinds=KINDS,
        bare_key=bare_key,
    )


def entry(visit: Visit, owner: str, number: int) -> str:
    is_allowed = (visit.caller.is_admin or owner == visit.caller.owner) and 0 < number < 1 << 62
    statuses = [*_statuses(visit), "superseded"] if visit.caller.sees_whole_owner else CURRENT
    if not (
        found := Entries(visit.database).find(owner, ids=[number], statuses=statuses)
        if is_allowed
        else []
    ):
        raise NotFoundError(
            "No such entry is on record for this key. It may have been replaced or forgotten."
        )
    return render("entry", visit=visit, owner=owner, entry=found[0], bare_key=bare_key)


def _statuses(visit: Visit) -> list[Status]:
    """A candidate may quote a colleague's conversation, and nobody has approved it yet."""
    return [*CURRENT, "candidate"] if visit.caller.sees_whole_owner else [*CURRENT]


def _holds(entry: Entry, words: list[str]) -> bool:
    text = f"{entry.key}\n{searchable(entry)}".casefold()
    return all(word in text for word in words)

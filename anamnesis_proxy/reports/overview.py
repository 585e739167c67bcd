"""The dashboard's content, for one caller."""

from datetime import UTC, datetime

from ..caller import Caller
from ..memory.rules import FILE
from ..store.database import Database
from ..store.entries import Entries
from . import pages
from .figures import Timeline
from .records import Audience, Record, Records

DAYS, CONVERSATIONS, ENTRIES = 30, 5, 100
METHOD = (
    "Input costs of answered requests, net of cache writes. The request that was sent is priced by"
    " the provider's reported usage; the other one is an estimate. It assumes that an agent would"
    " have compacted its own history early and for free, which understates the saving."
)


def overview(database: Database, caller: Caller) -> str:
    records, entries = Records(database, Audience.of(caller), DAYS), Entries(database)
    # A candidate may quote a colleague's conversation, and nobody has approved it yet.
    statuses = "'active', 'deprecated', 'cancelled'" + ", 'candidate'" * caller.is_admin
    newest = f"status IN ({statuses}) AND key NOT LIKE ? ORDER BY id DESC LIMIT ?"
    totals = records.totals()
    return pages.render(
        "overview.html",
        note=f"The last {DAYS} days. {METHOD}",
        days=totals["day"],
        owners=totals["team"],
        models=totals["model"],
        timelines=[
            Timeline(_title(calls[-1]), calls) for calls in records.conversations(CONVERSATIONS)
        ],
        entries=[
            (owner, entry)
            for owner in (entries.owners() if caller.is_admin else [caller.owner])
            for entry in entries.select(owner, newest, f"{FILE}%", ENTRIES)
        ],
    )


def _title(last: Record) -> str:
    when = datetime.fromtimestamp(last.sent_at, UTC)
    return f"{last.model} · {last.owner} · {when:%d %b %H:%M} UTC"

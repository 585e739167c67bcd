"""What happens when an entry arrives in a place that is taken."""

import time

from msgspec.structs import replace

from ...common.errors import UserError
from ...store.entries import Content, Entry, Writer

MOST_CANDIDATES = 1_000


def reinforce(writer: Writer, lesson: Entry) -> Entry:
    if not (old := writer.rival(lesson)):
        return writer.put(lesson)
    was, new = old.content, lesson.content
    tags = tuple(dict.fromkeys(was.tags + new.tags))
    merged = Content(
        new.text, was.title, new.problem or was.problem, tags, new.evidence or was.evidence
    )
    is_wholly_new = (merged.problem, merged.evidence) == (new.problem, new.evidence)
    authors = [lesson.author] if is_wholly_new else [*old.author.split("\n"), lesson.author]
    author = "\n".join(dict.fromkeys(filter(None, authors)))
    return writer.put(replace(lesson, content=merged, reinforced=old.reinforced + 1, author=author))


def take_in(writer: Writer, entry: Entry) -> Entry:
    """An entry from elsewhere. A newer one here stays."""
    if not (old := writer.rival(entry)):
        return writer.put(replace(entry, updated_at=entry.updated_at or time.time()))
    count = max(entry.reinforced, old.reinforced)
    if old.updated_at < entry.updated_at:
        return writer.put(replace(entry, reinforced=count))
    # One version in two stores: either may have retired or reinforced it since.
    is_retired = old.updated_at == entry.updated_at and entry.status not in ("active", "candidate")
    return writer.amend(old, entry.status if is_retired else old.status, count)


def propose(writer: Writer, entry: Entry, is_captured: bool = False) -> None:
    """File a candidate. A repeat adds to the count of what stands already, and changes no text.

    A captured failure is a repeat however it was mended this time.
    """
    candidate = replace(entry, status="candidate", pinned=False)
    for known in filter(None, (writer.rival(entry), writer.rival(candidate))):
        if is_captured or known.content.text == entry.content.text:
            writer.amend(known, known.status, known.reinforced + 1)
            return
    if writer.count("candidate") >= MOST_CANDIDATES:
        raise UserError(f"{MOST_CANDIDATES:,} candidates await review already.")
    writer.put(candidate)

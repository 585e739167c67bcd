"""Keeps the store and a checkout's entry files alike.

1. The files are the truth: the store is made to match them.
2. No file brings back a value that was forgotten.

What was stored from outside a checkout has no file yet. It stays, until `write_out` gives it one.
"""

from pathlib import Path
from typing import NamedTuple

from ...store.entries import CURRENT, PAST, Entries, Entry, Scope
from .workspace import EntryFiles, Workspace


class Synced(NamedTuple):
    changes: int
    forgotten: list[Path]  # the files that were left out


def take_in(entries: Entries, scope: Scope, files: EntryFiles) -> Synced:
    stored = {(entry.kind, entry.key): entry for entry in _stored(entries, scope)}
    news = [
        file
        for place, file in files.items()
        if _is_news(entries, scope, file.entry, stored.get(place))
    ]
    forgotten = entries.forgotten(scope.owner, (file.entry for file in news))
    current = [file.entry for file in news if file.entry not in forgotten]
    present = files.keys() - {(entry.kind, entry.key) for entry in forgotten}
    gone = [
        e
        for place, e in stored.items()
        if place not in present and e.is_filed and e.status == "active"
    ]
    if current or gone:
        with entries.writing(scope.owner) as writer:
            for entry in current:
                writer.put(entry)
            for entry in gone:
                writer.amend(entry, "deprecated", entry.reinforced, is_filed=True)
    return Synced(len(current) + len(gone), [file.path for file in news if file.entry in forgotten])


def write_out(entries: Entries, scope: Scope, workspace: Workspace, files: EntryFiles) -> None:
    """Bring the files up to what has been stored since `take_in` read them."""
    unfiled = (entry for entry in _stored(entries, scope) if not entry.is_filed)
    written = [entry for entry in unfiled if entry.kind == "fact" or entry.status == "active"]
    for entry in written:
        workspace.write(entry, files.get((entry.kind, entry.key)))
    if written:
        with entries.writing(scope.owner) as writer:
            for entry in (entry for entry in written if writer.rival(entry) == entry):
                writer.amend(entry, entry.status, entry.reinforced, is_filed=True)


def _stored(entries: Entries, scope: Scope) -> list[Entry]:
    return entries.find(scope.owner, projects=[scope.project], files=False, statuses=CURRENT)


def _is_news(entries: Entries, scope: Scope, filed: Entry, stored: Entry | None) -> bool:
    if not stored or _value(filed) == _value(stored):
        return not (stored and stored.is_filed)
    if stored.is_filed or filed.status != "active":
        return True
    # The store was changed from outside. That stands, unless the file has changed too.
    versions = entries.find(
        scope.owner, kind=filed.kind, keys=[filed.key], projects=[scope.project], statuses=PAST
    )
    return not any(_value(filed)[:2] == _value(version)[:2] for version in (stored, *versions))


def _value(entry: Entry) -> tuple[object, ...]:
    return entry.content, entry.pinned, entry.status, entry.reinforced

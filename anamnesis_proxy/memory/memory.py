"""One scope's facts and lessons: what the commands, the MCP tools and programs call."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ..caller import Caller
from ..errors import UserError
from ..settings import Settings
from ..store.entries import CURRENT, Content, Entry, Kind, Scope, Writer
from . import fulltext, rules
from .library import Library
from .search import Hit, search
from .workspace import Workspace

WRITES_PER_TRANSACTION = 200  # short, since requests wait for the same lock
MOST_CANDIDATES = 1_000
ACTIVE_LESSONS = "kind = 'lesson' AND status = 'active'"


class Memory:
    def __init__(self, library: Library, scope: Scope, workspace: Workspace | None = None) -> None:
        """With a workspace, the project's remembered facts and lessons are also kept as files."""
        self.library, self.scope, self.workspace = library, scope, workspace
        self.entries = library.entries

    @classmethod
    def open(
        cls,
        settings: Settings | None = None,
        team: str | None = None,
        project: str | None = None,
        folder: Path | None = None,
    ) -> "Memory":
        """The project is the one given, else the setting, else the one that `folder` lies in."""
        settings, workspace = settings or Settings(), Workspace.find(folder) if folder else None
        if project is None:
            project = settings.project or (workspace.project if workspace else "")
        # A team's memory never goes into the files of whatever folder one stands in.
        is_shared = workspace is not None and workspace.project == project and not team
        scope = Scope(Caller(team=team or "").owner, project)
        return cls(Library(settings), scope, workspace if is_shared else None)

    def remember(self, key: str, text: str, pinned: bool | None = None) -> Entry:
        """A new value supersedes the old. It keeps the old one's pin unless `pinned` is given."""
        entry = rules.fact(key, text, self.scope.project, bool(pinned))
        with self.writing() as writer:
            if pinned is None and (old := writer.rival(entry)) and old.pinned:
                entry = rules.fact(key, text, self.scope.project, pinned=True)
            return self._share(writer.put(entry))

    def get(self, key: str) -> Entry | None:
        """The project's fact before the general one, and a remembered fact before a file."""
        keys = [rules.storable(prefix + key) for prefix in ("", rules.MANUAL, rules.FILE)]
        found = self.entries.visible(
            self.scope, f"kind = 'fact' AND key IN (?, ?, ?) AND {CURRENT}", *keys
        )
        return min(found, key=lambda e: (keys.index(e.key), not e.project), default=None)

    def search(self, query: str, limit: int = 5) -> list[Hit]:
        return search(self.library.index(self.scope, "fact"), query, limit)

    def keys(self, prefix: str = "") -> list[str]:
        """Of the active facts, oldest first."""
        rows = self.entries.columns(
            self.scope, "key", "kind = 'fact' AND status = 'active' ORDER BY id"
        )
        return list(dict.fromkeys(key for (key,) in rows if _has_prefix(key, prefix)))

    def retire(self, key: str, status: Literal["deprecated", "cancelled"] = "deprecated") -> Entry:
        with self.writing() as writer:
            if not (entry := self.get(key)):
                raise UserError(f"There is no fact {key!r}.")
            return self._share(writer.amend(entry, status, entry.reinforced))

    def forget(self, key: str = "", prefix: str | None = None, kind: Kind = "fact") -> int:
        """Erase every version of an entry, or of all with a prefix. Returns how many entries."""
        key = rules.lesson_key(key) if kind == "lesson" else key
        with self.writing() as writer:
            stored = set(self.entries.columns(self.scope, "project, key", "kind = ?", kind))
            if prefix is not None:
                places = [place for place in stored if _has_prefix(place[1], prefix)]
            else:
                names = [start + key for start in ("", rules.MANUAL, rules.FILE)]
                name = next((n for n in names if any(n == other for _, other in stored)), None)
                places = [place for place in stored if place[1] == name]
            # A general entry that the project overrides is not the one that is meant.
            places = [
                (p, k)
                for p, k in places
                if p == self.scope.project or (self.scope.project, k) not in stored
            ]
            writer.erase(kind, places)
            if self.workspace:
                self.workspace.remove(kind, [key for project, key in places if project])
        if places:
            self.library.scrub(self.scope.owner)
            self.prepare()
        return len(places)

    def learn(
        self, title: str, fix: str, problem: str = "", tags: Iterable[str] = (), evidence: str = ""
    ) -> Entry:
        """The same title again reinforces the lesson, and brings its fix up to date."""
        content = Content(fix, title.strip(), problem, tuple(tags), evidence)
        with self.writing() as writer:
            return self._share(reinforce(writer, rules.lesson(content, self.scope.project)))

    def recall(self, topic: str, limit: int = 5) -> list[Entry]:
        ids = fulltext.ranked_ids(self.entries, self.library.derived, self.scope, topic)[:limit]
        return sorted(self.entries.by_id(self.scope.owner, ids), key=lambda e: ids.index(e.id))

    def lessons(self, limit: int) -> list[Entry]:
        """The most reinforced."""
        order = "ORDER BY reinforced DESC, id DESC LIMIT ?"
        return self.entries.visible(self.scope, f"{ACTIVE_LESSONS} {order}", limit)

    def propose(self, entry: Entry) -> None:
        with self.writing() as writer:
            propose(writer, entry)

    def candidates(self) -> list[Entry]:
        """Of all the owner's projects."""
        return self.entries.select(
            self.scope.owner, "status = 'candidate' ORDER BY reinforced DESC, id"
        )

    def decide(self, candidate_id: int, approve: bool) -> Entry:
        with self.writing() as writer:
            found = self.entries.select(
                self.scope.owner, "id = ? AND status = 'candidate'", candidate_id
            )
            if not found:
                raise UserError(
                    "That candidate is not pending. It may have been replaced; review again."
                )
            entry = writer.amend(
                found[0], "superseded" if approve else "rejected", found[0].reinforced
            )
            if approve:
                old = writer.rival(entry := replace(entry, status="active"))
                entry = self._share(writer.put(replace(entry, pinned=bool(old and old.pinned))))
            return entry

    def pins(self) -> list[Entry]:
        return self.entries.pins(self.scope)

    def counts(self) -> dict[str, int]:
        counts = Counter(
            dict.fromkeys(("facts", "files", "pinned", "retired", "lessons", "candidates"), 0)
        )
        for kind, status, pinned, start, count in self.entries.columns(
            self.scope,
            "kind, status, pinned, substr(key, 1, 9), count(*)",
            "TRUE GROUP BY 1, 2, 3, 4",
        ):
            if status == "active":
                counts[
                    "lessons" if kind == "lesson" else "files" if start == rules.FILE else "facts"
                ] += count
                counts["pinned"] += count * pinned
            elif status in ("deprecated", "cancelled", "candidate"):
                counts["candidates" if status == "candidate" else "retired"] += count
        return dict(counts)

    def take_in(self, entries: Iterable[Entry], shares: bool = True) -> int:
        """Store entries from elsewhere, and count the changes. A newer one here stays."""
        changes, remaining = 0, iter(entries)
        while batch := list(islice(remaining, WRITES_PER_TRANSACTION)):
            with self.writing() as writer:
                for entry in batch:
                    before, stored = writer.revision, _merged(writer, entry)
                    changes += writer.revision > before
                    if shares and writer.revision > before:
                        self._share(stored)
        self.prepare()
        return changes

    def prepare(self) -> None:
        """Bring the indexes up to date now, so that the next short command need not."""
        for kind in ("fact", "lesson"):
            with self.library.index(self.scope, kind):
                pass

    @contextmanager
    def writing(self) -> Iterator[Writer]:
        with self.entries.writing(self.scope.owner) as writer:
            yield writer
        self.library.changed()

    def _share(self, entry: Entry) -> Entry:
        if self.workspace and entry.project == self.workspace.project:
            self.workspace.write(entry)
        return entry


def reinforce(writer: Writer, lesson: Entry) -> Entry:
    if not (old := writer.rival(lesson)):
        return writer.put(lesson)
    was, new = old.content, lesson.content
    tags = tuple(dict.fromkeys(was.tags + new.tags))
    merged = Content(
        new.text, was.title, new.problem or was.problem, tags, new.evidence or was.evidence
    )
    return writer.put(replace(lesson, content=merged, reinforced=old.reinforced + 1))


def _merged(writer: Writer, entry: Entry) -> Entry:
    if not (old := writer.rival(entry)):
        return writer.put(replace(entry, updated_at=entry.updated_at or time.time()))
    count = max(entry.reinforced, old.reinforced)
    if old.updated_at < entry.updated_at:
        return writer.put(replace(entry, reinforced=count))
    # One version in two stores: either may have retired or reinforced it since.
    is_retired = old.updated_at == entry.updated_at and entry.status not in ("active", "candidate")
    return writer.amend(old, entry.status if is_retired else old.status, count)


def propose(writer: Writer, entry: Entry) -> None:
    """File a candidate. A repeat adds to the count of what stands already, and changes no text."""
    candidate = replace(entry, status="candidate", pinned=False)
    for known in filter(None, (writer.rival(entry), writer.rival(candidate))):
        if entry.kind == "lesson" or known.content == entry.content:
            writer.amend(known, known.status, known.reinforced + 1)
            return
    if writer.count("candidate") >= MOST_CANDIDATES:
        raise UserError(f"{MOST_CANDIDATES:,} candidates await review already.")
    writer.put(candidate)


def _has_prefix(key: str, prefix: str) -> bool:
    return key.startswith(prefix) or rules.bare_key(key).startswith(prefix)

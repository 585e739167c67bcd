"""One scope's facts and lessons: what the commands, the MCP tools and programs call."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from ..common.errors import UserError
from ..common.files import write_atomically
from ..common.log import Once
from ..config.caller import Caller
from ..config.places import PROJECT_ID, WORKTREE
from ..config.settings import Settings
from ..store.database import StoreError
from ..store.entries import ACTIVE, CURRENT, Content, Entry, Kind, Scope, Writer
from .entries import merging, rules
from .project import git, sync
from .project.identity import INDEXED, LOCAL, SYNCED
from .project.ingest import Ingested, ingest
from .project.workspace import DIGEST, EntryFiles, Workspace
from .retrieval import fulltext
from .retrieval.library import Library
from .retrieval.search import Hit, search

WRITES_PER_TRANSACTION = 200  # short, since requests wait for the same lock


class Memory:
    def __init__(
        self, library: Library, scope: Scope, workspace: Workspace | None = None, author: str = ""
    ) -> None:
        """With a workspace, the project's remembered facts and lessons are the files in it."""
        self.library, self.scope, self.workspace = library, scope, workspace
        self.entries, self._author, self._once = library.entries, author, Once()

    @classmethod
    def open(
        cls,
        settings: Settings | None = None,
        team: str | None = None,
        project: str | None = None,
        folder: Path | None = None,
    ) -> "Memory":
        """The project is the one given, else the setting, else the one that `folder` lies in."""
        library = Library(settings := settings or Settings())
        workspace = Workspace.find(folder) if folder else None
        project = (settings.project or None) if project is None else project
        if workspace and project in (None, workspace.shared_id, workspace.own_id):
            project = workspace.shared_id if team else workspace.own_id
        if project and not PROJECT_ID.fullmatch(project):  # no request could name it
            raise UserError(f"A project's id has letters, digits, . _ and -, unlike {project!r}.")
        # A team's memory never goes into the files of whatever folder one stands in.
        is_shared = workspace is not None and workspace.own_id == project and not team
        scope = Scope(Caller(team=library.team_id(team) if team else "").owner, project or "")
        return cls(library, scope, workspace if is_shared else None)

    def remember(self, key: str, text: str, pinned: bool | None = None) -> Entry:
        """A new value supersedes the old. It keeps the old one's pin unless `pinned` is given."""
        entry = rules.fact(key, text, self.scope.project, bool(pinned))
        with self._changing() as (writer, _):
            if pinned is None and (old := writer.rival(entry)) and old.pinned:
                entry = rules.fact(key, text, self.scope.project, pinned=True)
            return writer.put(self._signed(entry))

    def get(self, key: str) -> Entry | None:
        """The project's fact before the general one, and a remembered fact before a file."""
        self.follow_files()
        entry = self._find(key)
        return self._find(key) if entry and self.library.refresh(self.scope, [entry]) else entry

    def search(self, query: str, limit: int = 5) -> list[Hit]:
        self.follow_files()
        index = self.library.index(self.scope, "fact")
        return self.library.current(self.scope, lambda: search(index, query, limit))

    def keys(self, prefix: str = "") -> list[str]:
        """Of the active facts, oldest first."""
        self.follow_files()
        heads = self.entries.heads(self.scope, kind="fact", statuses=ACTIVE)
        return list(dict.fromkeys(head.key for head in heads if _has_prefix(head.key, prefix)))

    def retire(self, key: str, status: Literal["deprecated", "cancelled"] = "deprecated") -> Entry:
        with self._changing() as (writer, _):
            if not (entry := self._find(key)):
                raise UserError(f"There is no fact {key!r}.")
            return writer.amend(entry, status, entry.reinforced)

    def pin(self, key: str, pinned: bool) -> Entry:
        """Sets or lifts the pin of a remembered fact, in the project or general memory it is in."""
        with self._changing() as (writer, _):
            entry = self._find(key)
            if not entry or entry.status != "active" or entry.key.startswith(rules.FILE):
                raise UserError(f"There is no active, remembered fact {key!r}.")
            return writer.put(rules.fact(entry.key, entry.content.text, entry.project, pinned))

    def forget(self, key: str = "", prefix: str | None = None, kind: Kind = "fact") -> int:
        """Erase every version of an entry, or of all with a prefix. Returns how many entries.

        It reaches all of a project's worktrees, but never general memory, which projects share.
        """
        shared_id = self.scope.project.partition(WORKTREE)[0]
        with self._changing() as (writer, files):
            projects = self.entries.projects(self.scope.owner)
            checkouts = [name for name in projects if name.partition(WORKTREE)[0] == shared_id]
            keys = self.matching(key, prefix, kind, checkouts, (k for of, k in files if of == kind))
            writer.erase(kind, [(project, name) for project in checkouts for name in keys])
        for name in keys:
            if file := files.get((kind, name)):
                file.path.unlink(missing_ok=True)
        if keys and kind == "lesson" and self.workspace:
            self.workspace.path(DIGEST).unlink(missing_ok=True)
        if keys:
            self.library.scrub(self.scope)
        return len(keys)

    def matching(
        self,
        key: str,
        prefix: str | None,
        kind: Kind,
        projects: list[str],
        others: Iterable[str] = (),
    ) -> list[str]:
        """The keys that a key or a prefix stands for, among the stored ones and `others`."""
        heads = self.entries.heads(self.scope.owner, kind=kind, projects=projects)
        known = {*(head.key for head in heads), *others}
        if prefix is not None:
            return [name for name in known if _has_prefix(name, prefix)]
        readings = _readings(rules.lesson_key(key) if kind == "lesson" else key)
        return [name for name in readings if name in known][:1]

    def learn(
        self, title: str, fix: str, problem: str = "", tags: Iterable[str] = (), evidence: str = ""
    ) -> Entry:
        """The same title again reinforces the lesson, and brings its fix up to date."""
        content = Content(fix, title.strip(), problem, tuple(tags), evidence)
        lesson = self._signed(rules.lesson(content, self.scope.project))
        with self._changing() as (writer, _):
            return merging.reinforce(writer, lesson)

    def recall(self, topic: str, limit: int = 5) -> list[Entry]:
        self.follow_files()
        ids = fulltext.ranked_ids(self.entries, self.library.derived, self.scope, topic)[:limit]
        return sorted(self.entries.by_id(self.scope.owner, ids), key=lambda e: ids.index(e.id))

    def lessons(self, limit: int) -> list[Entry]:
        """The most reinforced."""
        self.follow_files()
        return self.entries.find(
            self.scope, "most reinforced", limit, kind="lesson", statuses=ACTIVE
        )

    def propose(self, entry: Entry) -> None:
        with self.entries.writing(self.scope.owner) as writer:
            merging.propose(writer, self._signed(entry))

    def candidates(self) -> list[Entry]:
        """Of all the owner's projects, the most reinforced first."""
        found = self.entries.find(self.scope.owner, statuses=["candidate"])
        return sorted(found, key=lambda entry: -entry.reinforced)

    def decide(self, candidate_id: int, approve: bool) -> Entry:
        with self._changing() as (writer, files):
            pending = self.entries.find(
                self.scope.owner, ids=[candidate_id], statuses=["candidate"]
            )
            if not pending:
                raise UserError("That candidate is not pending, or was replaced. Review again.")
            if not approve:
                return writer.amend(pending[0], "rejected", pending[0].reinforced)
            entry = replace(pending[0], status="active")
            if path := self._differing_file(entry, files):
                raise UserError(f"{path} has another text. Edit or delete it, or reject this.")
            writer.amend(pending[0], "superseded", entry.reinforced)
            old = writer.rival(entry)
            if is_pinned := bool(old and old.pinned):
                rules.check_pin(entry.content.text)
            count = max(entry.reinforced, old.reinforced if old else 0)
            return writer.put(replace(entry, pinned=is_pinned, reinforced=count))

    def pins(self) -> list[Entry]:
        self.follow_files()
        return self.entries.pins(self.scope)

    def counts(self) -> dict[str, int]:
        self.follow_files()
        counts = dict.fromkeys(("facts", "files", "pinned", "retired", "lessons", "candidates"), 0)
        for kind, status, pinned, is_file, count in self.entries.counts(self.scope):
            if status == "active":
                counts["files" if is_file else f"{kind}s"] += count
                counts["pinned"] += count * pinned
            elif status in ("deprecated", "cancelled"):
                counts["retired"] += count
            elif status == "candidate":
                counts["candidates"] += count
        return counts

    def take_in(
        self, entries: Iterable[Entry], left_out: Callable[[Entry, Path], None] = lambda *_: None
    ) -> int:
        """Store entries from elsewhere, and count the changes. A newer one here stays.

        So does whatever an entry file says: `left_out` is told of each such entry and file.
        """
        changes, remaining = 0, iter(entries)
        with self._in_step() as files:
            while batch := list(islice(remaining, WRITES_PER_TRANSACTION)):
                with self.entries.writing(self.scope.owner) as writer:
                    for entry in batch:
                        before = writer.revision
                        if path := self._differing_file(entry, files, is_pin_too=True):
                            left_out(entry, path)
                        else:
                            merging.take_in(writer, replace(entry, is_filed=False))
                        changes += writer.revision > before
        self.library.prepare(self.scope)
        return changes

    def take_in_files(self, workspace: Workspace) -> sync.Synced:
        """From any checkout of the project: a team's memory has none of its own."""
        synced = sync.take_in(self.entries, self.scope, workspace.read(self.scope.project))
        with self._in_step():
            pass
        self.follow_files()  # which notes that they are in step
        return synced

    def ingest(self, root: Path, track: Callable[[list[Path]], Iterable[Path]] = iter) -> Ingested:
        """Index the project's files: only what has changed."""
        done = ingest(self.entries, self.scope, root := root.resolve(), track)
        self.library.note_checkout(self.scope, root)
        self.library.changed()
        if done.removed:
            self.library.scrub(self.scope)
        self.library.prepare(self.scope)
        if self.workspace:
            write_atomically(self.workspace.path(LOCAL, INDEXED), git.origin(root))
        return done

    def follow_commits(self) -> None:
        """Index the files again, if they were indexed at another commit."""
        note = self.workspace and self.workspace.path(LOCAL, INDEXED)
        if (
            self.workspace
            and note
            and note.exists()
            and note.read_text("utf-8") != git.origin(self.workspace.root)
        ):
            with suppress(StoreError, OSError):  # what is found is checked all the same
                self.ingest(self.workspace.root)

    def follow_files(self) -> None:
        """Take in what has changed in the entry files. A project that is new to us needs `init`."""
        if not (workspace := self.workspace):
            return
        note = workspace.path(LOCAL, SYNCED)
        signature = workspace.signature()
        if (
            note.exists()
            and note.read_text() == f"{signature} {self.entries.mark(self.scope.owner)}"
        ):
            return
        try:
            if self.library.knows(
                Scope(self.scope.owner, workspace.shared_id)
            ) or self.library.knows(self.scope):
                self._read_files()
                write_atomically(note, f"{signature} {self.entries.mark(self.scope.owner)}")
        except (UserError, OSError) as error:  # a read can go on with what the store has
            self._once.warn(str(error), "%s", error)

    def _find(self, key: str) -> Entry | None:
        keys = _readings(key)
        found = self.entries.find(self.scope, kind="fact", keys=keys, statuses=CURRENT)
        return min(found, key=lambda e: (keys.index(e.key), not e.project), default=None)

    @contextmanager
    def _changing(self) -> Iterator[tuple[Writer, EntryFiles]]:
        with self._in_step() as files, self.entries.writing(self.scope.owner) as writer:
            yield writer, files

    @contextmanager
    def _in_step(self) -> Iterator[EntryFiles]:
        """The store first, and the files after: a store that refuses a change leaves them alone."""
        if not self.workspace:
            yield {}
        else:
            with self.workspace.lock():
                yield (files := self._read_files())
                sync.write_out(self.entries, self.scope, self.workspace, files)
        self.library.changed()

    def _read_files(self) -> EntryFiles:
        assert self.workspace
        with self.workspace.lock():
            sync.take_in(self.entries, self.scope, files := self.workspace.read(self.scope.project))
        self.library.note_checkout(self.scope, self.workspace.root)
        self.library.changed()
        return files

    def _differing_file(
        self, entry: Entry, files: EntryFiles, is_pin_too: bool = False
    ) -> Path | None:
        file = files.get((entry.kind, entry.key)) if entry.project == self.scope.project else None
        if not file or entry.status not in CURRENT:
            return None
        differs = (file.entry.pinned, file.entry.status) != (entry.pinned, entry.status)
        return (
            file.path if file.entry.content != entry.content or (differs and is_pin_too) else None
        )

    def _signed(self, entry: Entry) -> Entry:
        return replace(entry, author=self._author)


def _readings(key: str) -> list[str]:
    """What a key may stand for, since its prefix may be left off."""
    return [rules.storable(prefix + key) for prefix in ("", rules.MANUAL, rules.FILE)]


def _has_prefix(key: str, prefix: str) -> bool:
    return key.startswith(prefix) or rules.bare_key(key).startswith(prefix)

"""Indexes a project's files: each is a fact whose key is its path."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from ...common.errors import UserError
from ...common.text import TextFile
from ...store.entries import CURRENT, Content, Entries, Entry, Scope
from ..entries import rules
from . import git
from .identity import FOLDER, ID_FILE
from .secrets import REDACTED, holds_secret, is_secret_file, without_secret_paragraphs

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FILES_PER_TRANSACTION = 200
VERSION_CONTROL, STORES = {".git", ".hg", ".svn"}, {FOLDER, ".atex", ".harness"}
SKIPPED_FOLDERS = VERSION_CONTROL | STORES | {"node_modules", "__pycache__"}
SIGNS_OF_OTHERS = ("pyvenv.cfg", f"{FOLDER}/{ID_FILE}")  # an environment; a worktree or a project
SECRET = "may hold a secret"
Ignores = list[tuple[Path, "GitIgnoreSpec"]]


@dataclass
class Ingested:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # path: reason


def is_stale(root: Path, entry: Entry) -> bool:
    text, stored = _read(root, root / rules.bare_key(entry.key))[0], entry.content.text
    return text != stored and (REDACTED not in stored or _safe(entry.key, text) != stored)


def refresh(entries: Entries, owner: str, root: Path, stale: list[Entry]) -> None:
    """The old texts stay until the next `ingest`, since a conversation may have been given them."""
    origin = git.origin(root)
    safe = [_safe(entry.key, _read(root, root / rules.bare_key(entry.key))[0]) for entry in stale]
    with entries.writing(owner) as writer:
        for entry, text in zip(stale, safe, strict=True):
            if text is None:
                writer.amend(entry, "superseded", entry.reinforced)
            else:
                content = Content(text, origin=origin)
                writer.put(Entry("fact", entry.key, content, entry.project, entry.status))


def ingest(
    entries: Entries, scope: Scope, root: Path, track: Callable[[list[Path]], Iterable[Path]] = iter
) -> Ingested:
    project, origin, result = scope.project, git.origin(root), Ingested()
    stored = entries.find(scope.owner, projects=[project], files=True, statuses=CURRENT)
    replaced = entries.heads(scope.owner, projects=[project], files=True, statuses=["superseded"])
    unseen = {entry.key: entry.content.text for entry in stored}
    unseen |= {head.key: "\0" for head in replaced}  # so that every version goes
    batch: list[Entry] = []

    def flush(erased: Iterable[str]) -> None:
        with entries.writing(scope.owner) as writer:  # a file's old text is in git; we keep none
            writer.erase("fact", [(project, key) for key in erased])
            for entry in batch:
                writer.put(entry)
        batch.clear()

    known = set(unseen)
    for path in track(list(_files(root, [], git.ignored(root)))):
        name = rules.storable(path.relative_to(root).as_posix())
        key = rules.FILE + name
        text, reason = _read(root, path)
        if unseen.get(key) != text:
            text = _safe(key, text)
        if text is None:
            result.skipped[name] = reason or SECRET
            continue
        if unseen.get(key) == text:
            result.unchanged += 1
        else:
            result.updated += key in known
            result.added += key not in known
            batch.append(Entry("fact", key, Content(text, origin=origin), project))
        unseen.pop(key, None)
        if len(batch) >= FILES_PER_TRANSACTION:
            flush(known & {entry.key for entry in batch})
    flush({*unseen, *(known & {entry.key for entry in batch})})
    result.removed = len(unseen)
    return result


def _safe(key: str, text: str | None) -> str | None:
    """A manual often shows a made-up password, so prose loses only that paragraph."""
    if text is None or not holds_secret(text):
        return text
    rest = without_secret_paragraphs(text) if rules.is_prose(rules.bare_key(key)) else ""
    return rest if rest.replace(REDACTED, "").strip() and not holds_secret(rest) else None


def _read(root: Path, path: Path) -> tuple[str | None, str]:
    """The text, or why there is none."""
    try:
        target = path.resolve()
        if not target.is_relative_to(root):
            return None, "a link out of the project"
        if target != path:
            return None, "a link"  # its target is taken or left on its own merits
        if is_secret_file(path.name):
            return None, SECRET
        if not path.is_file():
            return None, "not a regular file"
        if path.stat().st_size > rules.LARGEST_TEXT:
            return None, "over 1 MiB"
        return TextFile.of(path.read_bytes()).text, ""
    except UserError:
        return None, "not text"
    except (OSError, RuntimeError):
        return None, "unreadable"


def _files(folder: Path, ignores: Ignores, excluded: set[Path]) -> Iterator[Path]:
    """A `.gitignore` counts also outside a repository, and for a file that git tracks."""
    ignores = ignores + _ignores(folder)
    for path in sorted(folder.iterdir()) if os.access(folder, os.R_OK) else ():
        is_folder = path.is_dir() and not path.is_symlink()
        if (
            path.name in SKIPPED_FOLDERS
            or path in excluded
            or _is_ignored(path, is_folder, ignores)
        ):
            continue
        if not is_folder:
            yield path
        elif not any(os.access(path / sign, os.F_OK) for sign in SIGNS_OF_OTHERS):
            is_repository = os.access(path / ".git", os.F_OK)
            yield from _files(path, ignores, git.ignored(path) if is_repository else excluded)


def _ignores(folder: Path) -> Ignores:
    if not (file := folder / ".gitignore").is_file():
        return []
    from pathspec import GitIgnoreSpec

    lines = TextFile.of(file.read_bytes(), file).text.splitlines()
    return [(folder, GitIgnoreSpec.from_lines(filter(_is_pattern, lines)))]


def _is_pattern(line: str) -> bool:
    """Git passes over a line that is none."""
    from pathspec import GitIgnoreSpec

    try:
        GitIgnoreSpec.from_lines([line])
    except (ValueError, re.error):
        return False
    return True


def _is_ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    """As in git, the nearest file that says anything decides."""
    for folder, spec in reversed(ignores):
        verdict = spec.check_file(path.relative_to(folder).as_posix() + "/" * is_folder).include
        if verdict is not None:
            return verdict
    return False

"""Which project a folder lies in. It imports little, so that short commands can ask."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from ...common.errors import UserError
from ...config.places import PROJECT_ID, WORKTREE

FOLDER, ID_FILE = ".anamnesis", "project"
LOCAL = "local"  # the folder for what belongs to this checkout alone
INDEXED = "indexed"  # in it: the commit at which the project's files were indexed
SYNCED = "synced"


class Identity:
    def __init__(self, root: Path) -> None:
        self.root, self.folder = root, root / FOLDER
        # An id is ASCII, so this reads it in any encoding and with any mark.
        self.shared_id = (
            self.path(ID_FILE).read_bytes().decode("ascii", "ignore").replace("\0", "").strip()
        )
        if not PROJECT_ID.fullmatch(self.shared_id):
            raise UserError(
                f"{self.folder / ID_FILE} must hold one id of letters, digits, . _ and -."
            )
        name = _worktree_name(root)
        self.own_id = self.shared_id + (f"{WORKTREE}{short_hash(name)}" if name else "")
        """A git worktree has files of its own, and so memory of its own."""

    @classmethod
    def find(cls, start: Path) -> Self | None:
        folders = (start.resolve(), *start.resolve().parents)
        return next((cls(root) for root in folders if (root / FOLDER / ID_FILE).is_file()), None)

    def path(self, *names: str) -> Path:
        return inside(self.root, *names)

    def entry_paths(self) -> Iterator[tuple[Literal["fact", "lesson"], Path]]:
        for kind in ("fact", "lesson"):
            folder = self.path(f"{kind}s")
            for file in sorted(os.scandir(folder), key=lambda f: f.name) if folder.is_dir() else ():
                if file.name.lower().endswith((".yaml", ".yml")) and not file.is_symlink():
                    yield kind, Path(file.path)

    def signature(self) -> str:
        """It changes whenever an entry file does."""
        states = ((path.name, path.stat()) for _, path in self.entry_paths())
        return short_hash(
            repr([(name, s.st_ctime_ns, s.st_ino, s.st_size) for name, s in states]), 32
        )

    def has_changed(self) -> bool:
        """Whether the entry files differ from when they were last taken in."""
        note = self.path(LOCAL, SYNCED)
        return not (note.exists() and note.read_text().startswith(self.signature()))


def inside(root: Path, *names: str) -> Path:
    """A cloned project may hold links; we never read or write through one."""
    path = root.joinpath(FOLDER, *names)
    if path.resolve() != path:
        raise UserError(f"{path} is, or lies behind, a link. Replace the link with the real thing.")
    return path


def short_hash(text: str, length: int = 8) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:length]


def _worktree_name(folder: Path) -> str:
    link = next((p / ".git" for p in (folder, *folder.parents) if (p / ".git").exists()), None)
    target = Path(os.fsdecode(link.read_bytes().strip())) if link and link.is_file() else Path()
    return target.name if target.parent.name == "worktrees" else ""

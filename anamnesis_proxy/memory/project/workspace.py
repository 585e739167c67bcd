"""A checkout's `.anamnesis/` folder: the project's id, and its facts and lessons as files.

Each entry is one YAML file, so branches that add entries never conflict.
"""

import os
import re
import secrets
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ...common.errors import UserError
from ...common.files import write_atomically
from ...store.entries import Entry, Kind
from ..entries import rules
from .identity import FOLDER, ID_FILE, LOCAL, Identity, inside, short_hash

if TYPE_CHECKING:
    from filelock import BaseFileLock

DIGEST = "LEARNINGS.md"


class EntryFile(NamedTuple):
    path: Path
    entry: Entry


EntryFiles = dict[tuple[Kind, str], EntryFile]


class Workspace(Identity):
    @classmethod
    def create(cls, root: Path) -> "Workspace":
        root = root.resolve()
        if not (root / FOLDER / ID_FILE).exists():
            write_atomically(inside(root, ID_FILE), f"{secrets.token_hex(8)}\n")
        if not (root / FOLDER / ".gitignore").exists():
            write_atomically(inside(root, ".gitignore"), f"{LOCAL}/\n{DIGEST}\n")
        return cls(root)

    def lock(self) -> "BaseFileLock":
        """Held while the files and the store are brought into step."""
        from filelock import FileLock

        self.path(LOCAL).mkdir(exist_ok=True)
        return FileLock(self.path(LOCAL, "entries.lock"), timeout=30, is_singleton=True)

    def read(self, project: str) -> EntryFiles:
        files: EntryFiles = {}
        for kind, path in self.entry_paths():
            from . import entry_files

            file = EntryFile(path, entry_files.read(path, kind, project))
            if (twin := files.setdefault((kind, file.entry.key), file)) is not file:
                raise UserError(f"{path} and {twin.path} have the same key.")
        return files

    def write(self, entry: Entry, old: EntryFile | None) -> None:
        from . import entry_files

        path = old.path if old else self._free_path(entry)
        data = path.read_bytes() if old else b""
        write_atomically(path, entry_files.written(entry, old and old.entry, data))

    def _free_path(self, entry: Entry) -> Path:
        """A person may have put another key into the file that has this key's name."""
        slug = re.sub(r"[^a-z0-9]+", "-", rules.bare_key(entry.key).lower()).strip("-")[:48]
        stem = f"{slug or entry.kind}-{short_hash(f'{entry.kind}:{entry.key}')}"
        names = (f"{stem}-{number}.yaml" if number > 1 else f"{stem}.yaml" for number in count(1))
        paths = (self.path(f"{entry.kind}s") / name for name in names)
        return next(path for path in paths if not os.path.lexists(path))

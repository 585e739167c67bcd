"""Works out and makes the changes of `wire` and `unwire`."""

import difflib
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from ..common.errors import UserError
from ..common.files import write_atomically
from ..config.settings import Settings
from ..memory.project.workspace import Workspace
from .clients import Launch, Target, targets
from .edits import is_filled

REMOTE_FILE = "remote"  # in `home`: the proxy that the editors were pointed at
_EMPTY = re.compile(r'\s*(?:\{\s*(?:"version": 1\s*)?\})?\s*')


@dataclass
class Change:
    target: Target
    before: str = ""
    after: str = ""
    problem: str = ""
    is_wired: bool = False

    def diff(self) -> str:
        """Without the lines around it, which may hold other tools' keys."""
        lines = difflib.unified_diff(
            self.before.splitlines(), self.after.splitlines(), n=0, lineterm=""
        )
        return "\n".join(line for line in list(lines)[2:] if not line.startswith("@@"))

    def make(self) -> None:
        path = self.target.path.resolve()  # through the link of a dotfiles manager
        if _read(path) != self.before:
            raise UserError(f"{path} has just been changed by something else. Run this again.")
        if self.after:
            write_atomically(path, self.after, 0o600)
        else:
            path.unlink()


def plan(settings: Settings, remote: str | None, undo: bool = False) -> list[Change]:
    """One for each file of each installed editor, whether it needs changing or not."""
    program = str(Path(sys.argv[0]).absolute().with_stem("anamnesis"))
    is_moved = bool(os.environ.get("ANAMNESIS_HOME"))
    environment = {"ANAMNESIS_HOME": str(settings.home.absolute())} if is_moved else {}
    launch = Launch(program, remote, environment)
    return [_change(target, undo) for target in targets(launch, Workspace.find(Path.cwd()))]


def _change(target: Target, undo: bool) -> Change:
    change = Change(target)
    try:
        text = change.after = change.before = _read(target.path)
        bare = target.edit.taken_back(text) if is_filled(text) else text
        change.is_wired = bare != text
        if not undo:
            change.after = target.edit.made(text)
        elif change.is_wired:
            change.after = "" if _EMPTY.fullmatch(bare) and not target.path.is_symlink() else bare
    except (ValueError, OSError, AttributeError, TypeError) as error:
        change.problem = str(error)
    return change


def wired_remote(settings: Settings) -> str | None:
    return _read(settings.home / REMOTE_FILE) or None


def _read(path: Path) -> str:
    return path.read_bytes().decode() if path.exists() else ""

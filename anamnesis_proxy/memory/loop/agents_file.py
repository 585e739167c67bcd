"""Adds a rule to AGENTS.md, or takes one back, and commits that change alone."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

from ...common.errors import UserError
from ...common.text import TextFile
from ..project.git import git
from .journal import Proposal

NAME = "AGENTS.md"
Change = Callable[[TextFile], str]


def apply(root: Path, proposal: Proposal) -> None:
    marker = _marker(proposal)
    block = f"<!-- {marker}\n{proposal.rule}\n<!-- /{marker}\n"

    def appended(file: TextFile) -> str:
        return file.text + ("\n" * bool(file.text) + block).replace("\n", file.newline)

    _commit(root, appended, f"Add a rule to {NAME}\n\n{proposal.rule}")


def take_back(root: Path, proposal: Proposal) -> None:
    marker = _marker(proposal)
    block = rf"<!-- {marker}.*?<!-- /{marker}(?:\r?\n)?"
    # The break before it goes too, unless that would join two lines.
    spaced = re.compile(rf"\r?\n{block}\Z|(?:(?<![^\n])\r?\n)?{block}", re.DOTALL)
    _commit(
        root,
        lambda file: spaced.sub("", file.text),
        f"Remove a rule from {NAME}\n\n{proposal.rule}",
    )


def holds(root: Path, proposal: Proposal) -> bool:
    path = root / NAME
    return path.is_file() and _marker(proposal) in TextFile.of(path.read_bytes(), path).text


def _marker(proposal: Proposal) -> str:
    return f"anamnesis:applied {proposal.id} -->"


def _commit(root: Path, edit: Change, message: str) -> None:
    """The file is committed, staged and on disk. Each copy gets this change and no other."""

    def change(data: bytes) -> bytes:
        text = edit(file := TextFile.of(data, root / NAME))
        return file.encoded(text) if text else b""

    top = Path(os.fsdecode(git(root, "rev-parse", "--show-toplevel").strip()))
    path = (root / NAME).resolve()  # it is often a link to CLAUDE.md
    if not path.is_relative_to(top.resolve()):
        raise UserError(f"{root / NAME} is a link out of the repository.")
    if _exists(top, "MERGE_HEAD"):
        raise UserError("A merge is under way. Finish it first.")
    name = path.relative_to(top.resolve()).as_posix()
    committed, staged = (
        git(top, "show", f"{place}:{name}", may_fail=True) for place in ("HEAD", "")
    )

    content = change(path.read_bytes() if path.exists() else b"")
    is_private = bool(git(top, "check-ignore", name, may_fail=True))
    if change(committed) != committed and not is_private:
        with TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            if _exists(top, "HEAD"):
                git(top, "read-tree", "HEAD", environment=index)
            _stage(top, name, change(committed), index)
            git(top, "commit", "--quiet", "--file=-", data=message.encode(), environment=index)
        _stage(top, name, change(staged), {})
    if content:
        path.write_bytes(content)
    else:
        path.unlink(missing_ok=True)


def _exists(top: Path, revision: str) -> bool:
    return bool(git(top, "rev-parse", "-q", "--verify", revision, may_fail=True))


def _stage(top: Path, name: str, content: bytes, environment: dict[str, str]) -> None:
    """A file that held our rules alone goes with the last of them."""
    action = ["--force-remove"]
    if content:
        blob = git(top, "hash-object", "-w", "--stdin", data=content).decode().strip()
        action = ["--add", "--cacheinfo", "100644", blob]
    git(top, "update-index", *action, name, environment=environment)

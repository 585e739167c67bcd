"""Runs git."""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from ...common.errors import UserError


def git(
    folder: Path,
    *arguments: str,
    data: bytes = b"",
    environment: dict[str, str] | None = None,
    may_fail: bool = False,
) -> bytes:
    done = subprocess.run(
        ["git", *arguments],
        cwd=folder,
        input=data,
        capture_output=True,
        env=os.environ | (environment or {}),
    )
    if done.returncode and not may_fail:
        said = (done.stderr or done.stdout).decode(errors="replace").strip()
        raise UserError(f"git {arguments[0]} failed: {said}")
    return b"" if done.returncode else done.stdout


def ignored(folder: Path) -> set[Path]:
    """The files and folders in it that git ignores, by any of its rules."""
    repositories = (place / ".git" for place in (folder, *folder.parents))
    if not any(found.is_file() or (found / "HEAD").exists() for found in repositories):
        return set()
    if not shutil.which("git"):
        raise UserError("git is not installed, so we cannot tell which files it ignores.")
    if not (folder / ".git").exists() and git(folder, "check-ignore", ".", may_fail=True):
        return set()  # it is no part of the repository around it
    options = ("--others", "--ignored", "--exclude-standard", "--directory", "-z")
    return {folder / os.fsdecode(name) for name in git(folder, "ls-files", *options).split(b"\0")}


def origin(folder: Path) -> str:
    """Such as "branch main, at or after commit 1a2b3c4d". Empty outside a repository."""
    with suppress(FileNotFoundError):  # git is not installed
        if said := git(folder, "rev-parse", "HEAD", "--abbrev-ref", "HEAD", may_fail=True):
            commit, branch = said.decode(errors="replace").split()
            return f"branch {branch}, " * (branch != "HEAD") + f"at or after commit {commit[:8]}"
    return ""

"""Finds the clients' logs in their usual folders."""

import json
import re
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import zstandard

from . import aider, opencode
from .reading import FORMATS, opened
from .transcript import Log, LogFormat

HEAD_BYTES = 256 << 10
_FOLDER = re.compile(rb'"(?:cwd|working_dir)": ?("(?:[^"\\]|\\.)*")')


def usual_logs(project: Path | None = None) -> Iterator[Log]:
    """Newest first. With a project, only those of clients that ran inside it."""
    found: list[tuple[Log, LogFormat | None]] = []
    for form in FORMATS:
        found += ((Log.at(path), form) for path in form.usual() if path.is_file())
    with suppress(sqlite3.Error):
        found += ((log, None) for log in opencode.sessions(opencode.usual_database()))
    if (chats := (project or Path.cwd()) / aider.FILE_NAME).is_file():
        found.append((Log.at(chats)._replace(folder=str(chats.parent)), None))
    for log, kind in sorted(found, key=lambda pair: -pair[0].modified):
        folder = _folder(kind.names_folder(log.path)) if kind and project else log.folder
        if not project or (folder and Path(folder).resolve().is_relative_to(project)):
            yield log


def _folder(path: Path) -> str:
    with suppress(OSError, ValueError, zstandard.ZstdError), opened(path) as file:
        head = file.read(HEAD_BYTES)
        if found := _FOLDER.search(head):
            return str(json.loads(found[1]))
        return "" if head.startswith(b"{") else head.decode().strip()
    return ""

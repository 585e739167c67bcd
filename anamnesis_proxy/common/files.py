"""Files that must be written with care: never seen half done, or never seen by others."""

import os
import secrets
import shutil
from pathlib import Path

from .errors import UserError


def write_atomically(path: Path, content: str | bytes, mode: int = 0o666) -> None:
    """An existing file keeps its mode; a new one gets `mode`, less the umask."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        unfinished.touch(mode)
        if path.exists():
            shutil.copymode(path, unfinished)
        with unfinished.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def kept_secret(path: Path) -> str:
    """The secret in this file, which is made on first use and is its owner's alone."""
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        path.chmod(0o600)
        if not path.read_text("utf-8-sig").strip():
            path.write_text(f"sk-{secrets.token_urlsafe(32)}")
        return path.read_text("utf-8-sig").strip()
    except OSError as error:
        raise UserError(f"Cannot keep a key in {path}: {error.strerror}.") from None

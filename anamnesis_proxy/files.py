"""Writing a file so that a reader, or a crash, never meets half of it."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: Path, text: str, mode: int = 0o666) -> None:
    """An existing file keeps its mode; a new one gets `mode`, less the umask."""
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        unfinished.touch(mode)
        if path.exists():
            shutil.copymode(path, unfinished)
        with unfinished.open("wb") as file:
            file.write(text.encode())
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)

"""The local proxy that `wrap` uses: finding it, starting it in the background, and stopping it.

It imports little, since `wrap` must not keep its user waiting.
"""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from ..common.errors import UserError
from ..common.files import write_atomically

STATE_FILE, LOG_FILE = "proxy.json", "proxy.log"
START_SECONDS, STOP_SECONDS = 200, 30
PROVIDERS = {  # the variable that holds its key: its name in LiteLLM, and its models' bare names
    "ANTHROPIC_API_KEY": ("anthropic", ["claude-*"]),
    "OPENAI_API_KEY": ("openai", ["gpt-*", "o3*", "o4*"]),
    "GEMINI_API_KEY": ("gemini", ["gemini-*"]),
    "MISTRAL_API_KEY": ("mistral", ["mistral-*", "codestral-*", "devstral-*"]),
    "DEEPSEEK_API_KEY": ("deepseek", ["deepseek-*"]),
    "XAI_API_KEY": ("xai", ["grok-*"]),
    "GROQ_API_KEY": ("groq", []),
    "OPENROUTER_API_KEY": ("openrouter", []),
}
READ_BY_WRAP = ("ANAMNESIS_HOME", "ANAMNESIS_PROJECT")
PROGRAM = (sys.executable, "-P", "-m", "anamnesis_proxy.cli")


class Running(NamedTuple):
    url: str
    process: int
    key: str
    key_source: str  # how a shell line can name the key without showing it
    models: list[str]  # names and patterns
    takes_login: bool  # a Claude subscription's
    variables: dict[str, str]  # as it was started


def variables() -> dict[str, str]:
    """A hash of each provider's key and of each of our settings, which a proxy reads only once."""
    names = (name for name in os.environ if name in PROVIDERS or name.startswith("ANAMNESIS_"))
    values = {name: os.fsencode(os.environ[name]) for name in names if name not in READ_BY_WRAP}
    return {name: hashlib.sha256(value).hexdigest()[:16] for name, value in values.items() if value}


@contextmanager
def registered(home: Path, proxy: Running) -> Iterator[None]:
    """The first proxy of a home is the one that `wrap` uses. Its lock shows that it lives."""
    lock = _lock(home, "proxy")
    try:
        lock.acquire(timeout=0.5)
    except Timeout:
        yield
        return
    try:
        write_atomically(home / STATE_FILE, json.dumps(proxy._asdict()), 0o600)
        yield
    finally:
        (home / STATE_FILE).unlink(missing_ok=True)
        lock.release()


def find(home: Path) -> Running | None:
    if not (home / STATE_FILE).exists():
        return None
    try:
        with _lock(home, "proxy").acquire(timeout=0):
            (home / STATE_FILE).unlink(missing_ok=True)  # its proxy was killed
            return None
    except Timeout:
        return Running(**json.loads((home / STATE_FILE).read_bytes()))


def start(home: Path) -> Running:
    """On any free port, so that 4000 is left to a gateway of the user's own."""
    with _lock(home, "starting"):
        if proxy := find(home):
            return proxy
        (log := home / LOG_FILE).touch(0o600)
        with log.open("wb") as file:
            server = detached("serve", "--port", "0", folder=home, output=file.fileno())
        deadline = time.monotonic() + START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            if proxy := find(home):
                return proxy
            time.sleep(0.1)
        server.terminate()
        said = log.read_text(errors="replace")[-1_500:].strip()
        raise UserError(f"The proxy did not start. {log} ends:\n{said}")


def stop(home: Path, proxy: Running) -> None:
    os.kill(proxy.process, signal.SIGTERM)
    try:
        _lock(home, "proxy").acquire(timeout=STOP_SECONDS).lock.release()
    except Timeout:
        raise UserError(f"The proxy, process {proxy.process}, has not stopped yet.") from None


def detached(
    *arguments: str, folder: Path, output: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """One of our commands, which outlives this process and its terminal."""
    return subprocess.Popen(
        [*PROGRAM, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )


def _lock(home: Path, name: str) -> FileLock:
    home.mkdir(0o700, parents=True, exist_ok=True)
    return FileLock(home / f"{name}.lock", mode=0o600)

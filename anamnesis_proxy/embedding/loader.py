"""Loads an embedder in the background, once for each process. No request waits for it."""

import subprocess
import sys
import threading
from functools import cache

from ..common.log import logger
from ..core.attention.scorer import Embedder
from .static import shared, table_path

DISTIL_SECONDS = 900


class Loader:
    def __init__(self, name: str) -> None:
        self.embedder: Embedder | None = None
        self._thread = threading.Thread(target=self._load, args=(name,), daemon=True)
        self._thread.start()

    def wait(self, timeout: float | None = None) -> bool:
        self._thread.join(timeout)
        return self.embedder is not None

    def _load(self, name: str) -> None:
        try:
            self.embedder = _build(name)
        except Exception as error:
            logger.warning(
                "anamnesis: the embedder %r did not load, so text is matched by its words alone"
                " until a restart: %s",
                name,
                error,
            )


@cache
def loader(name: str) -> Loader:
    return Loader(name)


def _build(name: str) -> Embedder | None:
    if name.lower() == "none":
        return None
    if name.lower() != "static":
        from .model import ModelEmbedder

        return ModelEmbedder(name)
    if not table_path().exists():
        logger.warning(
            "anamnesis: fetching the embedding model (23 MB, once). Until it is ready, text is"
            " matched by its words alone."
        )
        command = [sys.executable, "-P", "-m", f"{__package__}.distil"]
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=DISTIL_SECONDS,
        )
        if done.returncode:
            raise RuntimeError(done.stderr.strip().rpartition("\n")[2])
    return shared()

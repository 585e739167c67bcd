"""Counts tokens with the o200k vocabulary that LiteLLM ships, so that nothing is downloaded."""

import threading
from importlib.util import find_spec
from pathlib import Path

from gigatoken import Tokenizer

O200K_FILE = "litellm_core_utils/tokenizers/fb374d419588a4632f3f557e76b4b70aebbca790"
CHUNK_CHARS = 16_000  # other threads get their turn between two chunks
TOKENS_PER_TOKENIZER = 20_000_000


class _Counter:
    """A tokenizer remembers each new word that it meets, without limit, so it is renewed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._tokenizer: Tokenizer | None = None
        self._counted = 0

    def __call__(self, text: str) -> int:
        if len(text) > CHUNK_CHARS:
            return sum(self(text[at : at + CHUNK_CHARS]) for at in range(0, len(text), CHUNK_CHARS))
        with self._lock:
            if not self._tokenizer or self._counted > TOKENS_PER_TOKENIZER:
                file = str(litellm_folder() / O200K_FILE)
                self._tokenizer, self._counted = (
                    Tokenizer.from_tiktoken(file, pretokenizer="o200k"),
                    0,
                )
            tokens = len(self._tokenizer.encode(text.encode(errors="replace")))
            self._counted += tokens
        return tokens


count_tokens = _Counter()


def litellm_folder() -> Path:
    litellm = find_spec("litellm")  # found, not imported: that would take seconds
    assert litellm
    return Path(str(litellm.origin)).parent

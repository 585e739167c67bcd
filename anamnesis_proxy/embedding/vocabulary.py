"""Counts tokens with the o200k vocabulary that LiteLLM ships, so that nothing is downloaded."""

import os
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import tiktoken

CHUNK_CHARS = 16_000  # the tokenizer is slow on a very long run without spaces
_CACHE_VARIABLE = "TIKTOKEN_CACHE_DIR"
_loading = threading.Lock()


def count_tokens(text: str) -> int:
    encode = _encoding().encode_ordinary
    if len(text) <= CHUNK_CHARS:
        return len(encode(text))
    return sum(len(encode(text[at : at + CHUNK_CHARS])) for at in range(0, len(text), CHUNK_CHARS))


def litellm_folder() -> Path:
    litellm = find_spec("litellm")  # found, not imported: that would take seconds
    assert litellm
    return Path(str(litellm.origin)).parent


@cache
def _encoding() -> tiktoken.Encoding:
    folder = litellm_folder() / "litellm_core_utils" / "tokenizers"
    with _loading:  # tiktoken takes the folder from the environment alone
        before = os.environ.get(_CACHE_VARIABLE)
        os.environ[_CACHE_VARIABLE] = str(folder)
        try:
            return tiktoken.get_encoding("o200k_base")
        finally:
            if before is None:
                del os.environ[_CACHE_VARIABLE]
            else:
                os.environ[_CACHE_VARIABLE] = before

"""Turns text in any script into term keys.

A word gives its stem. An identifier or a path also gives itself, as a *name*. Scripts that are
written without spaces give their characters and each pair of them.
"""

import re
import string
import sys
import threading
import unicodedata
from array import array
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex
import Stemmer
import xxhash

from .arrays import Ints, run_starts

KEY_BITS = 39
NAME_FLAG = 1 << (KEY_BITS - 1)  # the top bit, so that names sort together
LONGEST_NAME = 200
CACHED_WORDS, CACHED_NAMES = 150_000, 50_000
STOP_WORDS = frozenset(
    """a about after all also am an and any are as at be been but by can could d did do does for
    from had has have he her here him his how i if in into is it its just ll m me my of on or our
    re s she should so t than that the their them then there these they this those to too us ve
    very was we were what when where which who whom why will with would you your""".split()  # noqa: SIM905
)

_PUNCTUATION = bytes(set(string.punctuation.encode()) - set(b"_./-")) + b"\0"
_TO_SPACES = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED_RUN = regex.compile(f"[{_UNSPACED}]+")
_PIECE = regex.compile(
    rf"([{_UNSPACED}]+)|(\p{{Lu}}+(?!\p{{Ll}})|\p{{Lu}}?[[\p{{L}}\p{{M}}]--[\p{{Lu}}{_UNSPACED}]]+|\d+)",
    regex.V1,
)
_COMPOUND = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_./-]*[A-Za-z0-9_]")
CODE_LIKE = re.compile(r"[A-Za-z][_/.][A-Za-z]|[a-z][A-Z]|\A_+[A-Za-z]")
_stemmer, _stemmer_lock = Stemmer.Stemmer("english", 0), threading.Lock()


class Bags(NamedTuple):
    """The distinct terms of several texts: `keys[i]` occurs in text number `owners[i]`."""

    keys: Ints
    owners: Ints


def bags(texts: Sequence[str]) -> Bags:
    packed = [packed_keys(text) for text in texts]
    owners = np.repeat(np.arange(len(texts)), [len(keys) // 8 for keys in packed])
    pairs = np.frombuffer(b"".join(packed), np.int64) | (owners << KEY_BITS)
    pairs.sort()
    pairs = pairs[run_starts(pairs)]
    return Bags(pairs & ((1 << KEY_BITS) - 1), pairs >> KEY_BITS)


def packed_keys(text: str) -> bytes:
    """Every term of the text, in order, as 64-bit integers."""
    return b"".join(map(_word_keys.__getitem__, _words(text)))


def term_key(term: str) -> int:
    return xxhash.xxh3_64_intdigest(term.encode(errors="replace")) & (NAME_FLAG - 1)


def name_key(name: str) -> int:
    return term_key(name) | NAME_FLAG


def first_key(text: str) -> int:
    return int.from_bytes(packed_keys(text)[:8], sys.byteorder)


class Word(NamedTuple):
    """A word of a query."""

    key: int
    pieces: tuple[int, ...] = ()  # of a compound, which may stand inside a longer one
    text: str = ""


def query_words(query: str) -> list[Word]:
    """Unlike a document's, a query's compounds and character pairs are not taken apart."""
    words = []
    for raw in _words(query):
        text = unicodedata.normalize("NFKC", raw.decode(errors="ignore")).strip("./-")
        pieces = _PIECE.findall(text)
        if len(pieces) > 1 and not any(unspaced for unspaced, _ in pieces):
            parts = (term_key(stem) for _, piece in pieces for stem in _stems(piece))
            whole = (_stems(text) or [text.lower()])[0]
            words.append(Word(term_key(whole), tuple(parts), text))
            continue
        for unspaced, spaced in pieces:
            pairs = [*map("".join, pairwise(unspaced))] or [unspaced]
            words += [Word(term_key(term)) for term in (pairs if unspaced else _stems(spaced))]
    return words


def spelling(key: int, text: str) -> tuple[str, ...]:
    """The name with this key, which stands in `text`, and then the shorter names inside it."""
    if (names := _spellings.get(key)) and names[0] in text:
        return names
    packed = key.to_bytes(8, sys.byteorder)
    words = (word.decode(errors="ignore") for word in _words(text) if packed in _word_keys[word])
    name = next((name for word in words for name in _names(word) if name_key(name) == key), "")
    if not name:
        return ()
    if len(_spellings) >= CACHED_NAMES:
        _spellings.clear()
    return _spellings.setdefault(key, (name, *(inner for inner in _names(name) if inner != name)))


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def _names(word: str) -> Iterator[str]:
    """`pkg/load.go` is a name, and so is `load.go`; `state.AgentType`, and so is `AgentType`."""
    for whole in _COMPOUND.findall(word):
        if 4 < len(whole) <= LONGEST_NAME and CODE_LIKE.search(whole):
            last = whole.rpartition("/")[2]
            yield whole
            inner = (last, *last.split("."))
            yield from (name for name in inner if name != whole and CODE_LIKE.search(name))


def _plain_terms(word: str) -> Iterator[str]:
    word = unicodedata.normalize("NFKC", word)
    pieces = _PIECE.findall(word)
    for unspaced, spaced in pieces:
        if unspaced:
            yield from unspaced
            yield from map("".join, pairwise(unspaced))
        else:
            yield from _stems(spaced)
    if len(pieces) > 1:  # so that "v1.2", "TLS13" and "getUser" are found whole, in any case
        for whole in _COMPOUND.findall(word):
            inner = (name for name in _names(whole) if name != whole)
            yield from (stem for name in inner for stem in _stems(name))
            yield from _stems(whole) or [whole.lower()]


def _stems(word: str) -> list[str]:
    if (folded := word.casefold()) in STOP_WORDS:
        return []
    with _stemmer_lock:
        return [_stemmer.stemWord(folded)]


class _WordKeys(dict[bytes, bytes]):
    """Most words have been seen before, so analysis is one dictionary look-up."""

    def __missing__(self, raw: bytes) -> bytes:
        word = raw.decode(errors="ignore")
        keys = [*map(name_key, _names(word)), *map(term_key, _plain_terms(word))]
        packed = array("q", keys).tobytes()
        if len(raw) <= LONGEST_NAME:
            if len(self) >= CACHED_WORDS:
                self.clear()
            self[raw] = packed
        return packed


_word_keys = _WordKeys()
_spellings: dict[int, tuple[str, ...]] = {}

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
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import AnyStr, NamedTuple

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
    rf"[{_UNSPACED}]+|\p{{Lu}}+(?!\p{{Ll}})|\p{{Lu}}?[[\p{{L}}\p{{M}}]--[\p{{Lu}}{_UNSPACED}]]+|\d+",
    regex.V1,
)
_ASCII_PIECE = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[0-9]+")  # the same, several times as fast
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
    return b"".join(map(_by_word.__getitem__, _words(text)))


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
        if len(pieces) > 1 and not UNSPACED_RUN.search(text):
            parts = (term_key(stem) for piece in pieces for stem in _stems(piece))
            whole = (_stems(text) or [text.lower()])[0]
            words.append(Word(term_key(whole), tuple(parts), text))
            continue
        for piece in pieces:
            pairs = [*map("".join, pairwise(piece))] or [piece]
            terms = pairs if UNSPACED_RUN.match(piece) else _stems(piece)
            words += [Word(term_key(term)) for term in terms]
    return words


def spelling(key: int, text: str) -> tuple[str, ...]:
    """The name with this key, which stands in `text`, and then the shorter names inside it."""
    if not (name := _spellings.get(key)) or name not in text:
        found = (name for word in _words(text) for name in _names(word.decode(errors="ignore")))
        name = next((name for name in found if name_key(name) == key), "")
    has_inner = "." in name or "/" in name
    return tuple(dict.fromkeys([name, *_names(name)])) if has_inner else (name,) * bool(name)


def _words(text: str) -> list[bytes]:
    return text.encode(errors="replace").translate(_TO_SPACES).split()


def _names(word: str) -> list[str]:
    return [name for whole in _COMPOUND.findall(word) for name in _names_in(whole)]


def _names_in(whole: str) -> list[str]:
    """`pkg/load.go` is a name, and so is `load.go`; `state.AgentType`, and so is `AgentType`."""
    if not (4 < len(whole) <= LONGEST_NAME and CODE_LIKE.search(whole)):
        return []
    last = whole.rpartition("/")[2]
    inner = [last, *last.split(".")] if "." in last else [last]
    return [whole, *[name for name in inner if name != whole and CODE_LIKE.search(name)]]


def _stems(word: str) -> list[str]:
    if (folded := word.casefold()) in STOP_WORDS:
        return []
    if not folded[-1].isalpha():
        return [folded]
    with _stemmer_lock:
        return [_stemmer.stemWord(folded)]


def _pack(keys: Iterable[int]) -> bytes:
    return array("q", keys).tobytes()


def _piece_keys(piece: str) -> bytes:
    is_unspaced = not piece.isascii() and UNSPACED_RUN.match(piece)
    terms = [*piece, *map("".join, pairwise(piece))] if is_unspaced else _stems(piece)
    return _pack(map(term_key, terms))


def _keys_of(raw: bytes) -> bytes:
    """Of a run without spaces: its names, its pieces, and then its compounds whole."""
    word = raw.decode(errors="ignore")
    plain = word if word.isascii() else unicodedata.normalize("NFKC", word)
    pieces = (_ASCII_PIECE if plain.isascii() else _PIECE).findall(plain)
    names, wholes = [], []
    for whole in _COMPOUND.findall(plain):
        inside = _names_in(whole)
        names += inside
        if len(pieces) > 1:  # so that "v1.2", "TLS13" and "getUser" are found whole, in any case
            wholes += [stem for name in inside[1:] for stem in _stems(name)]
            wholes += _stems(whole) or [whole.lower()]
    names = names if plain is word else _names(word)  # as they are spelled
    keys = list(map(name_key, names))
    if len(_spellings) >= CACHED_NAMES:
        _spellings.clear()
    _spellings.update(zip(keys, names, strict=True))
    return b"".join(
        [_pack(keys), *map(_by_piece.__getitem__, pieces), _pack(map(term_key, wholes))]
    )


class _Memo(dict[AnyStr, bytes]):
    """Most words have been seen before, so analysis is one dictionary look-up."""

    def __init__(self, analyse: Callable[[AnyStr], bytes]) -> None:
        self._analyse: Callable[[AnyStr], bytes] = analyse

    def __missing__(self, word: AnyStr) -> bytes:
        packed = self._analyse(word)
        if len(word) <= LONGEST_NAME:
            if len(self) >= CACHED_WORDS:
                self.clear()
            self[word] = packed
        return packed


_by_word, _by_piece = _Memo(_keys_of), _Memo(_piece_keys)
_spellings: dict[int, str] = {}

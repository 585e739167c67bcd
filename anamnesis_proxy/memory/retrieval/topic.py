"""What a text is about: its terms, less the words that any sentence of its language has."""

import re
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ...core.attention.arrays import Flags, Floats, Ints
from ...core.attention.scorer import FILLERS
from ...core.attention.terms import NAME_FLAG, STOP_WORDS, UNSPACED_RUN, bags, term_key

LANGUAGES = "ar cs da de es fi fr hi hu id it ko nl no pl pt ro ru sv tr uk vi".split()  # noqa: SIM905
UNSPACED_LANGUAGES = ("zh", "ja", "ko", "th")
LONGEST_FUNCTION_WORD = 5  # in a script without spaces
PAIR_WEIGHT = 0.7  # a character stands in two pairs, and many a pair straddles two words
FUNCTION_WEIGHT = 0.5  # of a pair, for each character that is also a word of grammar
POINTING_WEIGHT = 2.0  # what "why is this slow?" would need, to be about more than "this"
PLACEHOLDERS = bags([
    "anything everything many much often several some someone something without"
]).keys  # fmt: skip
# Any project's files hold these, and any session's talk, so they show no interest in a file.
SHOP_TALK = bags([
    "add branch bug build change check class clean code comment commit create debug delete diff"
    " doc done edit error explain fail file fix format formatter function happen idea import issue"
    " line lint log long look make mean merge message method module move need new old output pass"
    " pr problem pull push put remove rename request rerun run safe status step suggest take test"
    " think time type undo update use variable version want way went work write wrong"
    " 代码 测试 提交 文件 问题 修改 运行 函数 错误 意思 办法"
]).keys  # fmt: skip
_POINTER = re.compile(r"\b(?:you|this|these|those)\b|\bthat\W*$", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")


class Topic(NamedTuple):
    keys: Ints
    weights: Floats  # 1 for a word
    is_particular: Flags  # no shop talk
    points: bool  # at something in the conversation

    @property
    def may_concern_files(self) -> bool:
        return bool(
            self.weights[self.is_particular].sum()
            >= (POINTING_WEIGHT if self.points else PAIR_WEIGHT)
        )


def topic(text: str) -> Topic:
    spaced = UNSPACED_RUN.sub(" ", text)
    keys = bags([spaced]).keys
    idle = np.concatenate([FILLERS, PLACEHOLDERS, bags([" ".join(_function_words(spaced))]).keys])
    keys = keys[(keys < NAME_FLAG) & ~np.isin(keys, idle)]  # a name is also a plain term
    weights = dict.fromkeys(keys.tolist(), 1.0)
    for run in UNSPACED_RUN.findall(text):
        weights |= _pairs(run)
    keys, points = np.array(list(weights), np.int64), bool(_POINTER.search(text))
    return Topic(keys, np.array(list(weights.values())), ~np.isin(keys, SHOP_TALK), points)


def _function_words(text: str) -> set[str]:
    """Those of the language that has most of the text's words, unless that is English."""
    words = set(_WORD.findall(text.lower()))
    english = len(words & STOP_WORDS)
    if 3 * english >= len(words):
        return set()
    found = max((words & _stop_words(language) for language in LANGUAGES), key=len)
    return found if len(found) > english else set()


def _pairs(run: str) -> dict[int, float]:
    grammar = _stop_words(*UNSPACED_LANGUAGES)
    weights = [FUNCTION_WEIGHT if character in grammar else 1.0 for character in run]
    for size in range(2, LONGEST_FUNCTION_WORD + 1):
        for at in range(len(run) - size + 1):
            if run[at : at + size] in grammar:
                weights[at : at + size] = [0.0] * size
    return {
        term_key(run[at : at + 2]): PAIR_WEIGHT * one * other
        for at, (one, other) in enumerate(pairwise(weights))
        if one * other >= FUNCTION_WEIGHT
    }


@cache
def _stop_words(*languages: str) -> set[str]:
    from stopwordsiso import stopwords  # English never needs it

    return stopwords(languages)

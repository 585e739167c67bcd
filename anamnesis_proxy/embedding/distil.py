"""Builds the table of word vectors. It runs as a process of its own, so its memory is returned."""

import numpy as np
from filelock import FileLock

from ..core.attention.scorer import unit
from ..core.attention.terms import bags
from .model import ModelEmbedder
from .static import BASE_MODEL, table_path

DIMENSIONS = 128
COMMON_RANK = 300  # a word of this rank in the vocabulary counts half as much as a rare one


def distil() -> None:
    model = ModelEmbedder(BASE_MODEL).model
    vocabulary: dict[str, int] = model.model.tokenizer.get_vocab()  # type: ignore[attr-defined]
    # Words come in order of frequency, after the single characters.
    words = [word for word in sorted(vocabulary, key=vocabulary.__getitem__) if word.isalpha()]
    words = [word for word in words if len(word) > 1]
    vectors = np.array(list(model.embed(words)), np.float32)
    vectors -= vectors.mean(axis=0)
    _, axes = np.linalg.eigh(vectors.T @ vectors)
    vectors = unit(vectors @ axes[:, -DIMENSIONS:])

    terms = bags(words)
    keys, stem = np.unique(terms.keys, return_inverse=True)
    frequency = 1 / (terms.owners + 1.0)  # Zipf's law
    sums = np.zeros((len(keys), DIMENSIONS))
    np.add.at(sums, stem, vectors[terms.owners] * frequency[:, None])
    weights = 1 / (1 + COMMON_RANK * np.bincount(stem, frequency))

    unfinished = table_path().with_suffix(".part.npz")
    np.savez(unfinished, keys=keys, vectors=(unit(sums) * weights[:, None]).astype(np.float16))
    unfinished.replace(table_path())


if __name__ == "__main__":
    table_path().parent.mkdir(parents=True, exist_ok=True)
    with FileLock(table_path().with_suffix(".lock")):  # workers start together
        if not table_path().exists():
            distil()

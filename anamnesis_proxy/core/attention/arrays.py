"""NumPy types, and an array that grows and shrinks at its end."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Flags = NDArray[np.bool_]


class Column:
    def __init__(self, dtype: DTypeLike, *row_shape: int) -> None:
        self._buffer = np.empty((16, *row_shape), dtype)
        self.values: NDArray[Any] = self._buffer[:0]

    @property
    def nbytes(self) -> int:
        return self._buffer.nbytes

    def extend(self, count: int, rows: ArrayLike) -> None:
        start, end = len(self.values), len(self.values) + count
        if end > len(self._buffer):
            grown = np.empty((end + end // 4, *self._buffer.shape[1:]), self._buffer.dtype)
            grown[:start] = self.values
            self._buffer = grown
        self._buffer[start:end] = rows
        self.values = self._buffer[:end]

    def truncate(self, length: int) -> None:
        self.values = self.values[:length]


def run_starts(ordered: Ints) -> Flags:
    """Marks the first of each run of equal values."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts

"""A size for each message, kept as running totals, since a request asks for many sums."""

from array import array


class MessageSizes:
    def __init__(self) -> None:
        self._before = array("q", [0])  # the total before each message, and after the last

    def __getitem__(self, index: int) -> int:
        return self._before[index + 1] - self._before[index]

    def __setitem__(self, index: int, size: int) -> None:
        if change := size - self[index]:
            self._before[index + 1 :] = array("q", (t + change for t in self._before[index + 1 :]))

    def append(self, size: int) -> None:
        self._before.append(self._before[-1] + size)

    def truncate(self, length: int) -> None:
        del self._before[length + 1 :]

    def total(self, start: int = 0, end: int | None = None) -> int:
        before = self._before
        end = len(before) - 1 if end is None or end >= len(before) else end
        return before[end] - before[start] if start < end else 0

"""Tells an agent that edits from what it read long ago from one that reads again first.

The first kind needs old file contents in view. For the second they are tokens wasted.
"""

from collections.abc import Iterator

from ..clients.actions import may_replace_text
from ..history.history import History

FAR_TOKENS = 5_000
FADE = 0.97  # with each reply since
ENOUGH = 2.0  # far edits, that make it a full habit
LOOKED_BACK = 100  # replies


def far_edit_habit(history: History) -> float:
    """From 0 to 1: how much the model has lately edited from far back."""
    total, end = 0.0, len(history)
    for age, start in zip(range(LOOKED_BACK), history.turn_starts(0), strict=False):
        total += FADE**age * sum(_far_edits(history, range(start, end)))
        if total >= ENOUGH:
            return 1.0
        end = start
    return total / ENOUGH


def edits_from_memory(history: History, messages: range) -> bool:
    return any(_far_edits(history, messages))


def _far_edits(history: History, messages: range) -> Iterator[bool]:
    for index in (
        i for i in messages if may_replace_text(history.messages[i].parts, history.reader.aliases)
    ):
        for action in history.actions(index).values():
            yield from (_is_far(history, index, e.removed) for e in action.edits if e.removed)


def _is_far(history: History, index: int, removed: frozenset[str]) -> bool:
    line, distance = max(removed, key=lambda line: (len(line), line)), 0
    for earlier in range(index - 1, -1, -1):
        if any(line in part.text for part in history.messages[earlier].parts):
            return False
        if (distance := distance + history.tokens[earlier]) > FAR_TOKENS:
            return True
    return False

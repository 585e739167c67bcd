"""Where a provider finds a cached prefix only at a mark, the opening needs one of its own."""

from ..formats.message import Mark
from ..history.history import History
from .view import Cut

MOST_MARKS = 4


def opening_mark(
    cut: Cut, history: History, frame_marks: int, automatic: Mark | None
) -> Mark | None:
    """A mark like the client's next one, so that lifetimes stay in order, if there may be another.

    `automatic` is a mark on the request as a whole, which the provider puts at its end.
    """
    marks = history.marks()
    later = [mark for index, mark in marks if index >= cut.floor] + [automatic] * bool(automatic)
    if not later:
        return None
    sent = sum(i < cut.floor or i >= cut.start or i in cut.early for i, _ in marks)
    return later[0] if frame_marks + sent + bool(automatic) < MOST_MARKS else None

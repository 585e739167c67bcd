"""Chooses the Cold spans that the newest turn calls for."""

from . import rereads
from .archive import Archive
from .reach import edits_from_memory
from .room import Room
from .selection import Selection
from .shown import Shown
from .view import View

CALLED_FOR = 0.6  # the intensity at which a question brings a span back
QUESTION_TOKENS, EDIT_TOKENS = 1_000, 2_500


def recall(archive: Archive, view: View, room: Room, newest: range, free: int) -> Selection | None:
    """What a question calls for may exceed what is `free`; then it is time for a cut."""
    history = archive.history
    # A model that has just edited from an old read is likely to do so again.
    wants_spans = history.asks or edits_from_memory(history, newest)
    parts = (part for index in newest for part in history.messages[index].parts)
    if not wants_spans and not any(map(rereads.points_back, parts)):
        return None
    archive.catch_up()
    if not len(archive):
        return None
    selection = Selection(Shown.in_view(archive, view))
    for read in rereads.originals(archive, newest):
        selection.add_whole(read, room.usual)
    if wants_spans:
        ranked = selection.ranked(
            archive.attention.intensity(history.asks), CALLED_FOR * history.asks
        )
        selection.reason = (
            "it matches the question" if history.asks else "the model edits from memory"
        )
        allowance = QUESTION_TOKENS if history.asks else min(EDIT_TOKENS, free * 4 // 5)
        selection.add_spans(ranked, selection.spent + allowance, patience=2)
    return selection

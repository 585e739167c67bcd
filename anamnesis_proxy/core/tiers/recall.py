"""Chooses the Cold spans that the newest turn calls for."""

from ..policy.limits import QUESTION_ROOM, Room
from ..view.view import View
from . import rereads
from .archive import Archive
from .kept import RECENT_MESSAGES
from .reach import edits_from_memory
from .selection import Selection
from .shown import Shown

CALLED_FOR = 0.6  # the intensity at which a question brings a span back
BEST_MATCH_SHARE = 0.12  # of the room, at most
SMALL_MODELS_ROOM = 16_000
LEAST_FREE = 500
QUESTION_TOKENS, EDIT_TOKENS = 1_000, 2_500


def recall(archive: Archive, view: View, room: Room, newest: range, free: int) -> Selection | None:
    """What a question calls for may exceed what is `free`; then it is time for a cut."""
    history = archive.history
    # A model that has just edited from an old read is likely to do so again.
    wants_spans = history.asks or (free > LEAST_FREE and edits_from_memory(history, newest))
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
        least, allowance = 0.0, min(EDIT_TOKENS, free * 4 // 5)
        selection.reason = "the model edits from memory"
        if history.asks:
            is_small = room.usual <= QUESTION_ROOM
            least, allowance = (0.0, room.usual) if is_small else (CALLED_FOR, QUESTION_TOKENS)
            selection.reason = "it matches the question"
        ranked = selection.ranked(archive.attention.intensity(history.asks), least)
        selection.add_spans(ranked, selection.spent + allowance, patience=2)
    return selection


def best_match(archive: Archive, room: Room) -> Selection | None:
    """One span of talk, to stand by the question: a small model overlooks it in the digest."""
    if not len(archive) or room.usual > SMALL_MODELS_ROOM:
        return None
    length = len(archive.history)
    selection = Selection(Shown(archive, range(max(length - RECENT_MESSAGES, 0), length), [], []))
    best = selection.ranked(archive.attention.intensity(asked=True), CALLED_FOR)[:1]
    talk = (n for n in best if not archive.sources[archive.span(n).source].call)
    selection.add_spans(talk, int(BEST_MATCH_SHARE * room.usual))
    return selection

"""Chooses the Cold spans that the newest turn calls for."""

from collections.abc import Sequence

import numpy as np

from ..attention.arrays import Flags
from ..view.view import View
from . import rereads
from .account import short_messages
from .archive import Archive
from .far_edits import edits_from_memory
from .kept import RECENT_MESSAGES
from .limits import UNLIMITED, Room
from .selection import Selection
from .shown import Shown
from .sources import ACCOUNT, TALK, TRAFFIC, Kind

LEAST_FREE = 500
RECALL_MISFITS = 2


def recall(
    archive: Archive,
    view: View,
    room: Room,
    first: int,
    free: int,
    beside: Sequence[Selection] = (),
    most: int = UNLIMITED,
) -> Selection | None:
    """For the messages from `first` on. What a question calls for may exceed what is `free`.

    Nothing is repeated that the selections `beside` it show.
    """
    history, tuning, newest = archive.history, archive.tuning, range(first, len(archive.history))
    edits = free > LEAST_FREE and tuning.edit_recall and edits_from_memory(history, newest)
    points_back = any(map(history.reader.points_back, history.outputs(first)))
    if not (history.asks or edits or points_back):
        return None
    archive.catch_up()
    if not len(archive):
        return None
    shown = Shown.in_view(archive, view)
    for other in beside:
        shown.spans |= other.shown.spans
    selection = Selection(shown, archive.scorer.intensity(history.asks))
    for read in rereads.originals(archive, newest):
        selection.add_whole(read, room.usual, "a later read points back at it")
    hears_person = shown.spans[short_messages(archive)].all()
    if history.asks:
        among = archive.of_kinds(*((*ACCOUNT, *TRAFFIC) if hears_person else TALK))
        for wanted, allowance in _called_for(selection, room):
            limit = min(selection.spent + allowance, most)
            selection.add(
                selection.ranked(among & wanted), limit, "it matches the question", RECALL_MISFITS
            )
    elif edits and hears_person:
        limit = selection.spent + min(tuning.edit_recall, free * 4 // 5)
        ranked = selection.ranked(archive.of_kinds(*TRAFFIC))
        selection.add(ranked, limit, "the model edits from memory", RECALL_MISFITS)
    return selection


def _called_for(selection: Selection, room: Room) -> list[tuple[Flags, int]]:
    """The spans that a person's message may bring back, and how many tokens of them."""
    archive, intensity = selection.archive, selection.intensity
    history, tuning = archive.history, archive.tuning
    if room.usual <= tuning.question_room:
        return [(intensity >= 0, room.usual)]
    strong = (intensity >= tuning.called_for, tuning.question_recall)
    if history.total(history.unanswered()) > tuning.short_question:
        return [strong]
    is_said = archive.of_kinds(Kind.REQUEST, Kind.REPLY) & (intensity >= tuning.talk_called_for)
    return [strong, (is_said, min(tuning.talk_recall, int(tuning.question_share * room.usual)))]


def best_match(archive: Archive, room: Room) -> list[Selection]:
    """One span of talk, to stand by the question: a small model overlooks it in the digest."""
    tuning, length = archive.tuning, len(archive.history)
    if not len(archive) or room.usual > tuning.small_model_room:
        return []
    shown = Shown(archive, range(max(length - RECENT_MESSAGES, 0), length))
    selection = Selection(shown, archive.scorer.intensity(asked=True))
    best = np.array(selection.ranked(selection.intensity >= tuning.best_match)[:1], int)
    talk = best[archive.of_kinds(Kind.REQUEST, Kind.REPLY)[best]].tolist()
    selection.add(talk, int(tuning.best_match_share * room.usual), "it matches the question best")
    return [selection] if selection else []

"""Chooses the Cold spans that the newest turn calls for."""

import numpy as np

from ..attention.arrays import Floats
from . import rereads
from .room import Room
from .selection import Selection
from .shown import Shown

P = dict(call=600, question=0.08, threshold=0.85, asked=0.7, candidates=24)


def recall(shown: Shown, intensity: Floats, room: Room, newest: range) -> Selection:
    archive = shown.archive
    selection = Selection(shown)
    for read in rereads.originals(archive, newest):
        if not shown.spans[read.spans].all():
            selection.add_whole(read, room.usual)

    asks = archive.history.asks
    is_called_for = intensity > (P["asked"] if asks else P["threshold"])
    numbers = np.flatnonzero(is_called_for & ~shown.spans & archive.column("quotable").astype(bool))
    ranked = numbers[np.argsort(-intensity[numbers], kind="stable")]
    allowance = (
        max(int(P["question"] * room.usual), 1500) if asks else min(P["call"], room.usual // 16)
    )
    candidates = ranked if asks else ranked[: P["candidates"]]
    selection.add_spans(candidates.tolist(), selection.spent + allowance, patience=2)
    return selection

"""Chooses the paths and identifiers in play, each under a call or message that mentioned it."""

import numpy as np

from ..attention.arrays import Floats, run_starts
from ..attention.terms import keys_within, spelling
from .selection import Selection
from .view import Quote

P = dict(floor=0.02, inten=0.0, length=0.5, gain=1.0)


def add_names(selection: Selection, intensity: Floats, limit: int) -> None:
    archive = selection.archive
    (keys, spans), strength = archive.attention.names()
    if not len(keys):
        return
    starts = np.flatnonzero(run_starts(keys))
    ends = np.append(starts[1:], len(keys))
    heat = np.add.reduceat(strength + P["inten"] * intensity[spans] ** 2, starts)
    is_shown = np.logical_or.reduceat(selection.shown.spans[spans], starts)
    ranked = np.argsort(-heat.astype(np.float32), kind="stable")
    source_numbers = archive.column("source")[spans]
    covered: set[int] = set()
    for rank in ranked[~is_shown[ranked]].tolist():
        if selection.spent >= limit:
            return
        key = int(keys[starts[rank]])
        if key in covered:
            continue
        # The latest mention that has its header already, or else the latest.
        mentions = range(int(ends[rank]) - 1, int(starts[rank]) - 1, -1)[:12]
        mention = next(
            (m for m in mentions if selection.has(archive.sources[source_numbers[m]])), mentions[0]
        )
        span = archive.span(int(spans[mention]))
        source = archive.sources[span.source]
        text = archive.part(source).text[span.start : span.end]
        name = spelling(key, archive.text(int(spans[mention])))
        covered.update(keys_within(name))
        if source.call and name in source.call.subject:
            selection.add_stub(source)
        elif (offset := text.find(name)) >= 0:
            start = span.start + offset
            selection.add_name(source, Quote(source.message, source.part, start, start + len(name)))

"""Chooses the paths and identifiers in play, each under a call or message that mentioned it."""

import numpy as np

from ..attention.arrays import run_starts
from ..attention.terms import spelling
from ..view.view import Quote
from .selection import Selection

LOOKED_AT = 8  # mentions of one name, latest first


def add_names(selection: Selection, limit: int) -> None:
    """The most mentioned first, unless a span that is shown has the name already."""
    archive = selection.archive
    (keys, spans), strength = archive.attention.names()
    if not len(keys):
        return
    starts = np.flatnonzero(run_starts(keys))
    ranked = np.argsort(-np.add.reduceat(strength, starts).astype(np.float32), kind="stable")
    ranked = ranked[~np.logical_or.reduceat(selection.shown.spans[spans], starts)[ranked]][:limit]
    ends = np.append(starts[1:], len(keys))
    owners, firsts, lasts = (archive.column(name).tolist() for name in ("source", "start", "end"))
    sources, mentions = [archive.sources[owner] for owner in owners], spans.tolist()
    covered: set[str] = set()
    for key, start, end in np.stack([keys[starts], starts, ends], axis=1)[ranked].tolist():
        if selection.spent >= limit:
            return
        latest = mentions[max(start, end - LOOKED_AT) : end][::-1]
        for number in latest:  # best under a header that is paid for already
            if entry := selection.entry_for(sources[number]):
                break
        else:
            number = min(latest, key=lambda number: selection.header_cost(sources[number]))
        source = sources[number]
        text = archive.part(source).text[firsts[number] : lasts[number]]
        names = spelling(key, text)
        if not names or names[0] in covered:
            continue
        covered.update(names)
        entry = entry or selection.add_stub(source)
        if not (source.call and names[0] in source.call.subject):
            offset = text.find(names[0])
            root = len(text[:offset].rstrip("/.~"))  # a path's "/" or "../"
            place = (firsts[number] + root, firsts[number] + offset + len(names[0]))
            selection.add_name(entry, Quote(source.message, source.part, *place), *names)

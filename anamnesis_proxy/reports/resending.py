"""Shows what the model got for a live request, from the client's log. The proxy keeps no text."""

from dataclasses import replace

from msgspec.structs import asdict

from ..core.formats.request import Request
from ..core.history.history import History
from ..core.view.layout import lay_out
from ..core.view.view import View
from ..embedding.vocabulary import count_tokens
from ..memory.retrieval.library import Library
from ..memory.retrieval.request_memory import stored_text
from ..store.ledger import DAY, Lane, Ledger
from .playlist import Playlist, Step
from .records import Record
from .replay import Played, ReplayedCall, play
from .texts import Texts

UNKNOWN = "[a pin from the settings, or an entry that has been forgotten]\n"


def exactly(
    library: Library, record: Record, playlists: list[Playlist], texts: Texts
) -> Played | None:
    """If a log holds the request's history just as the client sent it, and its view is kept."""
    requests = (Request.read(step.body) for playlist in playlists for step in playlist.steps)
    for request in (each for each in requests if len(each.history) == record.report.messages):
        history = History.of(request, count_tokens)
        is_same = history.hashes[len(request.history) - 1].hex() == record.report.history
        if is_same and (view := _view(library, record, history)):
            items = {
                id_: stored_text(library.entries, record.owner, id_) or UNKNOWN
                for id_ in view.items
            }
            sent = request.with_history(lay_out(view, history, request.history, items, None))
            return Played(
                ReplayedCall(**asdict(record)), [], texts.add(request.body), texts.add(sent)
            )
    return None


def replayed(record: Record, playlists: list[Playlist], texts: Texts) -> Played:
    """The call that is nearest in time, or in a log without a clock, in length."""

    def distance(step: Step) -> float:
        apart = abs(step.time - record.sent_at)
        return apart if apart < DAY else DAY + abs(step.length - record.report.messages)

    playlist = min(playlists, key=lambda each: min(map(distance, each.steps)))
    last = min(range(len(playlist.steps)), key=lambda number: distance(playlist.steps[number]))
    playlist = replace(playlist, steps=playlist.steps[: last + 1])
    return play([playlist], budget_of(record), lambda: None, texts).calls[0][-1]


def budget_of(record: Record) -> int | None:
    value = record.settings["budget"][0]
    return int(value) if value.isdecimal() else None


def _view(library: Library, record: Record, history: History) -> View | None:
    if record.report.action == "untouched":
        return View()
    lane = {"on": Lane.LIVE, "shadow": Lane.SHADOW}.get(record.settings["mode"][0], Lane.WHOLE)
    hashes = history.hashes[: record.report.messages]
    row = Ledger(library.database).latest(record.owner, lane, hashes, None, len(hashes))
    return row.view if row and "lost" not in row.view.items else None

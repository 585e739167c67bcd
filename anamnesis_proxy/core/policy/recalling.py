"""Makes the note for the newest message: memory, and the old text that the turn calls for."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..tiers import notes, rereads
from ..tiers.archive import Archive
from ..tiers.limits import Room
from ..tiers.recall import best_match, recall
from ..tiers.selection import Selection
from ..view.view import Choice, MemoryItem, Note, View

Offer = Callable[[Sequence[str]], list[MemoryItem]]
"""Given the ids of the memory that the model has, what it should be given now."""
NOTE_WRAPPING_TOKENS = 80


class Addition(NamedTuple):
    note: Note
    choices: list[Choice]
    is_urgent: bool = False  # it has memory that must arrive, even at the price of a cut
    has_reread: bool = False  # it has a read that the newest result points back at

    @property
    def tokens(self) -> int:
        return self.note.template.tokens + 1


class Recalling:
    """For one request. `affords` says whether so many tokens may be recalled into a view."""

    def __init__(
        self, archive: Archive, room: Room, offer: Offer, affords: Callable[[View, int], bool]
    ) -> None:
        self._archive, self._room, self._offer, self._affords = archive, room, offer, affords
        self._items: list[MemoryItem] = []
        self._best: list[Selection] = []

    def beside(self, view: View, first: int, free: int) -> Addition | None:
        """For a view that goes on, and the messages from `first`. It may exceed what is `free`."""
        archive = self._archive
        if (host := notes.host(archive.history, first)) is None:
            return None
        items = self._offer(view.items)
        recalled = recall(archive, view, self._room, first, free) if view.cut else None
        newest = range(first, len(archive.history))
        has_reread = bool(recalled and rereads.originals(archive, newest))
        is_wanted = recalled and (has_reread or self._affords(view, recalled.spent))
        return self._addition(host, items, [recalled] if recalled and is_wanted else [], has_reread)

    def before_cut(self, pins: Sequence[MemoryItem]) -> int:
        """Gather what does not depend on the cut. Returns the tokens to leave free."""
        archive, history = self._archive, self._archive.history
        if (host := notes.host(history, 0)) is None:
            return 0
        self._items = self._offer([pin.id for pin in pins])
        self._best = best_match(archive, self._room) if notes.can_lead(history, host) else []
        least = self._addition(host, self._items, self._best)
        for_question = int(archive.tuning.question_share * self._room.usual) * self._recalls_at_cut
        return (least.tokens if least else 0) + min(for_question, archive.tuning.question_recall)

    def after_cut(self, view: View, free: int) -> Addition | None:
        """What depends on the question stays out of the cut, so that other requests can use it."""
        archive, history = self._archive, self._archive.history
        if (host := notes.host(history, 0)) is None:
            return None
        options = [least := self._addition(host, self._items, self._best)]
        if self._recalls_at_cut:
            room = int(0.9 * (free - (least.tokens if least else 0))) - NOTE_WRAPPING_TOKENS
            more = recall(archive, view, self._room, len(history), room, self._best, most=room)
            if more and self._affords(view, more.spent):
                options.insert(0, self._addition(host, self._items, [more, *self._best]))
        return next((option for option in options if option and option.tokens <= free), None)

    @property
    def _recalls_at_cut(self) -> bool:
        """In a small room the cut itself is made for the question."""
        archive = self._archive
        return archive.history.asks and self._room.usual > archive.tuning.question_room

    def _addition(
        self,
        host: int,
        items: list[MemoryItem],
        recalled: list[Selection],
        has_reread: bool = False,
    ) -> Addition | None:
        if not (items or recalled):
            return None
        note = notes.note(self._archive.history, host, items, recalled)
        choices = [choice for selection in recalled for choice in selection.choices("recalled")]
        return Addition(note, choices, any(i.pinned or i.urgent for i in items), has_reread)

"""Decides the next view from the last one. It knows no clock, disk or gateway.

1. The view grows only at its end, unless the decision names a cause.
2. Signed thinking stays only if all that it was produced after is sent again.
3. A history that fits is not cut, unless it has been cut before.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..attention.scorer import Embedder, Weights
from ..history.history import History
from ..tiers import notes, rereads
from ..tiers.archive import Archive
from ..tiers.cut import CutLimits, cut
from ..tiers.recall import best_match, recall
from ..tiers.selection import Selection
from ..view.layout import sent_indices, tokens_of
from ..view.view import Choice, MemoryItem, Note, View

Cause = Literal["", "size", "question", "reread", "expired", "memory", "thinking", "failure"]
Offer = Callable[[Sequence[str]], list[MemoryItem]]
"""Given the ids of the memos that the model has, those that it should be given now."""
MOST_INDEXED = 5_000_000  # tokens
WORTH_CUTTING = 0.5  # of the usual room, when the cache has expired and a cut costs nothing


@dataclass(frozen=True, slots=True)
class Previous:
    """The last request of this conversation that is known to have been sent."""

    view: View = View()  # noqa: RUF009 (it is frozen)
    length: int = 0
    certain: bool = True  # the reply to it was produced after this view, and with this frame
    expired: bool = False  # the provider has dropped it from its cache
    withdrawn: bool = False  # it cites memory that may no longer be sent


class Decision(NamedTuple):
    view: View
    cause: Cause = ""  # why the last request is not a prefix of this one
    recalled: Sequence[Choice] = ()


class Planner:
    """One for each conversation. All its state is derived from the history and the view."""

    def __init__(self, history: History, weights: Weights) -> None:
        self.history = history
        self._weights = weights
        self._archive = Archive(history, None, weights)

    @property
    def nbytes(self) -> int:
        return self._archive.nbytes

    def forget_from(self, length: int) -> None:
        self._archive.truncate(length)

    def use(self, embedder: Embedder | None) -> None:
        if embedder is not self._archive.embedder:
            self._archive = Archive(self.history, embedder, self._weights)

    def plan(self, previous: Previous, terms: CutLimits, offer: Offer | None) -> Decision:
        """With no `offer` the conversation is draining: nothing is recalled."""
        history, view, room = self.history, previous.view, terms.room
        if history.total() > MOST_INDEXED:
            return self.fall_back(previous, terms, "size")
        if offer and (view.cut or 2 * history.total() > room.limit):
            self._archive.keep_up()
        if previous.withdrawn:
            return self._start_over("memory", terms, offer)
        unchanged = self._with_valid_thinking(previous, view, terms)
        size = tokens_of(unchanged.view, history)
        if (free := room.limit - size) < 0:
            anew = self._start_over("size", terms, offer)
            # What is never cut may be nearly all there is.
            is_futile = not (view.alters or terms.pins) and tokens_of(anew.view, history) >= size
            return unchanged if is_futile else anew
        if offer is None or previous.length == len(history):  # a retry is sent as before
            return unchanged
        if view.cut and previous.expired and size > WORTH_CUTTING * room.usual:
            return self._start_over("expired", terms, offer)
        if (host := notes.host(history, previous.length)) is None:
            return unchanged

        newest = range(previous.length, len(history))
        memos = offer(view.memos)
        recalled = recall(self._archive, view, room, newest, free) if view.cut else None
        if not memos and not recalled:
            return unchanged
        note = notes.write(history, host, memos, recalled)
        if note.script.tokens < free:
            noted = self._with_valid_thinking(previous, view.with_note(note, memos), terms)
            return noted._replace(recalled=recalled.choices("recalled") if recalled else ())
        cause = self._cause_to_make_room(view, memos, recalled, newest)
        return self._cut(cause, terms, offer) if cause else unchanged

    def fall_back(self, previous: Previous, terms: CutLimits, cause: Cause = "failure") -> Decision:
        """The last view with the new turns, or else the recent turns alone. It uses no index."""
        self._archive = Archive(self.history, None, self._weights)
        decision = self._with_valid_thinking(previous, previous.view, terms)
        if not previous.withdrawn and tokens_of(decision.view, self.history) <= terms.room.limit:
            return decision
        return Decision(cut(self.history, None, terms), cause)

    def _cause_to_make_room(
        self, view: View, memos: list[MemoryItem], recalled: Selection | None, newest: range
    ) -> Cause:
        if any(memo.pinned or memo.urgent for memo in memos):
            return "memory"
        if view.cut and self.history.asks:
            return "question"
        return "reread" if recalled and rereads.originals(self._archive, newest) else ""

    def _start_over(self, cause: Cause, terms: CutLimits, offer: Offer | None) -> Decision:
        if tokens_of(View(), self.history) > terms.room.limit:
            return self._cut(cause, terms, offer)
        return Decision(self.plan(Previous(certain=False), terms, offer).view, cause)

    def _cut(self, cause: Cause, terms: CutLimits, offer: Offer | None) -> Decision:
        history = self.history
        self._archive.catch_up()
        note, memos = self._note_after_cut(terms, offer) if offer else (None, [])
        spare = note.script.tokens + 1 if note else 0
        view = cut(history, self._archive if len(self._archive) else None, terms, spare)
        if note and tokens_of(view, history) + spare <= terms.room.limit:
            view = view.with_note(note, memos)
        return Decision(view, cause)

    def _note_after_cut(
        self, terms: CutLimits, offer: Offer
    ) -> tuple[Note | None, list[MemoryItem]]:
        if (host := notes.host(self.history, 0)) is None:
            return None, []
        memos = offer([pin.id for pin in terms.pins])
        best = best_match(self._archive, terms.room) if notes.can_lead(self.history, host) else None
        return notes.write(self.history, host, memos, best) if memos or best else None, memos

    def _with_valid_thinking(self, previous: Previous, view: View, terms: CutLimits) -> Decision:
        """Leave out all signed thinking if any of it may have followed another text."""
        history = self.history
        # A request that we leave as it is, and never altered, is valid as the client made it.
        is_safe = previous.certain and (not view.alters or self._follows(previous))
        if is_safe or not terms.profile.binds_thinking:
            return Decision(view)
        sent = sent_indices(view, len(history))
        if not any(history.messages[i].signed for i in sent if i >= view.thinking_from):
            return Decision(view)
        return Decision(replace(view, thinking_from=len(history)), "thinking")

    def _follows(self, previous: Previous) -> bool:
        """Whether every new assistant message is part of the reply to the previous request."""
        roles = [message.role for message in self.history.messages[previous.length :]]
        return "assistant" not in roles[roles.count("assistant") :]

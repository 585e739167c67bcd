"""Decides the next view from the last one. It knows no clock, disk or gateway.

1. The view grows only at its end, unless the decision names a cause.
2. Signed thinking stays only if all that it was produced after is sent again.
3. A history that fits is not cut, unless it has been cut before.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..attention.arrays import Floats
from ..attention.field import Embedder, Weights
from . import rereads, script
from .archive import Archive
from .cut import Terms, cut
from .history import History
from .layout import sent_indices, tokens_of
from .recall import recall
from .selection import Selection
from .shown import Shown
from .view import Cite, Memo, Note, Piece, Script, View

Cause = Literal["", "size", "question", "reread", "expired", "withdrawn", "thinking", "failure"]
P = dict(expired=0.7)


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


class Planner:
    """One for each conversation. All its state is derived from the history and the view."""

    def __init__(self, history: History, weights: Weights) -> None:
        self.history = history
        self._weights = weights
        self._archive = Archive(history, None, weights)
        self._shown: tuple[View, int, Shown] | None = None

    @property
    def nbytes(self) -> int:
        return self._archive.nbytes + (self._shown[2].nbytes if self._shown else 0)

    def forget_from(self, length: int) -> None:
        self._archive.truncate(length)
        if self._shown and self._shown[1] > length:
            self._shown = None

    def use(self, embedder: Embedder | None) -> None:
        if embedder is not self._archive.embedder:
            self._archive, self._shown = Archive(self.history, embedder, self._weights), None

    def plan(self, previous: Previous, terms: Terms, offer: "Offer | None") -> Decision:
        """With no `offer` the conversation is draining: nothing is recalled."""
        history, view, room = self.history, previous.view, terms.room
        if 2 * history.total() > room.limit:  # index as we go, so that the first cut is quick
            self._archive.catch_up()
        if previous.withdrawn:
            return self._start_over("withdrawn", terms, offer)
        if previous.length == len(history) and tokens_of(view, history) <= room.limit:
            return self._with_valid_thinking(previous, view, terms)  # a retry

        decision = self._with_valid_thinking(previous, view, terms)
        free = room.limit - tokens_of(decision.view, history)
        if free < 0:
            return self._start_over("size", terms, offer)
        if offer is None:
            return decision
        if view.cut and previous.expired and room.limit - free > P["expired"] * room.usual:
            return self._start_over("expired", terms, offer)

        host = self._host(previous.length)
        if host is None:
            return decision
        pins = [pin for pin in terms.pins if pin.id not in view.memos]
        memos = [*pins, *offer(view.memos)]
        intensity = self._intensity() if view.cut else None
        recalled = None
        if intensity is not None:
            newest = range(previous.length, len(history))
            recalled = recall(self._shown_in(view), intensity, room, newest)
        if not memos and not recalled:
            return decision

        note = self._note(host, memos, recalled)
        shown, self._shown = self._shown, None  # it counts the recalled spans in
        if note.script.tokens < free:
            noted = _with_note(view, note, memos)
            self._shown = shown and (noted, *shown[1:])
            return self._with_valid_thinking(previous, noted, terms)
        if pins or (view.cut and history.asks):
            return self._cut("size" if pins else "question", terms, offer, intensity)
        if recalled and rereads.originals(self._archive, range(previous.length, len(history))):
            return self._cut("reread", terms, offer, intensity)
        return decision

    def fall_back(self, previous: Previous, terms: Terms) -> Decision:
        """The last view with the new turns, or else the recent turns alone. It uses no index."""
        self._archive, self._shown = Archive(self.history, None, self._weights), None
        decision = self._with_valid_thinking(previous, previous.view, terms)
        if not previous.withdrawn and tokens_of(decision.view, self.history) <= terms.room.limit:
            return decision
        return Decision(cut(self.history, None, None, terms), "failure")

    def _start_over(self, cause: Cause, terms: Terms, offer: "Offer | None") -> Decision:
        history = self.history
        if tokens_of(View(), history) > terms.room.limit:
            return self._cut(cause, terms, offer, self._intensity())
        return Decision(self.plan(Previous(certain=False), terms, offer).view, cause)

    def _cut(
        self, cause: Cause, terms: Terms, offer: "Offer | None", intensity: Floats | None
    ) -> Decision:
        history, self._shown = self.history, None
        host = self._host(0)
        memos = offer([pin.id for pin in terms.pins]) if offer and host is not None else []
        note = self._note(host, memos, None) if memos and host is not None else None
        spare = note.script.tokens + 1 if note else 0
        self._archive.catch_up()
        view = cut(history, self._archive, intensity, terms, spare)
        if note and tokens_of(view, history) + spare <= terms.room.limit:
            view = _with_note(view, note, memos)
        return Decision(view, cause)

    def _with_valid_thinking(self, previous: Previous, view: View, terms: Terms) -> Decision:
        """Leave out all signed thinking if any of it may have followed another text."""
        history = self.history
        if not terms.profile.binds_thinking or (previous.certain and self._follows(previous)):
            return Decision(view)
        if previous.certain and not view.alters:
            return Decision(view)  # the client's own request, valid as it is
        sent = sent_indices(view, len(history))
        if not any(history.messages[i].signed for i in sent if i >= view.thinking_from):
            return Decision(view)
        return Decision(replace(view, thinking_from=len(history)), "thinking")

    def _follows(self, previous: Previous) -> bool:
        """Whether every new assistant message is part of the reply to the previous request."""
        roles = [message.role for message in self.history.messages[previous.length :]]
        return "assistant" not in roles[roles.count("assistant") :]

    def _host(self, first: int) -> int | None:
        """The new message that a note can be appended to."""
        history = self.history
        unanswered = history.unanswered()
        if unanswered == len(history):  # a prefill: the input stands before it
            unanswered = next(history.turn_starts(0), 0) - 1
        elif history.awaits_provider(unanswered):
            return None
        hosts = range(len(history) - 1, max(first, unanswered, 0) - 1, -1)
        return next((index for index in hosts if history.messages[index].outlet), None)

    def _intensity(self) -> Floats | None:
        self._archive.catch_up()
        return self._archive.attention.intensity() if len(self._archive) else None

    def _shown_in(self, view: View) -> Shown:
        plan = view.cut
        assert plan
        if self._shown and self._shown[0].cut is plan and self._shown[0].notes == view.notes:
            _, length, shown = self._shown
        else:
            lifted = [section for section in plan.opening if isinstance(section, int)]
            length, shown = (
                plan.length,
                Shown.of(self._archive, plan.floor, lifted, plan.kept, plan.clips),
            )
            for section in [*plan.opening, *(note.script for note in view.notes)]:
                if isinstance(section, Script):
                    shown.add_script(section)
        for index in range(length, len(self.history)):
            shown.add_message(index)
        self._shown = (view, len(self.history), shown)
        return shown

    def _note(self, host: int, memos: Sequence[Memo], recalled: Selection | None) -> Note:
        pinned = [Cite(memo.id) for memo in memos if memo.pinned]
        body = [Cite(memo.id) for memo in memos if not memo.pinned] + (
            recalled.pieces() if recalled else []
        )
        pieces: list[Piece] = [script.PINS_OPEN, *pinned, script.PINS_CLOSE] if pinned else []
        if body:
            pieces += ["\n"] * bool(pinned) + [script.RECALL_OPEN, *body, script.RECALL_CLOSE]
        return Note(host, script.write(pieces, self.history, {m.id: m.text for m in memos}))


Offer = Callable[[Sequence[str]], list[Memo]]
"""Given the ids of the memos that the model has, those that the newest turn calls for."""


def _with_note(view: View, note: Note, memos: Sequence[Memo]) -> View:
    ids = (*view.memos, *(memo.id for memo in memos))
    return replace(view, notes=(*view.notes, note), memos=ids)

"""Decides the next view from the last one. It knows no clock, disk or gateway.

1. The view grows only at its end, unless the decision names a cause.
2. Signed thinking stays only if all that it was produced after is sent again.
3. A history that fits is cut only when that pays.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..history.history import History
from ..tiers import notes, rereads
from ..tiers.archive import Archive
from ..tiers.cut import cut, cut_to_recent_turns, cut_traffic
from ..tiers.kept import KeptMessages
from ..tiers.limits import CutLimits
from ..tiers.recall import best_match, recall
from ..tiers.selection import Selection
from ..view.layout import sent_indices, shared_tokens, tokens_of
from ..view.view import Choice, MemoryItem, Note, View
from .timing import Meter, RentOrBuy, Size, Tally, forecast, may_cut, workbench_tokens

Cause = Literal[
    "", "size", "pays", "expired", "question", "reread", "shared", "settings", "memory", "thinking",
    "failure",
]  # fmt: skip
Offer = Callable[[Sequence[str]], list[MemoryItem]]
"""Given the ids of the memory that the model has, what it should be given now."""
MOST_INDEXED = 5_000_000  # tokens
NO_VIEW, NO_TALLY = View(), Tally()
RETRY_TOKENS = 500  # added to the bias, so that a cut is not tried again at once


@dataclass(frozen=True, slots=True)
class Previous:
    """The longest start of this history that an earlier request is known to have had."""

    view: View = NO_VIEW
    length: int = 0
    is_request: bool = True  # that request ended there
    certain: bool = True  # a reply to it was produced after this view, and with this frame
    withdrawn: bool = False  # it cites memory that may no longer be sent
    displaced: bool = False  # another branch has cut it since this one was last seen
    tally: Tally = NO_TALLY


class Decision(NamedTuple):
    view: View
    cause: Cause = ""  # why the last request is not a prefix of this one
    recalled: Sequence[Choice] = ()
    tally: Tally = NO_TALLY


@dataclass(slots=True)
class Planner:
    """For one request. With no `offer` the conversation is draining: nothing is recalled."""

    archive: Archive
    previous: Previous
    limits: CutLimits
    meter: Meter
    offer: Offer | None

    @property
    def history(self) -> History:
        return self.archive.history

    @property
    def untouched(self) -> Size:
        return self.size(NO_VIEW, NO_VIEW)

    def size(self, view: View, earlier: View | None = None) -> Size:
        """Of the history as `view` shows it, after the previous view or an `earlier` one."""
        earlier = self.previous.view if earlier is None else earlier
        is_found = view.cut is earlier.cut or self.meter.can_extend
        shared = shared_tokens(earlier, view, self.history, self.previous.length) * is_found
        return Size(tokens_of(view, self.history), shared)

    def plan(self) -> Decision:
        history, previous, room = self.history, self.previous, self.limits.room
        if history.total() > MOST_INDEXED:
            return self.fall_back("size")
        if cause := self._cause_to_start_over():
            return self._start_over(cause)
        unchanged = self._continued(previous.view)
        size = self.size(unchanged.view)
        if size.tokens > room.limit:
            anew = self._start_over("size")
            # What is never cut may be nearly all there is.
            is_untouched = not (previous.view.alters or self.limits.pins)
            is_futile = is_untouched and tokens_of(anew.view, history) >= size.tokens
            return unchanged if is_futile else anew
        if self.offer is None or (previous.is_request and previous.length == len(history)):
            return unchanged  # a retry is sent as before
        timed = self._timed(unchanged, size)
        return timed if timed.view is not unchanged.view else self._noted(timed, size)

    def fall_back(self, cause: Cause = "failure") -> Decision:
        """The last view with the new turns, or else the recent turns alone. It uses no index."""
        history, limits = self.history, self.limits
        view = NO_VIEW if self._cause_to_start_over() else self.previous.view
        decision = self._continued(view, is_certain=view is self.previous.view)
        if tokens_of(decision.view, history) <= limits.room.limit:
            return decision if view is self.previous.view else decision._replace(cause=cause)
        return Decision(cut_to_recent_turns(history, limits, self.archive.tuning), cause)

    def _cause_to_start_over(self) -> Cause:
        previous, budget = self.previous, self.limits.room.budget
        if previous.withdrawn:
            return "memory"
        if not (last := previous.view.cut):
            return ""
        if self.offer and last.budget and (budget is None or budget > last.budget):
            return "settings"
        if not previous.is_request:  # the cut was made for another ending
            needed = KeptMessages.required(
                self.history, self.limits.binds_thinking, self.limits.thinking_leads
            )
            before = (index for index in (*needed.lifted, *needed.early) if index < last.start)
            if needed.start < last.start or not {*last.lifted, *last.early}.issuperset(before):
                return "shared"
        return ""

    def _timed(self, unchanged: Decision, size: Size) -> Decision:
        """A cut if one pays now, or else the same view with this call's rent added."""
        history, archive, view = self.history, self.archive, unchanged.view
        room, tuning, (rent, bias) = self.limits.room, archive.tuning, self.previous.tally
        policy = RentOrBuy(self.meter, tuning, size, self.untouched)
        bare = forecast(history, view, self.meter, tuning)
        least = bare._replace(tokens=bare.tokens + bias)
        usual = least._replace(tokens=least.tokens + workbench_tokens(view, room, tuning))
        rent += policy.rent(usual)
        is_nearing = rent > 0 and room.budget is None and 2 * history.total() > tuning.first_cut
        if view.cut or is_nearing or 2 * size.tokens > room.limit:
            archive.keep_up()
        is_due = may_cut(history, view, room, tuning) and policy.is_due(usual, rent)
        if is_due and (most := policy.most_tokens(least)) >= least.tokens:
            decision = self._cut("pays" if self.meter.is_warm else "expired", most)
            made = self.size(decision.view)
            if (
                decision.cause
                and policy.is_due(made, rent)
                and made.tokens <= policy.most_tokens(made)
            ):
                return decision
            bias += (
                max(made.tokens + least.shared - made.shared - min(most, usual.tokens), 0)
                + RETRY_TOKENS
            )
        return unchanged._replace(tally=Tally(rent, bias))

    def _noted(self, unchanged: Decision, size: Size) -> Decision:
        """With what the newest turn calls for, even if that takes a cut."""
        history, view, first = self.history, unchanged.view, self.previous.length
        if (host := notes.host(history, first)) is None:
            return unchanged
        assert self.offer
        items, free = self.offer(view.items), self.limits.room.limit - size.tokens
        recalled = self._recalled(view, first, free)
        if not items and not recalled:
            return unchanged
        note = notes.note(history, host, items, recalled)
        if note.template.tokens < free:
            return self._with_note(unchanged, note, recalled)
        if any(item.pinned or item.urgent for item in items):
            return self._cut("memory")
        if not view.cut or view.cut.beside_talk is not None:
            return unchanged
        if history.asks:
            return self._cut("question")
        return self._cut("reread") if self._rereads(first) else unchanged

    def _recalled(
        self, view: View, first: int, free: int, beside: Sequence[Selection] = ()
    ) -> list[Selection]:
        room = self.limits.room
        selection = recall(self.archive, view, room, first, free, beside) if view.cut else None
        if not selection:
            return []
        if room.budget is None and not self._rereads(first):
            tokens, shared = self.size(view)
            sent = Size(tokens + 2 * selection.spent, shared)  # it is read again on later calls
            if not self.meter.affords(self.untouched, sent, self.archive.tuning):
                return []
        return [selection]

    def _rereads(self, first: int) -> bool:
        return bool(rereads.originals(self.archive, range(first, len(self.history))))

    def _start_over(self, cause: Cause) -> Decision:
        if self.previous.view.cut and self.limits.room.budget is None and cause != "settings":
            return self._cut(cause)
        if tokens_of(NO_VIEW, self.history) > self.limits.room.limit:
            return self._cut(cause)
        anew = Planner(self.archive, Previous(certain=False), self.limits, self.meter, self.offer)
        return anew.plan()._replace(cause=cause)

    def _cut(self, cause: Cause, most: int | None = None) -> Decision:
        """What depends on the newest turn goes into a note, so that other requests can use the cut."""
        history, archive, limits = self.history, self.archive, self.limits
        archive.catch_up()
        if not len(archive):
            return Decision(cut_to_recent_turns(history, limits, archive.tuning), cause)
        last = self.previous.view if self.meter.is_warm and not self.previous.withdrawn else NO_VIEW
        is_free_choice = most is not None and limits.room.budget is None
        make = partial(cut_traffic, affordable=most) if is_free_choice else cut
        if not self.offer or (host := notes.host(history, 0)) is None:
            view = make(archive, limits, last)
            return Decision(view, cause) if view else Decision(self.previous.view)

        items = self.offer([pin.id for pin in limits.pins])
        best = best_match(archive, limits.room) if notes.can_lead(history, host) else []
        least = notes.note(history, host, items, best)
        if not (view := make(archive, limits, last, least.template.tokens + 1)):
            return Decision(self.previous.view)
        free = limits.room.limit - tokens_of(view, history)
        if history.asks and limits.room.usual > archive.tuning.question_room:
            recalled = self._recalled(view, len(history), free, beside=best)
            note = notes.note(history, host, items, [*recalled, *best])
            if recalled and note.template.tokens < free:
                return self._with_note(Decision(view, cause), note, [*recalled, *best])
        if 0 < least.template.tokens < free:
            return self._with_note(Decision(view, cause), least, best)
        return Decision(view, cause)

    def _with_note(self, decision: Decision, note: Note, recalled: list[Selection]) -> Decision:
        view = replace(decision.view, notes=(*decision.view.notes, note))
        choices = [choice for selection in recalled for choice in selection.choices("recalled")]
        return decision._replace(view=view, recalled=choices)

    def _continued(self, view: View, is_certain: bool = True) -> Decision:
        """The view with the new turns, less the thinking and citations that may follow other text."""
        history, previous = self.history, self.previous
        cause: Cause = "shared" if previous.displaced else ""
        if view.cut and view.cut.drops_sources and not previous.is_request:
            view = replace(view, citations_from=len(history))
        if self._has_doubtful_thinking(view, is_certain):
            sent = sent_indices(view, previous.length or len(history))
            was_sent = any(history.messages[i].signed for i in sent if i >= view.thinking_from)
            cause = cause or ("thinking" if was_sent or previous.is_request else "")
            view = replace(view, thinking_from=len(history))
        return Decision(view, cause, tally=previous.tally)

    def _has_doubtful_thinking(self, view: View, is_certain: bool) -> bool:
        history, previous = self.history, self.previous
        # A request that we leave as it is, and never altered, is valid as the client made it.
        is_safe = is_certain and previous.certain and (not view.alters or self._follows())
        if is_safe or not self.limits.binds_thinking:
            return False
        sent = sent_indices(view, len(history))
        return any(history.messages[i].signed for i in sent if i >= view.thinking_from)

    def _follows(self) -> bool:
        return follows(self.history, self.previous.length, self.previous.is_request)


def follows(history: History, length: int, is_request: bool) -> bool:
    """Whether every assistant message after `length` is part of the reply to a request of it."""
    roles = [message.role for message in history.messages[length:]]
    return "assistant" not in roles[roles.count("assistant") * is_request :]

"""Decides the next view from the last one. It knows no clock, disk or gateway.

1. The view grows only at its end, unless the decision names a cause.
2. Signed thinking stays only if all that it was produced after is sent again.
3. A history that fits is cut only when that pays, or to make room for what it calls for.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..history.history import History
from ..tiers.archive import Archive
from ..tiers.cut import cut, cut_to_recent_turns, cut_traffic
from ..tiers.kept import KeptMessages
from ..tiers.limits import UNLIMITED, CutLimits
from ..view.layout import sent_indices, shared_tokens, tokens_of
from ..view.view import Choice, View
from .recalling import Addition, Offer, Recalling
from .timing import Meter, RentOrBuy, Size, Tally, forecast, may_cut, workbench_tokens

Cause = Literal[
    "", "size", "pays", "expired", "question", "reread", "shared", "settings", "memory", "thinking",
    "failure",
]  # fmt: skip
ROOMIER = 1.5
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
    reframed: bool = False  # it had another system prompt or other tools, so none of it is cached
    withdrawn: bool = False  # it cites memory that may no longer be sent
    displaced: bool = False  # another branch has cut it since this one was last seen
    tally: Tally = NO_TALLY


class Decision(NamedTuple):
    view: View
    cause: Cause = ""  # why the last request is not a prefix of this one
    recalled: Sequence[Choice] = ()
    tally: Tally = NO_TALLY

    def with_note(self, addition: Addition) -> "Decision":
        view = replace(self.view, notes=(*self.view.notes, addition.note))
        return self._replace(view=view, recalled=addition.choices)


@dataclass
class Planner:
    """For one request."""

    archive: Archive
    previous: Previous
    limits: CutLimits
    meter: Meter
    offer: Offer
    _measured: tuple[View, Size] | None = None

    @property
    def history(self) -> History:
        return self.archive.history

    @cached_property
    def untouched(self) -> Size:
        """The history as it would be sent with no proxy."""
        history, length = self.history, self.previous.length
        return Size(tokens_of(NO_VIEW, history), tokens_of(NO_VIEW, history, length))

    def size(self, view: View) -> Size:
        """The history as `view` shows it. Most requests ask this of one view, several times."""
        if not self._measured or self._measured[0] is not view:
            earlier, history = self.previous.view, self.history
            is_found = view.cut is earlier.cut or self.meter.can_extend
            shared = shared_tokens(earlier, view, history, self.previous.length) * is_found
            self._measured = view, Size(tokens_of(view, history), shared)
        return self._measured[1]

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
        if previous.is_request and previous.length == len(history):
            return unchanged  # a retry is sent as before
        if self._expects_cut(size):
            self.archive.keep_up()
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
        previous, room = self.previous, self.limits.room
        if previous.withdrawn:
            return "memory"
        if not (last := previous.view.cut):
            return ""
        # Talk that was given up for a small budget, or for a fallback's window, comes back.
        is_roomier = last.beside_talk is None and room.limit > ROOMIER * last.limit
        if is_roomier or (last.budget and (room.budget or UNLIMITED) > last.budget):
            return "settings"
        if not previous.is_request:  # the cut was made for another ending
            needed = KeptMessages.required(
                self.history, self.limits.binds_thinking, self.limits.thinking_leads
            )
            before = (
                index for index in (*needed.lifted, *needed.before_start) if index < last.start
            )
            if needed.start < last.start or not {*last.lifted, *last.early}.issuperset(before):
                return "shared"
        return ""

    def _timed(self, unchanged: Decision, size: Size) -> Decision:
        """A cut if one pays now, or else the same view with this call's rent added."""
        history, view, meter = self.history, unchanged.view, self.meter
        room, tuning, (rent, bias) = self.limits.room, self.archive.tuning, self.previous.tally
        if room.budget == UNLIMITED or (room.budget is not None and not view.cut):
            return unchanged
        policy = RentOrBuy(meter, tuning, size, self.untouched, history.asks)
        bare = forecast(history, view, size, meter, tuning)
        least = bare._replace(tokens=bare.tokens + bias)
        usual = least._replace(tokens=least.tokens + workbench_tokens(view, room, tuning))
        rent += policy.rent(usual)
        is_due = may_cut(history, view, room, tuning) and policy.is_due(usual, rent)
        if is_due and (most := policy.most_tokens(least)) >= least.tokens:
            decision = self._cut("pays" if meter.is_warm else "expired", most)
            made = self.size(decision.view)
            is_affordable = made.tokens <= policy.most_tokens(made)
            if decision.cause and is_affordable and policy.is_due(made, rent):
                return decision
            unforeseen = made.tokens - min(most, usual.tokens) + least.shared - made.shared
            bias += max(unforeseen, 0) // 2 + RETRY_TOKENS
        return unchanged._replace(tally=Tally(rent, bias))

    def _expects_cut(self, size: Size) -> bool:
        """A conversation that will not be cut needs no index."""
        room = self.limits.room
        if self.previous.view.cut or (room.budget is not None and 2 * size.tokens > room.limit):
            return True
        return bool(self.previous.tally.rent) and 2 * size.tokens > self.archive.tuning.first_cut

    def _noted(self, unchanged: Decision, size: Size) -> Decision:
        """With what the newest turn calls for, even if that takes a cut."""
        view, free = unchanged.view, self.limits.room.limit - size.tokens
        recalling = self._recalling()
        if not (addition := recalling.beside(view, self.previous.length, free)):
            return unchanged
        if addition.tokens <= free:
            return unchanged.with_note(addition)
        if addition.is_urgent:
            return self._cut("memory")
        if not view.cut or view.cut.beside_talk is not None:  # no talk is given up for a recall
            return unchanged
        if self.history.asks:
            return self._cut("question")
        return self._cut("reread") if addition.has_reread else unchanged

    def _recalling(self) -> Recalling:
        return Recalling(self.archive, self.limits.room, self.offer, self._affords)

    def _affords(self, view: View, recalled: int) -> bool:
        if self.limits.room.budget is not None:
            return True
        tokens, shared = self.size(view)
        sent = Size(tokens + 2 * recalled, shared)  # later calls read it again
        return self.meter.affords(self.untouched, sent, self.archive.tuning)

    def _start_over(self, cause: Cause) -> Decision:
        if self.previous.view.cut and self.limits.room.budget is None and cause != "settings":
            return self._cut(cause)
        if self.untouched.tokens > self.limits.room.limit:
            return self._cut(cause)
        anew = Planner(self.archive, Previous(certain=False), self.limits, self.meter, self.offer)
        return anew.plan()._replace(cause=cause)

    def _cut(self, cause: Cause, affordable: int | None = None) -> Decision:
        """With what is `affordable`, the cut is by choice, and may come to nothing."""
        history, archive, limits = self.history, self.archive, self.limits
        archive.catch_up()
        if not len(archive):
            return Decision(cut_to_recent_turns(history, limits, archive.tuning), cause)
        last = self.previous.view if self.meter.is_warm and not self.previous.withdrawn else NO_VIEW
        recalling = self._recalling()
        spare = recalling.before_cut(limits.pins)
        if affordable is None or limits.room.budget is not None:
            view = cut(archive, limits, last, spare)
        elif chosen := cut_traffic(archive, limits, last, spare, affordable):
            view = chosen
        else:
            return Decision(self.previous.view)
        decision, free = Decision(view, cause), limits.room.limit - tokens_of(view, history)
        addition = recalling.after_cut(view, free)
        return decision.with_note(addition) if addition else decision

    def _continued(self, view: View, is_certain: bool = True) -> Decision:
        """The view with the new turns, less thinking and citations that followed other text."""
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

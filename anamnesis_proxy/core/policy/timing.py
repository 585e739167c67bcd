"""Says when a cut that is not forced pays.

A cut is bought once: what follows it must be written to the cache again. Keeping is rented: each
call pays to read what the cut would drop. So cut when the rent paid reaches the price, or at once
if the cut is free, but only with what the conversation has to spend (promise 9).

Amounts are in plain input tokens.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from ..history.history import History
from ..tiers.kept import tool_turns_start
from ..tiers.limits import UNLIMITED, Room
from ..tuning import Tuning
from ..view.view import View
from .profile import Profile


class Size(NamedTuple):
    """Of a history as it is sent, in our own count and without the frame."""

    tokens: int
    shared: int  # its start, which an earlier request had too


@dataclass(frozen=True, slots=True)
class Meter:
    """Prices the ways in which one request could be sent."""

    profile: Profile
    frame: int
    is_warm: bool  # the provider still has the earlier request in its cache
    can_extend: bool  # and would find the account's chapters at the start of a new cut
    balance: Callable[[], float]  # what the conversation may yet spend beyond the bill of no proxy

    def cost(self, size: Size) -> float:
        cached = self.frame + size.shared if self.is_warm else 0
        return self._priced(self.frame + size.tokens, cached)

    def rent(self, tokens: int, dropped: int) -> float:
        """What one call pays to read `dropped` of its `tokens` from the cache."""
        kept = self.frame + tokens
        return self._priced(kept, kept) - self._priced(kept - dropped, kept - dropped)

    def margin(self, untouched: Size, sent: Size, tuning: Tuning) -> float:
        """What a request adds to the balance."""
        return (1 + tuning.slack) * self.cost(untouched) - self.cost(sent)

    def affords(self, untouched: Size, sent: Size, tuning: Tuning) -> bool:
        margin = self.margin(untouched, sent, tuning)
        return margin >= 0 or self.balance() + margin >= 0

    def _priced(self, tokens: int, cached: int) -> float:
        ratio = self.profile.ratio
        return self.profile.prices.cost(tokens * ratio, cached * ratio)


class Tally(NamedTuple):
    """What the policy carries from one request to the next, until a cut."""

    rent: float = 0.0  # paid on what a cut would drop
    bias: int = 0  # by how many tokens a cut that was tried exceeded its forecast


class RentOrBuy:
    """The cut policy, for one request."""

    def __init__(
        self, meter: Meter, tuning: Tuning, kept: Size, untouched: Size, asks: bool
    ) -> None:
        self._meter, self._tuning = meter, tuning
        self._kept, self._untouched = kept, untouched
        self._rent_multiple, self._least_drop = tuning.rent_multiple, tuning.least_drop
        if asks or not meter.is_warm:  # old tool traffic is least missed after a pause
            self._rent_multiple, self._least_drop = (
                tuning.rent_multiple_at_pause,
                tuning.least_drop_at_pause,
            )

    def rent(self, cut: Size) -> float:
        return self._meter.rent(self._kept.tokens, max(self._kept.tokens - cut.tokens, 0))

    def is_due(self, cut: Size, rent: float) -> bool:
        """Whether `cut` is worth its price, with `rent` paid since the last one."""
        if self._kept.tokens - cut.tokens < self._least_drop or not self.rent(cut):
            return False
        price, long_wait = self._price(cut), self._tuning.long_wait * self.rent(cut)
        return price <= 0 or rent >= min(self._rent_multiple * price, max(price, long_wait))

    def most_tokens(self, cut: Size) -> int:
        """How large such a cut may be, and still be free or within the conversation's balance."""
        meter = self._meter
        spare = meter.margin(self._untouched, cut, self._tuning) + meter.balance()
        each = meter.cost(cut._replace(tokens=cut.tokens + 1)) - meter.cost(cut)
        return cut.tokens + int(max(spare, -self._price(cut)) / each) if each > 0 else UNLIMITED

    def _price(self, cut: Size) -> float:
        return self._meter.cost(cut) - self._meter.cost(self._kept)


def may_cut(history: History, view: View, room: Room, tuning: Tuning) -> bool:
    """A history that fits its budget, or is short, is not cut unless it has been before."""
    return bool(view.cut) or (room.budget is None and history.total() >= tuning.first_cut)


def forecast(history: History, view: View, now: Size, meter: Meter, tuning: Tuning) -> Size:
    """What a cut would send beside its workbench, estimated without an index."""
    size, cut = now.tokens, view.cut
    first = cut.start if cut else history.floor
    if history.traffic.total(first) < tuning.least_drop_at_pause:
        return Size(size, 0)
    start = tool_turns_start(history, tuning.tool_turns)
    dropped = int((1 - tuning.traffic_kept) * history.traffic.total(first, start))
    dropped += history.thinking.total(max(first, view.thinking_from), start)
    dropped += sum(note.template.tokens for note in view.notes)
    if not cut:
        return Size(size - dropped, 0)
    dropped += cut.workbench.tokens if cut.workbench else 0
    chapters = sum(chapter.tokens for chapter in cut.chapters)
    return Size(size - dropped, chapters * (meter.can_extend and cut.is_extensible))


def workbench_tokens(view: View, room: Room, tuning: Tuning) -> int:
    """What the next cut's workbench is expected to take."""
    if view.cut and view.cut.workbench:
        return view.cut.workbench.tokens
    return int(tuning.names_share * min(room.usual, tuning.default_room))

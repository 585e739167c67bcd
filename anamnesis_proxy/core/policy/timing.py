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
from ..tiers.limits import Room
from ..tuning import Tuning
from ..view.layout import tokens_of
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


class RentOrBuy:
    """The cut policy, for one request."""

    def __init__(self, meter: Meter, tuning: Tuning, kept: Size, untouched: Size) -> None:
        self._meter, self._tuning = meter, tuning
        self._kept, self._untouched = kept, untouched

    def rent(self, cut: Size) -> float:
        return self._meter.rent(self._kept.tokens, max(self._kept.tokens - cut.tokens, 0))

    def pays(self, cut: Size, rent: float) -> bool:
        """Whether to send `cut` now, with `rent` paid since the last one."""
        meter, tuning = self._meter, self._tuning
        if self._kept.tokens - cut.tokens < tuning.least_drop or not self.rent(cut):
            return False
        price = meter.cost(cut) - meter.cost(self._kept)
        return price <= 0 or (
            rent >= tuning.patience * price and meter.affords(self._untouched, cut, tuning)
        )


def may_cut(history: History, view: View, room: Room, tuning: Tuning) -> bool:
    """A history that fits its budget is not cut by choice, nor a short one without a budget."""
    return bool(view.cut) or (room.budget is None and history.total() >= tuning.first_cut)


def forecast(history: History, view: View, room: Room, meter: Meter, tuning: Tuning) -> Size:
    """What a cut would send, estimated without an index."""
    size, cut = tokens_of(view, history), view.cut
    first = cut.start if cut else history.floor
    if sum(history.traffic[first:]) < tuning.least_drop:
        return Size(size, 0)
    start = tool_turns_start(history, tuning.tool_turns)
    dropped = (1 - tuning.traffic_kept) * sum(history.traffic[first:start])
    dropped += sum(history.thinking[max(first, view.thinking_from) : start])
    dropped += sum(note.template.tokens for note in view.notes)
    if not cut:
        return Size(
            size - int(dropped - tuning.names_share * min(room.usual, tuning.ample_room)), 0
        )
    chapters = sum(chapter.tokens for chapter in cut.chapters)
    return Size(size - int(dropped), chapters * (meter.can_extend and cut.is_extensible))

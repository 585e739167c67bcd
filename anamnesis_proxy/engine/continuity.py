"""Joins a request to what the ledger knows of its history, and records the view that it gets."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from ..config.caller import Caller
from ..core.policy.planner import Decision, Previous, follows
from ..core.policy.timing import Tally
from ..store.database import StoreError
from ..store.ledger import Lane, Ledger, LedgerRow
from .conversations import Conversation

NEAR_WAYPOINTS = 8  # one for each of the last messages; before those, ever further apart
RENEWAL_SHARE = 0.25  # of the cache's lifetime, after which a prefix's new use is noted


class Continuity:
    """For one request. While the store is down, it goes by what this process remembers."""

    def __init__(
        self,
        ledger: Ledger,
        conversation: Conversation,
        caller: Caller,
        lane: Lane,
        frame: bytes,
        now: float,
        lifetime: float,
    ) -> None:
        self._ledger, self._conversation, self._caller = ledger, conversation, caller
        self._history, self.lane = conversation.history, lane
        self._frame, self._now, self._lifetime = frame, now, lifetime
        self.store_failed = False
        self.last: LedgerRow | None = None
        self.look_up()

    @property
    def idle(self) -> float:
        return self._now - self.last.sent_at if self.last else 0.0

    @property
    def is_warm(self) -> bool:
        """Whether the provider may still have the last request. Unable to look, we assume so."""
        if not self.last:
            return self.store_failed
        return self.idle <= self._lifetime and not self._is_reframed(self.last)

    @property
    def continued(self) -> LedgerRow | None:
        """Many conversations open alike, so an old view of an opening alone is another's."""
        return self.last if self.idle <= self._lifetime or self._history.unanswered() else None

    def look_up(self) -> None:
        self.last = known = self._conversation.latest(self.lane)
        try:
            owner, hashes = self._caller.owner, self._history.hashes
            self.last = self._ledger.latest(owner, self.lane, hashes, known)
            if known and not self.last:
                self._conversation.forget(self.lane)
        except StoreError:
            self.store_failed = True

    def previous(self, has_memory: bool) -> Previous:
        if not (last := self.continued):
            # Unable to look, we cannot rule out that another worker has added memory to it.
            is_doubtful = has_memory if self.store_failed else self.may_have_lost_view()
            return Previous(certain=not (is_doubtful or self._may_follow_other_lane()))
        is_retry = last.length == len(self._history)
        is_rebound = last.view.alters and last.frame != self._frame
        return Previous(
            last.view,
            last.length,
            is_request=not last.tail,
            certain=not is_rebound
            and (is_retry or not (last.contested or self._may_follow_other_lane())),
            reframed=self._is_reframed(last),
            displaced=bool(last.tail and last.contested),
            tally=Tally(last.rent, last.bias),
        )

    @cached_property
    def other(self) -> LedgerRow | None:
        """What was sent with the mode switched the other way, unless we have been further since."""
        lane = Lane.WHOLE if self.lane is Lane.LIVE else Lane.LIVE
        known, shortest = self._conversation.latest(lane), self.last.length if self.last else 1
        with suppress(StoreError):
            return self._ledger.latest(
                self._caller.owner, lane, self._history.hashes, known, shortest
            )
        return known if known and known.length >= shortest else None

    def may_have_lost_view(self) -> bool:
        history = self._history
        if self.last or not history.thinking.total():
            return False
        length = next(history.turn_starts(0), 0)  # of the request that the latest reply answers
        with suppress(StoreError):
            owner = self._caller.owner
            return self._ledger.may_have_lost(owner, self._frame, length)
        return False

    @cached_property
    def balance(self) -> float:
        opening = self._history.opening_hash, self.last.conversation if self.last else ""
        with suppress(StoreError):
            return self._ledger.balance(self._caller.owner, self.lane, self._lineage(), opening)
        return 0.0

    def commit(self, decision: Decision, margin: float, request_id: str) -> LedgerRow | None:
        """Record the view. None if another worker was first, whose row is then `last`."""
        row, last, hashes = self._row(decision, request_id), self.last, self._history.hashes
        waypoints = list(self._waypoints(row))
        try:
            account = (self._lineage(), margin)
            if not (row.is_stored or self._ledger.commit(self._caller, hashes, row, last, account)):
                self.look_up()
                return None
            if waypoints:
                self._ledger.add_waypoints(self._caller, hashes, waypoints, row.cut_id)
            if self._needs_renewal(row):
                assert last
                self._ledger.renew(self._caller.owner, hashes, last, self._now)
        except StoreError:
            self.store_failed = True
        self._conversation.remember([*waypoints, row])
        return row

    def _may_follow_other_lane(self) -> bool:
        """Whether the history's thinking may be bound to a view that this lane did not send."""
        if self.lane is Lane.SHADOW or not self._history.thinking.total() or not self.other:
            return False
        return self.other.view.alters or bool(self.last and self.last.view.alters)

    def _is_reframed(self, row: LedgerRow) -> bool:
        return not row.frame.startswith(self._conversation.frame_hash)

    def _lineage(self) -> bytes:
        """What all branches of a conversation share, and others that open alike do not."""
        return self._history.hashes[min(self._history.first_reply, len(self._history) - 1)]

    def _row(self, decision: Decision, request_id: str) -> LedgerRow:
        """A retry is the last row again, or if its view differs, that row's next generation."""
        last, continued, view = self.last, self.continued, decision.view
        is_same = continued and (not continued.tail or continued.length > self._history.first_reply)
        name = continued.conversation if continued and is_same else request_id
        row = LedgerRow(
            view, len(self._history), self._now, self._frame, self.lane, name, 0, *decision.tally
        )
        if not last or last.length != row.length:
            return row
        if continued and not last.tail and (last.view, last.frame) == (view, row.frame):
            return last
        contested = bool(continued) and (last.contested or (not last.tail and last.view != view))
        return replace(row, generation=last.generation + 1, contested=contested)

    def _waypoints(self, row: LedgerRow) -> Iterator[LedgerRow]:
        """None for a request that simply continues the last; else one for some of its prefixes."""
        last, cut = self.continued, row.view.cut
        first = last.length + 1 if last else 1
        if cut and not (last and last.view.cut is cut):
            first = cut.start
        elif last and not last.tail and follows(self._history, last.length, is_request=True):
            return
        tails, tail = [], 1
        while tail <= row.length - first:
            tails.append(tail)
            tail += 1 if tail < NEAR_WAYPOINTS else tail // 2
        for tail in reversed(tails):
            length = row.length - tail
            view = row.view.up_to(length)
            yield replace(
                row, view=view, length=length, tail=tail, generation=-1, contested=False, body=b""
            )

    def _needs_renewal(self, row: LedgerRow) -> bool:
        last = self.continued
        is_read = last is not None and last.is_stored and last.view.cut is row.view.cut
        return (
            last is not None
            and is_read
            and self._now - last.sent_at > RENEWAL_SHARE * self._lifetime
        )

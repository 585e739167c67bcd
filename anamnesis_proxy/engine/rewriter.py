"""One request, from start to end. Whatever fails here, the request goes on."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ..caller import Caller
from ..core.attention.scorer import Weights
from ..core.formats.message import Json, MalformedError
from ..core.formats.request import Request
from ..core.policy.limits import UNLIMITED, Profile, room_for
from ..core.policy.planner import Previous
from ..core.tiers.cut import CutLimits
from ..core.view.layout import lay_out, tokens_of
from ..core.view.view import MemoryItem, View
from ..embedding.loader import loader
from ..embedding.static import StaticEmbedder
from ..embedding.vocabulary import count_tokens
from ..log import Once
from ..memory.capture import capture
from ..memory.library import Library
from ..memory.recollection import Recollection, Recollections
from ..policies import Policies
from ..settings import Policy, Settings
from ..store.breaker import Breaker
from ..store.chores import Chores
from ..store.database import StoreError
from ..store.entries import Scope
from ..store.ledger import Ledger, LedgerRow
from ..store.opening import open_store
from .conversations import Conversation, Conversations
from .report import Report

COMMIT_ATTEMPTS = 3


class Result(NamedTuple):
    body: Json
    report: Report


@dataclass(slots=True)
class Job:
    request: Request
    conversation: Conversation
    caller: Caller
    policy: Policy
    profile: Profile
    now: float
    report: Report

    @property
    def scope(self) -> Scope:
        return Scope(self.caller.owner, self.policy.project)


class Rewriter:
    """Safe to share between threads."""

    def __init__(self, settings: Settings | None = None, weights: Weights | None = None) -> None:
        self.settings = settings or Settings()
        self.once = Once()
        self.policies = Policies(self.settings, self.once)
        self._loader = loader(self.settings.embedder)
        self._conversations = Conversations(weights or Weights())
        self._database = Breaker(open_store(self.settings, for_requests=True), self.once)
        self._ledger = Ledger(self._database)
        self._recollections = Recollections(Library(self.settings, self._database), self.once)
        self.chores = Chores(self.settings, self.once)

    def ready(self, timeout: float | None = None) -> bool:
        """Wait until the embedder has loaded or failed, and say whether there is one."""
        count_tokens("")
        with suppress(StoreError):
            self._database.run("SELECT 1")
        return self._loader.wait(timeout)

    def rewrite(
        self,
        body: Json,
        team: str | Caller | None = None,
        now: float | None = None,
        *,
        profile: Profile | None = None,
        policy: Policy | None = None,
    ) -> Result:
        """`body` is not changed, but the result shares the messages that were not edited."""
        caller = team if isinstance(team, Caller) else Caller(team=team or "")
        try:
            request = Request.read(body)
            if request.server_holds_history:
                return Result(body, Report(cause="the provider holds the history"))
            model = str(body.get("model") or "")
            policy = policy or self.policies.resolve(caller, model).policy
            profile = profile or Profile(model)
            if policy.window:
                profile = replace(profile, window=policy.window)
            with self._conversations.borrow(caller.owner, request, count_tokens) as conversation:
                now = time.time() if now is None else now
                self.chores.tidy(now, self._database)
                return self._run(Job(request, conversation, caller, policy, profile, now, Report()))
        except MalformedError as error:
            return Result(body, Report(cause=str(error)))
        except Exception as error:
            self.once.failure(error, "the request was passed on unchanged")
            return Result(body, Report(cause="failure", fallback="error"))

    def _run(self, job: Job) -> Result:
        mode, report, conversation = job.policy.mode, job.report, job.conversation
        history, frame = conversation.history, conversation.frame_tokens
        conversation.planner.use(self._loader.embedder)
        last = self._latest(job, shadow=False)
        # With the store down we cannot tell a rewritten conversation, so the window still holds.
        drains = mode != "on" and bool(last.view.alters if last else report.fallback)
        if mode == "on" or drains:
            view, body = self._advance(job, last, shadow=False, drains=drains)
            if view.alters or report.cause:
                report.action = "drain" if drains else "cut" if report.cause else "append"
                return Result(body, report)
        elif mode == "shadow":
            self._advance(job, self._latest(job, shadow=True), shadow=True, drains=False)
        else:
            report.measure(View(), history, frame, job.profile.ratio)
        report.action = "shadow" if mode == "shadow" else "untouched"
        report.counted = frame + tokens_of(View(), history)
        return Result(job.request.body, report)

    def _advance(
        self, job: Job, last: LedgerRow | None, shadow: bool, drains: bool
    ) -> tuple[View, Json]:
        """Plan the next view, and record it. If another worker was first, follow that one."""
        conversation, history = job.conversation, job.conversation.history
        for _ in range(COMMIT_ATTEMPTS):
            memory = self._recollection(job, last)
            terms, memos = self._terms(job, memory.pins, drains), memory.texts
            previous = _previous(job, last, memory)
            offer = None if drains else partial(memory.offer, usual_room=terms.room.usual)
            try:
                decision = conversation.planner.plan(previous, terms, offer)
                laid_out = lay_out(decision.view, history, job.request.history, memos)
            except Exception as error:
                self.once.failure(error, "the request kept its last view, or its recent turns")
                job.report.fallback = "error"
                decision = conversation.planner.fall_back(previous, terms)
                laid_out = lay_out(decision.view, history, job.request.history, memos)
            if self._commit(job, decision.view, last, shadow):
                break
            last = self._latest(job, shadow)
        job.report.measure(decision.view, history, conversation.frame_tokens, job.profile.ratio)
        job.report.explain(decision, previous, terms, history, conversation.frame_tokens)
        if job.policy.capture and not (shadow or drains):
            try:
                capture(self.chores, job.scope, history, previous.length)
            except Exception as error:
                self.once.failure(error, "no lesson was captured from the request")
        return decision.view, job.request.with_history(laid_out)

    def _recollection(self, job: Job, last: LedgerRow | None) -> Recollection:
        embedder = self._loader.embedder
        return Recollection(
            self._recollections,
            job.scope,
            job.policy,
            job.conversation.history,
            last.view if last else View(),
            embedder if isinstance(embedder, StaticEmbedder) else None,
        )

    def _terms(self, job: Job, pins: list[MemoryItem], drains: bool) -> CutLimits:
        policy, profile, frame = job.policy, job.profile, job.conversation.frame_tokens
        budget = UNLIMITED if drains else policy.budget
        room = room_for(job.conversation.history, frame, budget, profile, job.request.reply_limit)
        if room.cramped:
            self.once.warn(
                ("cramped", profile.model, profile.window),
                "%s has a window of %d tokens. The client's system prompt and tools take %d and the"
                " reply needs %d, so the conversation gets only %d. Raise the window (num_ctx for"
                " Ollama), give the client fewer tools, or lower its max_tokens.",
                *(profile.model, profile.window, frame * profile.ratio, room.reply, room.limit),
            )
        return CutLimits(room, profile, job.request.thinking_leads, pins, policy.protected_tools)

    def _latest(self, job: Job, shadow: bool) -> LedgerRow | None:
        known, hashes = job.conversation.latest(shadow), job.conversation.history.hashes
        try:
            return self._ledger.latest(job.caller.owner, shadow, hashes, known)
        except StoreError:
            job.report.fallback = "store"
            return known

    def _commit(self, job: Job, view: View, last: LedgerRow | None, shadow: bool) -> bool:
        sent, prefix = _to_record(job, view, last, shadow), job.conversation.history.hashes[-1]
        job.report.conversation = sent.conversation
        try:
            won = sent.is_stored or self._ledger.commit(job.caller, prefix, sent, last)
        except StoreError:
            job.report.fallback, won = "store", True
        if won:
            job.conversation.remember(sent)
        return won


def _to_record(job: Job, view: View, last: LedgerRow | None, shadow: bool) -> LedgerRow:
    """A retry is the last record again, or if its view differs, that record's next generation."""
    continues = last is not None and not _is_stale_opening(job, last)
    conversation = last.conversation if last and continues else job.report.request_id
    sent = LedgerRow(
        view, len(job.conversation.history), job.now, _frame(job), shadow, conversation
    )
    if not last or last.length != sent.length:
        return sent
    if continues and (last.view, last.frame) == (view, sent.frame):
        return last
    contested = continues and (last.contested or last.view != view)
    return replace(sent, generation=last.generation + 1, contested=contested)


def _previous(job: Job, last: LedgerRow | None, memory: Recollection) -> Previous:
    if last is None or _is_stale_opening(job, last):
        # Unable to look, we cannot rule out that another worker has added memory to it.
        return Previous(certain=memory.is_empty or not job.report.fallback)
    history = job.conversation.history
    is_retry = last.length == len(history)
    reframed = last.view.alters and last.frame != _frame(job)
    # An opening that is sent again is most often a new conversation, so it gets today's memory.
    is_outdated = is_retry and not history.unanswered() and memory.outdates_view()
    return Previous(
        last.view,
        last.length,
        certain=not reframed and (is_retry or not last.contested),
        expired=_has_expired(job, last),
        withdrawn=is_outdated or any(memo not in memory.texts for memo in last.view.memos),
    )


def _frame(job: Job) -> bytes:
    """All that thinking depends on, beside the view."""
    return job.conversation.frame_hash + bytes([job.profile.binds_thinking])


def _has_expired(job: Job, last: LedgerRow) -> bool:
    idle = job.now - last.sent_at
    return idle > job.profile.cache_seconds and idle > job.request.marked_seconds()


def _is_stale_opening(job: Job, last: LedgerRow) -> bool:
    """Many conversations open alike, so an old view of an opening alone is another's."""
    return _has_expired(job, last) and not job.conversation.history.unanswered()

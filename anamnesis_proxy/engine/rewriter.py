"""One request, from start to end. Whatever fails here, the request goes on."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from ..common.log import Once
from ..config.caller import Caller
from ..config.policies import Policies
from ..config.settings import Policy, Settings
from ..core.formats.message import Json, MalformedError
from ..core.formats.request import Request
from ..core.policy.caching import as_requested, asked_seconds
from ..core.policy.compaction import compacted_tokens
from ..core.policy.planner import NO_VIEW, Decision, Planner
from ..core.policy.profile import Profile
from ..core.policy.recalling import Offer
from ..core.policy.room import room_for
from ..core.policy.timing import Meter
from ..core.tiers.limits import UNLIMITED, CutLimits
from ..core.tuning import Tuning
from ..core.view.layout import lay_out, tokens_of
from ..core.view.marks import opening_mark
from ..core.view.view import MemoryItem, View
from ..embedding.loader import loader
from ..embedding.static import StaticEmbedder
from ..embedding.vocabulary import count_tokens
from ..memory.loop.capture import capture
from ..memory.retrieval.library import Library
from ..memory.retrieval.request_memory import MemoryCache, RequestMemory
from ..store.breaker import Breaker
from ..store.database import StoreError, connect
from ..store.entries import Scope
from ..store.jobs import BackgroundJobs
from ..store.ledger import Lane, Ledger
from ..store.opening import open_store
from .continuity import Continuity
from .conversations import Conversation, Conversations
from .holdout import is_held_out, opening_id, repeated_reads
from .host import HeavyWorkError, Host
from .report import Report

NO_HOST = Host()
COMMIT_ATTEMPTS = 3
MOST_UNSETTLED = 12  # a request that parts from another further back is a branch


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
    host: Host
    scope: Scope
    report: Report


class Rewriter:
    """Safe to share between threads."""

    def __init__(self, settings: Settings | None = None, tuning: Tuning | None = None) -> None:
        self.settings, self.tuning = settings or Settings(), tuning or Tuning()
        self.once = Once()
        self.policies = Policies(self.settings, self.once)
        self._loader = loader(self.settings.embedder)
        self._conversations = Conversations(self.tuning)
        self._database = Breaker(open_store(self.settings, for_requests=True), self.once)
        self._ledger = Ledger(self._database)
        self._memory_cache = MemoryCache(Library(self.settings, self._database), self.once)
        self.jobs = BackgroundJobs(self.settings, self.once)

    def ready(self, timeout: float | None = None) -> bool:
        """Wait until the embedder has loaded or failed, and say whether there is one."""
        count_tokens("")
        with suppress(StoreError):
            connect(self._database)
        return self._loader.wait(timeout)

    def rewrite(
        self,
        body: Json,
        team: str | Caller | None = None,
        now: float | None = None,
        *,
        profile: Profile | None = None,
        policy: Policy | None = None,
        host: Host = NO_HOST,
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
            with self._conversations.borrow(
                caller.owner, request, count_tokens, host
            ) as conversation:
                now = time.time() if now is None else now
                self.jobs.tidy(now, self._database)
                scope = self._memory_cache.library.served(Scope(caller.owner, policy.project))
                job = Job(
                    request, conversation, caller, policy, profile, now, host, scope, Report()
                )
                return self._run(job)
        except HeavyWorkError:
            raise
        except MalformedError as error:
            return Result(body, Report(cause=str(error)))
        except Exception as error:
            self.once.failure(error, "the request was passed on unchanged")
            return Result(body, Report(cause="failure", fallback="error"))

    def close(self) -> None:
        """Finish the work in the background, and close the store."""
        self.jobs.close()
        self._memory_cache.library.close()

    def _run(self, job: Job) -> Result:
        _apply_cache_options(job)
        _enter_trial(job)
        report, history = job.report, job.conversation.history
        job.conversation.use(self._loader.embedder)
        report.is_opening = not history.unanswered()
        if job.policy.mode == "on":
            view, body = self._advance(job, self._continuity(job, Lane.LIVE))
            if view.alters or report.cause:
                is_restored = report.cause == "settings" and not view.cut
                report.action = "whole" if is_restored else "cut" if report.cause else "append"
                return Result(body, report)
            report.action = "untouched"
            return Result(job.request.body, report)
        body = self._whole(job)
        if job.policy.mode == "shadow" and not report.cause:
            counted = report.counted
            self._advance(job, self._continuity(job, Lane.SHADOW))
            report.action, report.counted = "shadow", counted
        return Result(body, report)

    def _whole(self, job: Job) -> Json:
        """The whole history. If we altered it before: less stale thinking, within the window."""
        report, history, whole = (
            job.report,
            job.conversation.history,
            self._continuity(job, Lane.WHOLE),
        )
        was_altered = any(row and row.view.alters for row in (whole.last, whole.other))
        # With the store down we cannot tell, so the window still holds.
        if was_altered or whole.store_failed or job.host.keeps_pins or whole.may_have_lost_view():
            view, body = self._advance(job, whole)
            if was_altered and whole.other and not report.cached_untouched:
                shared = job.conversation.frame_tokens + tokens_of(
                    NO_VIEW, history, whole.other.length
                )
                report.cached_untouched = round(shared * job.profile.ratio)
            report.cause *= bool(view.cut)
            report.trial *= not was_altered  # it belongs to neither group
            report.action = (
                "cut" if report.cause else "whole" if was_altered or view.alters else "untouched"
            )
            return body if view.alters else job.request.body
        report.messages, size = len(history), tokens_of(NO_VIEW, history)
        report.measure(NO_VIEW, size, size, job.conversation.frame_tokens, job.profile.ratio)
        report.action, report.conversation = "untouched", history.opening_hash.hex()
        return job.request.body

    def _continuity(self, job: Job, lane: Lane) -> Continuity:
        conversation, profile = job.conversation, job.profile
        # All that thinking depends on, beside the view.
        frame = conversation.frame_hash + bytes([profile.binds_thinking])
        lifetime = profile.cache_seconds
        return Continuity(self._ledger, conversation, job.caller, lane, frame, job.now, lifetime)

    def _advance(self, job: Job, continuity: Continuity) -> tuple[View, Json]:
        """Plan the next view, and record it. If another worker was first, follow that one."""
        report = job.report
        for _ in range(COMMIT_ATTEMPTS):
            memory = self._request_memory(job, continuity)
            planner = self._planner(job, continuity, memory)
            decision, messages = self._decide(job, planner, memory)
            sent, untouched = planner.size(decision.view), planner.untouched
            margin = planner.meter.margin(untouched, sent, self.tuning)
            if row := continuity.commit(decision, margin, report.request_id):
                report.conversation = row.conversation
                break
        if continuity.store_failed:
            report.fallback = report.fallback or "store"
        report.explain(decision, planner, sent, untouched)
        report.idle = continuity.idle
        if decision.view.cut and continuity.lane is not Lane.WHOLE:
            frame, profile = planner.meter.frame, job.profile
            model = (profile.ratio, profile.window, job.policy.client_compacts_at)
            report.compacted = compacted_tokens(planner.history, frame, *model)
        if job.policy.capture and job.policy.mode == "on":
            try:
                capture(
                    self.jobs, job.scope, job.caller.user, planner.history, planner.previous.length
                )
            except Exception as error:
                self.once.failure(error, "no lesson was captured from the request")
        return decision.view, job.request.with_history(messages)

    def _decide(
        self, job: Job, planner: Planner, memory: RequestMemory
    ) -> tuple[Decision, list[Json]]:
        try:
            decision = planner.plan()
            return decision, _laid_out(job, decision.view, memory)
        except Exception as error:
            self.once.failure(error, "the request kept its last view, or its recent turns")
            job.report.fallback = "error"
            job.conversation.drop_index()
            decision = planner.fall_back()
            return decision, _laid_out(job, decision.view, memory)

    def _request_memory(self, job: Job, continuity: Continuity) -> RequestMemory:
        policy, last = job.policy, continuity.last.view if continuity.last else NO_VIEW
        if continuity.lane is Lane.WHOLE and not job.host.keeps_pins:
            policy = policy.model_copy(update={"pins": (), "facts": False})
        embedder, history = self._loader.embedder, job.conversation.history
        static = embedder if isinstance(embedder, StaticEmbedder) else None
        return RequestMemory(
            self._memory_cache, job.scope, policy, history, last, static, job.host.screen
        )

    def _planner(self, job: Job, continuity: Continuity, memory: RequestMemory) -> Planner:
        conversation, history = job.conversation, job.conversation.history
        previous = continuity.previous(has_memory=not memory.is_empty)
        # An opening that is sent again is most often a new conversation, so it gets today's memory.
        is_repeat = (
            previous.is_request and previous.length == len(history) and not history.unanswered()
        )
        is_withdrawn = any(item not in memory.texts for item in previous.view.items)
        if is_withdrawn or (is_repeat and memory.outdates_view()):
            previous = replace(previous, withdrawn=True)
        tail = continuity.continued.tail if continuity.continued else 0
        is_whole = continuity.lane is Lane.WHOLE
        limits = self._limits(job, memory.pins, is_whole, tail if tail <= MOST_UNSETTLED else 0)
        can_extend = not job.profile.needs_marks or conversation.has_spare_mark()
        meter = Meter(
            job.profile,
            conversation.frame_tokens,
            continuity.is_warm,
            can_extend,
            lambda: continuity.balance,
        )
        offer: Offer = partial(memory.offer, usual_room=limits.room.usual)
        if is_whole:
            offer = memory.missing_pins
        return Planner(conversation.archive, previous, limits, meter, offer)

    def _limits(
        self, job: Job, pins: list[MemoryItem], is_whole: bool, unsettled: int
    ) -> CutLimits:
        policy, profile, frame = job.policy, job.profile, job.conversation.frame_tokens
        budget = UNLIMITED if is_whole else policy.budget
        room = room_for(frame, budget, profile, job.request.reply_limit, self.tuning)
        if room.cramped:
            self.once.warn(
                ("cramped", profile.model, profile.window),
                "%s has a window of %d tokens. The client's system prompt and tools take %d and the"
                " reply needs %d, so the conversation gets only %d. Raise the window (num_ctx for"
                " Ollama), give the client fewer tools, or lower its max_tokens.",
                *(profile.model, profile.window, frame * profile.ratio, room.reply, room.limit),
            )
        thinking = profile.binds_thinking, job.request.thinking_leads
        return CutLimits(room, *thinking, pins, policy.protected_tools, unsettled)


def _apply_cache_options(job: Job) -> None:
    report, marks = job.report, job.conversation.marks()
    report.asked_seconds = asked_seconds(job.request.body, marks)
    report.marked = len(marks) > len(job.conversation.frame_marks)
    job.profile = as_requested(job.profile, report.asked_seconds, report.marked)


def _enter_trial(job: Job) -> None:
    """With `holdout` set, each conversation is in one of two groups, and one is switched off."""
    if job.policy.holdout and job.policy.mode == "on":
        history, report = job.conversation.history, job.report
        opening = opening_id(job.caller.owner, history)
        report.trial, report.repeated_reads = opening.hex(), repeated_reads(history)
        report.held_out = is_held_out(opening, job.policy.holdout)
        if report.held_out:
            job.policy = job.policy.model_copy(update={"mode": "off"})


def _laid_out(job: Job, view: View, memory: RequestMemory) -> list[Json]:
    conversation, mark = job.conversation, None
    if view.cut and not job.profile.stores_marked:
        frame_marks = len(conversation.frame_marks)
        mark = opening_mark(
            view.cut, conversation.history, frame_marks, conversation.automatic_mark
        )
    return lay_out(view, conversation.history, job.request.history, memory.texts, mark)

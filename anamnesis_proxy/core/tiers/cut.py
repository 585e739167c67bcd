"""A cut: sets the tiers anew, deep enough that the next cut is far off."""

from ..history.history import MESSAGE_TOKENS, History
from ..tuning import Tuning
from ..view.view import Choice, Clip, Cut, Template, View
from . import notes
from .account import Allowance, short_messages
from .archive import Archive
from .clips import clips_for
from .digest import Digest, DigestSizes, DigestWriter, bare_digest
from .far_edits import far_edit_habit
from .kept import RECENT_MESSAGES, KeptMessages, tool_turns_start
from .limits import UNLIMITED, CutLimits
from .selection import HEADING_TOKENS

DIGEST_WRAPPING_TOKENS, NOTICE_TOKENS, LEAST_DIGEST = 70, 20, 110


def cut(archive: Archive, limits: CutLimits, last: View, spare: int = 0) -> View:
    """Leaves `spare` tokens free. It adds to the account of the `last` view if it can."""
    talk = cut_traffic(archive, limits, last, spare) if limits.room.budget is None else None
    return talk or _cut_by_rank(archive, limits, last, spare)


def cut_traffic(
    archive: Archive, limits: CutLimits, last: View, spare: int = 0, affordable: int | None = None
) -> View | None:
    """Leaves out only old tool traffic. None if there is none, or if the rest is too large.

    The workbench shrinks to keep the view within what is `affordable`.
    """
    history, tuning = archive.history, archive.tuning
    kept = _required(history, limits)
    kept.keep_from(
        min(tool_turns_start(history, tuning.tool_turns), _settled(kept, limits)), UNLIMITED
    )
    if not history.traffic.total(kept.floor, kept.start):
        return None
    kept.lift_attachments(UNLIMITED)
    kept.keep_tool_searches(int(tuning.tool_search_share * limits.room.usual))
    kept.keep_what_is_answered(int(tuning.recent_share * limits.room.usual))
    pins = _pins(history, limits)
    free = int(tuning.talk_share * limits.room.limit) - spare - _fixed(kept, pins)
    if free < 0:
        return None
    target = min(free, (affordable or UNLIMITED) - spare - _fixed(kept, pins))
    sizes = _sizes(history, tuning, min(limits.room.usual, tuning.default_room), target, free)
    writer = DigestWriter(archive, kept, [], pins, limits.protected_tools)
    digest = writer.with_all_talk(sizes, _extensible(last, kept, limits, keeps_talk=True))
    return _view(kept, [], digest, limits) if digest.tokens <= free else None


def cut_to_recent_turns(history: History, limits: CutLimits, tuning: Tuning) -> View:
    """Needs no index, and writes no digest."""
    kept, pins, usual = _required(history, limits), _pins(history, limits), limits.room.usual
    kept.lift_opening(min(usual // 5, limits.room.limit - _fixed(kept, pins) - NOTICE_TOKENS))
    free = limits.room.limit - _fixed(kept, pins) - DIGEST_WRAPPING_TOKENS
    clips = clips_for(kept, -free, limits.protected_tools)
    if not clips:
        before = kept.tokens()
        kept.keep_from(0, min(free, int(tuning.plain_share * usual)))
        kept.keep_what_is_answered(min(free - (kept.tokens() - before), usual // 4))
    return _view(kept, clips, bare_digest(kept, pins), limits)


def _cut_by_rank(archive: Archive, limits: CutLimits, last: View, spare: int) -> View:
    history, tuning, room = archive.history, archive.tuning, limits.room
    usual = room.usual if room.budget else room.limit
    kept, pins = _required(history, limits), _pins(history, limits)
    limit = room.limit - spare
    reserve = _reserve(archive, kept, usual)
    clips = clips_for(kept, _fixed(kept, pins) + reserve - limit, limits.protected_tools)
    if not clips:
        _widen(kept, limits, tuning, usual, limit - reserve - _fixed(kept, pins))
    free = limit - _fixed(kept, pins) + sum(clip.saved for clip in clips)
    if free < LEAST_DIGEST:  # if the limit is passed anyway, a little more does no harm
        before = kept.tokens()
        kept.lift_opening(usual // 5 if free < 0 else free - NOTICE_TOKENS)
        free -= kept.tokens() - before
    writer = DigestWriter(archive, kept, clips, pins, limits.protected_tools)
    if history.asks and usual <= tuning.question_room:
        digest = writer.for_question(_sizes(history, tuning, usual, free, free))
    else:
        target = max(free - int(tuning.headroom_share * usual), min(reserve, free))
        sizes = _sizes(history, tuning, usual, target, free)
        is_roomy = usual > tuning.question_room
        base = _extensible(last, kept, limits, keeps_talk=False)
        digest = writer.by_rank(sizes, base, is_extensible=is_roomy)
    return _view(kept, clips, digest, limits)


def _required(history: History, limits: CutLimits) -> KeptMessages:
    kept = KeptMessages.required(history, limits.binds_thinking, limits.thinking_leads)
    kept.lift_whole_request(limits.room.limit // 2)
    return kept


def _settled(kept: KeptMessages, limits: CutLimits) -> int:
    """Where the last few messages start, which a cut leaves so that the next request can use it."""
    return len(kept.history) - max(limits.unsettled, RECENT_MESSAGES - 1)


def _widen(kept: KeptMessages, limits: CutLimits, tuning: Tuning, usual: int, free: int) -> None:
    """Keep more whole, each thing within its share, and all within `free`."""
    history, before = kept.history, kept.tokens()

    def share(of_room: float) -> int:
        return min(int(of_room * usual), free - (kept.tokens() - before))

    def recent(of_room: float) -> int:
        return min(share(of_room), int(of_room * usual) - history.total(kept.start, newest))

    newest = kept.start
    kept.keep_tool_searches(share(tuning.tool_search_share))
    kept.keep_from(_settled(kept, limits), recent(tuning.last_few_share))
    kept.keep_from(tool_turns_start(history, tuning.tool_turns), recent(tuning.tool_turns_share))
    kept.keep_from(0, recent(tuning.recent_share))
    kept.keep_what_is_answered(recent(tuning.last_few_share))
    kept.lift_attachments(share(tuning.attachment_share))


def _reserve(archive: Archive, kept: KeptMessages, usual: int) -> int:
    """What the digest gets at least, even if a large result must be shortened for it."""
    is_evicted = archive.column("message") < kept.start
    is_opening = archive.column("message") < archive.history.first_reply
    theirs = (short_messages(archive) | is_opening) & is_evicted
    wanted = int(archive.column("tokens")[theirs].sum() * 1.2) + HEADING_TOKENS * int(theirs.sum())
    share = min(wanted, int(archive.tuning.person_share * usual))
    evictable = archive.history.total(kept.floor, kept.start)
    return (
        min(2 * evictable, share + int(archive.tuning.least_digest_share * usual))
        + DIGEST_WRAPPING_TOKENS
    )


def _sizes(history: History, tuning: Tuning, usual: int, target: int, most: int) -> DigestSizes:
    base = min(usual, tuning.ample_room + (usual - tuning.ample_room) // 4)
    account = max(int(tuning.account_share * base), min(tuning.least_account, usual // 2))
    person, standing = int(tuning.person_share * usual), int(tuning.standing_share * base)
    return DigestSizes(
        Allowance(person, standing, min(account, target), target),
        names=int(tuning.names_share * base),
        excerpts=int(tuning.excerpt_share * far_edit_habit(history) * base),
        most=most,
    )


def _extensible(last: View, kept: KeptMessages, limits: CutLimits, keeps_talk: bool) -> Cut | None:
    """The last cut, if its chapters can stand as they are."""
    if not (base := last.cut) or not base.is_extensible or base.start > kept.start:
        return None
    was = (base.floor, base.pins, base.budget, base.beside_talk is not None)
    now = (kept.floor, tuple(pin.id for pin in limits.pins), limits.room.budget, keeps_talk)
    lifted = set(base.lifted)
    is_covered = lifted.issuperset(index for index in kept.opening if index < base.start)
    is_clipped = any(clip.message in lifted for clip in last.clips)
    is_twice = not lifted.isdisjoint(kept.before_start)
    return base if was == now and is_covered and not (is_clipped or is_twice) else None


def _pins(history: History, limits: CutLimits) -> list[Template]:
    return [notes.compose(history, limits.pins)] if limits.pins else []


def _fixed(kept: KeptMessages, pins: list[Template]) -> int:
    return kept.tokens() + sum(pin.tokens + 1 for pin in pins) + MESSAGE_TOKENS


def _view(kept: KeptMessages, clips: list[Clip], digest: Digest, limits: CutLimits) -> View:
    history = kept.history
    whole = [*range(history.billed_from, kept.floor), *kept.before_start]
    bench = digest.workbench.tokens + 1 if digest.workbench else 0
    opening = sum(chapter.tokens for chapter in digest.chapters) + bench + MESSAGE_TOKENS
    sections = (section for chapter in digest.chapters for section in chapter.sections)
    written = bench + sum(s.tokens + 1 for s in sections if isinstance(s, Template))
    drops_sources = kept.drops_sources({clip.message for clip in clips})
    plan = Cut(
        kept.floor,
        kept.start,
        digest.chapters,
        digest.workbench,
        kept.before_start,
        tokens=opening + kept.stand_in_tokens() + sum(history.tokens[index] for index in whole),
        pins=tuple(pin.id for pin in limits.pins),
        budget=limits.room.budget,
        limit=limits.room.limit,
        is_extensible=digest.is_extensible,
        beside_talk=digest.beside_talk,
        digest_tokens=written,
        warm_tokens=min(digest.warm_tokens, written),
        choices=(*_kept_choices(kept, clips), *digest.choices),
        yielded=digest.yielded,
        drops_sources=drops_sources,
        stand_ins=tuple(kept.stand_ins),
    )
    return View(plan, (), tuple(clips), kept.thinking_from, len(history) * drops_sources)


def _kept_choices(kept: KeptMessages, clips: list[Clip]) -> list[Choice]:
    reasons = dict.fromkeys(range(kept.floor), "the provider's own compaction")
    reasons |= dict.fromkeys(kept.opening, "a request or an attachment")
    reasons |= dict.fromkeys(kept.before_start, "later turns depend on it")
    reasons |= dict.fromkeys(range(kept.start, len(kept.history)), "a recent turn")
    choices = {index: Choice(index, "whole", reason) for index, reason in reasons.items()}
    choices |= {c.message: Choice(c.message, "clipped", "too large to fit") for c in clips}
    return list(choices.values())

"""A cut: sets the tiers anew, deep enough that the next cut is far off."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from ..attention.arrays import Floats
from ..history.history import MESSAGE_TOKENS, History
from ..policy.limits import QUESTION_ROOM, Profile, Room
from ..view import template as script
from ..view.view import Choice, Clip, Cut, MemoryItem, Template, View
from . import notes, rereads, standing
from .archive import Archive
from .clips import Oversize, clip_all
from .digest import Digest
from .kept import KeptMessages
from .reach import reach
from .shown import Shown

# Shares of the usual room.
RECENT_SHARE = 0.04
TOOL_SEARCH_SHARE = 0.1
DIGEST_SHARE, REACH_SHARE = 0.28, 0.38  # the second is added for an agent that edits from memory
NAMES_SHARE = 0.16
HEADROOM_SHARE = 0.2  # what a cut leaves free at least, so that the next few calls fit
PLAIN_SHARE = 0.45  # for recent turns, when there is no digest
AMPLE_ROOM = 36_000  # beyond this, more room adds half as much to the digest
STANDING_SHARE = 1 / 3
LEAST_DIGEST_SHARE = 0.1
WRAPPING_TOKENS = 70
LEAST_DIGEST = 100
LONGEST_TOPIC = 20_000  # characters
ATTEMPTS = 4


@dataclass(frozen=True, slots=True)
class CutLimits:
    """What a view must respect."""

    room: Room
    profile: Profile
    thinking_leads: bool = False
    pins: Sequence[MemoryItem] = ()
    protected_tools: Sequence[str] = ()


def cut(history: History, archive: Archive | None, terms: CutLimits, spare: int = 0) -> View:
    """Leaves `spare` tokens free. Without an archive, it keeps the recent turns alone."""
    room = terms.room
    skeleton = KeptMessages.required(history, terms.profile.binds_thinking, terms.thinking_leads)
    if room.document is not None and room.document >= skeleton.floor:
        skeleton.lifted.add(room.document)
    skeleton.lift_whole_request(room.limit // 2)
    pins = [notes.compose(history, terms.pins)] if terms.pins else []
    limit = room.limit - spare - sum(pin.tokens for pin in pins) - 2 * MESSAGE_TOKENS

    instructions = standing.instructions(archive, terms.protected_tools) if archive else []
    for_standing = int(STANDING_SHARE * room.usual)
    wanted = min(
        sum(i.tokens for i in instructions if i.source.message < skeleton.start), for_standing
    )
    evictable = history.total(skeleton.floor, skeleton.start)
    reserve = min(evictable, wanted + int(LEAST_DIGEST_SHARE * room.usual)) + WRAPPING_TOKENS

    excess = skeleton.tokens() + skeleton.thinking() + reserve - limit
    clips, saved = _clips(skeleton, excess, terms.protected_tools) if excess > 0 else ([], 0)
    if not clips:
        excess += skeleton.keep_tool_searches(min(-excess, int(TOOL_SEARCH_SHARE * room.usual)))
        share = RECENT_SHARE if archive else PLAIN_SHARE
        skeleton.widen(int(share * room.usual), min(-excess, room.usual // (4 if archive else 2)))
    tokens = skeleton.tokens() - saved
    free = limit - tokens - skeleton.thinking()

    if archive is None:
        opening, digest = _opening(skeleton, None), None
    else:
        base = min(room.usual, (room.usual + AMPLE_ROOM) // 2)
        size = _digest_size(history, base, spare=free - int(HEADROOM_SHARE * room.usual))
        intensity = archive.attention.intensity(history.asks)
        filling = _Filling(
            archive, intensity, skeleton, clips, instructions, for_standing, int(NAMES_SHARE * base)
        )
        opening, digest = filling.within(max(size, reserve), free)

    opening = [*pins, *opening]
    written = sum(section.tokens + 1 for section in opening if isinstance(section, Template))
    plan = Cut(
        skeleton.floor,
        len(history),
        opening,
        skeleton.kept,
        clips,
        tokens=tokens + written + MESSAGE_TOKENS,
        digest_tokens=written,
        warm_tokens=min(digest.warm_tokens, written) if digest else 0,
        choices=(*_kept_choices(skeleton, clips), *(digest.choices("excerpt") if digest else ())),
        yielded=digest.yielded if digest is not None else len(instructions),
        uncited=skeleton.uncited({clip.message for clip in clips}),
    )
    memos = tuple(pin.id for pin in terms.pins)
    return View(plan, memos=memos, thinking_from=skeleton.thinking_from)


def _digest_size(history: History, base: int, spare: int) -> int:
    """A question may take all that is free. An agent must be left room for its next few calls."""
    size = int((DIGEST_SHARE + REACH_SHARE * reach(history)) * base)
    return max(size, QUESTION_ROOM) if history.asks else min(size, spare)


@dataclass(slots=True)
class _Filling:
    archive: Archive
    intensity: Floats
    skeleton: KeptMessages
    clips: list[Clip]
    instructions: list[standing.Instruction]
    for_standing: int
    for_names: int

    def within(self, size: int, free: int) -> tuple[list[Template | int], Digest | None]:
        """The digest is chosen by estimates, so count it, and choose again if it is too large."""
        most = free - WRAPPING_TOKENS
        for _ in range(ATTEMPTS):
            if most < LEAST_DIGEST:
                break
            digest = self._digest(min(size, most), most)
            opening = _opening(self.skeleton, digest)
            tokens = sum(section.tokens + 1 for section in opening if isinstance(section, Template))
            if tokens <= free:
                return opening, digest
            most = min(most, int(digest.spent * free / tokens * 0.98))
        return _opening(self.skeleton, None), None

    def _digest(self, size: int, most: int) -> Digest:
        skeleton = self.skeleton
        shown = Shown(
            self.archive, [*range(skeleton.floor), *skeleton.kept], skeleton.opening, self.clips
        )
        digest = Digest(shown)
        evicted = [i for i in self.instructions if not shown.has_whole(i.source)]
        digest.add_standing(evicted, min(self.for_standing, most))
        for read in rereads.originals(self.archive, skeleton.kept):
            digest.add_whole(read, most)
        digest.fill(self.intensity, min(most, max(size, digest.spent + size // 2)), self.for_names)
        return digest


def _opening(skeleton: KeptMessages, digest: Digest | None) -> list[Template | int]:
    """The digest and the lifted user messages, in time order."""
    history, lifted = skeleton.history, skeleton.opening
    if not digest:
        evicts = len(lifted) + len(skeleton.kept) < len(history) - skeleton.floor
        return [script.write([script.NOTHING_KEPT], history, {}), *lifted] if evicts else [*lifted]

    opening: list[Template | int] = []
    legend = script.LEGEND + (script.OLD_OUTPUT if digest.quotes_tools else "")
    for after, before in pairwise([None, *lifted, None]):
        if pieces := digest.pieces(after or 0, before):
            request = skeleton.request
            is_progress = after is not None and request is not None and after >= request
            lead = script.PROGRESS if is_progress else script.PAST
            title = f"{script.HISTORY_OPEN}\n{lead}{legend}\n"
            opening.append(script.write([title, *pieces, script.HISTORY_CLOSE], history, {}))
            legend = ""
        if before is not None:
            opening.append(before)
    return opening


def _kept_choices(skeleton: KeptMessages, clips: list[Clip]) -> list[Choice]:
    reasons = dict.fromkeys(range(skeleton.floor), "the provider's own compaction")
    reasons |= dict.fromkeys(skeleton.opening, "a request or document still in use")
    reasons |= dict.fromkeys(skeleton.early, "later turns depend on it")
    reasons |= dict.fromkeys(range(skeleton.start, len(skeleton.history)), "a recent turn")
    choices = {index: Choice(index, "whole", reason) for index, reason in reasons.items()}
    choices |= {c.message: Choice(c.message, "clipped", "too large to fit") for c in clips}
    return list(choices.values())


def _clips(skeleton: KeptMessages, excess: int, protected: Sequence[str]) -> tuple[list[Clip], int]:
    """The clips, and the tokens that they save. Protected output yields last."""
    history = skeleton.history
    ordinary: list[Oversize] = []
    guarded: list[Oversize] = []
    for index, number in skeleton.clippable():
        part = history.messages[index].parts[number]
        caller = history.caller(index, part)
        group = guarded if caller and standing.is_protected(caller[1], protected) else ordinary
        group.append(Oversize(index, number, history.part_tokens(part)))

    speakers = {skeleton.request, skeleton.start} & set(range(len(history)))
    parts = (p for i in speakers if i is not None for p in history.messages[i].parts)
    topic = " ".join(part.text[:2_000] for part in parts if not part.answers)[:LONGEST_TOPIC]
    sizes = {(part.message, part.part): part.tokens for part in ordinary + guarded}
    clips: list[Clip] = []
    saved = 0
    for group in (ordinary, guarded):
        for clip in clip_all(history, group, excess - saved, topic) if excess > saved else ():
            clips.append(clip)
            saved += sizes[clip.message, clip.part] - clip.script.tokens
    return clips, saved

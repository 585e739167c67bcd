"""Writes the digest that stands for what a cut leaves out: an account, then a workbench.

The account is made of chapters. If all that is worth keeping of the newer messages fits beside the
last cut's chapters, it becomes one more, and the provider still has the others in its cache.
"""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..attention.arrays import Floats
from ..view.template import enclosed, write
from ..view.view import Chapter, Choice, Clip, Cut, Section, Template
from . import wording
from .account import Account, Allowance
from .archive import Archive
from .kept import KeptMessages
from .selection import Selection
from .shown import Shown
from .workbench import Workbench

PREFACE_TOKENS = 60
LEAST_TOKENS = 30
MOST_CHAPTERS = 16  # Claude looks for a cached prefix only in the 20 blocks before a mark
ATTEMPTS = 5
ESTIMATE_SHARE = 0.85  # code and names may take more tokens than their estimates


class DigestSizes(NamedTuple):
    account: Allowance
    names: int
    excerpts: int
    most: int  # for all that is written


@dataclass(slots=True)
class Digest:
    chapters: list[Chapter]
    workbench: Template | None = None
    tokens: int = 0  # without the pins, and the messages that the cut keeps anyway
    warm_tokens: int = 0
    choices: list[Choice] = field(default_factory=list)
    yielded: int = 0
    is_extensible: bool = False
    estimate: int = 0  # of what was written anew, as it was chosen
    beside_talk: int | None = None  # if it keeps all talk, what its account takes beyond that


def bare_digest(kept: KeptMessages, pins: list[Template]) -> Digest:
    """Only says that messages were left out."""
    return Digest([_chapter(kept, [*pins, *_bare_sections(kept)])])


class DigestWriter:
    def __init__(
        self,
        archive: Archive,
        kept: KeptMessages,
        clips: list[Clip],
        pins: list[Template],
        protected: Sequence[str],
    ) -> None:
        self._archive, self._kept, self._clips = archive, kept, clips
        self._pins, self._protected = pins, protected

    def with_all_talk(self, sizes: DigestSizes, base: Cut | None) -> Digest:
        tuning, intensity = self._archive.tuning, self._archive.scorer.intensity(asked=False)
        account = self._account(intensity, base)
        allowance, spent = min(tuning.ample_account, sizes.most // 3), base and base.beside_talk
        added = account.keep_all_talk(
            allowance - spent if spent else int(tuning.refill * allowance)
        )
        if base and (not account.is_whole or len(base.chapters) >= MOST_CHAPTERS):
            return self.with_all_talk(sizes, None)
        digest = self._written(account, base, sizes, is_extensible=True)
        digest.beside_talk = (spent or 0) + added
        return digest

    def by_rank(self, sizes: DigestSizes, base: Cut | None, is_extensible: bool) -> Digest:
        tuning, intensity = self._archive.tuning, self._archive.scorer.intensity(asked=False)
        if base and len(base.chapters) < MOST_CHAPTERS:
            allowance = sizes.account
            left = allowance.usual - self._inherited(base)
            account = self._account(intensity, base)
            account.keep_by_rank(allowance._replace(usual=left, most=left))
            if account.is_whole:
                digest = self._written(account, base, sizes, is_extensible=True)
                if digest.tokens <= sizes.most:
                    return digest
        usual = int(sizes.account.usual * (tuning.refill if is_extensible else 1))
        sizes = sizes._replace(account=sizes.account._replace(usual=usual))
        return self._within(sizes, intensity, Account.keep_by_rank, is_extensible)

    def for_question(self, sizes: DigestSizes) -> Digest:
        intensity = self._archive.scorer.intensity(asked=True)
        sizes = sizes._replace(names=0, excerpts=0)
        return self._within(sizes, intensity, Account.keep_for_question, is_extensible=False)

    def _within(
        self,
        sizes: DigestSizes,
        intensity: Floats,
        keep: Callable[[Account, Allowance], None],
        is_extensible: bool,
    ) -> Digest:
        """Spans are chosen by estimates, so count the result, and choose again if too large."""
        most = min(sizes.account.most, sizes.most - PREFACE_TOKENS)
        for _ in range(ATTEMPTS):
            if most < LEAST_TOKENS:
                break
            account = self._account(intensity, None)
            allowance = sizes.account._replace(most=most)
            keep(account, allowance)
            digest = self._written(account, None, sizes._replace(account=allowance), is_extensible)
            if digest.tokens <= sizes.most:
                return digest
            most = int(min(most, digest.estimate) * sizes.most / digest.tokens * 0.99)
        return bare_digest(self._kept, self._pins)

    def _account(self, intensity: Floats, base: Cut | None) -> Account:
        archive, kept = self._archive, self._kept
        lifted = [*kept.opening, *(base.lifted if base else ())]
        shown = Shown(
            archive, [*range(kept.floor), *kept.in_place], lifted, self._clips, kept.start
        )
        messages = archive.column("message")
        is_open = shown.is_past.copy()
        if base:
            shown.add_templates(t for t in base.templates if t is not base.workbench)
            is_open &= (messages >= base.start) | np.isin(messages, base.early)
        return Account(Selection(shown, intensity), is_open, self._protected)

    def _inherited(self, base: Cut) -> int:
        """What the last cut's chapters take, beyond what this cut would keep anyway."""
        kept = self._kept
        anyway = sum(kept.lifted_tokens(index) for index in kept.opening if index < base.start)
        anyway += sum(pin.tokens + 1 for pin in self._pins)
        return sum(chapter.tokens for chapter in base.chapters) - anyway

    def _written(
        self, account: Account, base: Cut | None, sizes: DigestSizes, is_extensible: bool
    ) -> Digest:
        selection, kept = account.selection, self._kept
        sections = self._sections(account, base)
        tokens = sum(section.tokens + 1 for section in sections if isinstance(section, Template))
        tokens += self._inherited(base) if base else 0
        bench = self._workbench(account, sizes, tokens)
        template = self._workbench_template(bench)
        if template and not is_extensible:
            sections.append(template)
        chapter = _chapter(kept, sections if base else [*self._pins, *sections])
        earlier = [c for c in base.choices if c.message < base.start] if base else []
        return Digest(
            [*(base.chapters if base else ()), *([chapter] if chapter.sections else [])],
            template if is_extensible else None,
            tokens + (template.tokens + 1 if template else 0),
            selection.warm + bench.warm,
            [*earlier, *selection.choices("excerpt"), *bench.selection.choices("excerpt")],
            account.yielded + (base.yielded if base else 0),
            is_extensible and bool(selection or base),
            estimate=selection.spent + bench.selection.spent + bench.warm,
        )

    def _sections(self, account: Account, base: Cut | None) -> list[Section]:
        """The account and the user messages that stay whole, in time order."""
        history, selection = self._archive.history, account.selection
        lifted = [index for index in self._kept.opening if not base or index >= base.start]
        if not (selection or base):
            return _bare_sections(self._kept)
        preface = "" if base else wording.EARLIER
        preface += wording.CALLS * (selection.has_calls and not base)
        preface += wording.WORDS_LEFT_OUT * account.omits_words
        sections: list[Section] = []
        for after, before in pairwise([0, *lifted, None]):
            assert after is not None
            if pieces := selection.pieces(after, before):
                lead = wording.PROGRESS * bool(sections and isinstance(sections[-1], int))
                block = enclosed(wording.HISTORY, lead + preface, pieces, history)
                sections.append(write(block, history))
                preface = ""
            if before is not None:
                sections.append(before)
        return sections

    def _workbench(self, account: Account, sizes: DigestSizes, spent: int) -> Workbench:
        selection = Selection(account.selection.shown, account.selection.intensity)
        bench = Workbench(selection, self._kept.in_place, sizes.most - spent - PREFACE_TOKENS)
        room = int(ESTIMATE_SHARE * (sizes.account.most - spent)) - PREFACE_TOKENS
        if account.hears_person and sizes.names and room > 0:
            bench.fill(sizes.names, sizes.excerpts, room)
        return bench

    def _workbench_template(self, bench: Workbench) -> Template | None:
        if not (pieces := bench.pieces()):
            return None
        history = self._archive.history
        return write(enclosed(wording.FILES, wording.WORKBENCH, pieces, history), history)


def _bare_sections(kept: KeptMessages) -> list[Section]:
    lifted, sent = kept.opening, {*kept.opening, *kept.before_start}
    first = next((index for index in range(kept.floor, kept.start) if index not in sent), None)
    sections: list[Section] = [*lifted]
    if first is not None:
        sections.insert(bisect_left(lifted, first), write([wording.NOTHING_KEPT], kept.history))
    return sections


def _chapter(kept: KeptMessages, sections: list[Section]) -> Chapter:
    sizes = (kept.lifted_tokens(s) if isinstance(s, int) else s.tokens + 1 for s in sections)
    return Chapter(sections, sum(sizes))

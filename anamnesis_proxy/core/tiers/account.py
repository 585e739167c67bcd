"""Chooses the account: what the person said, what the model concluded, and what was done.

An agent can read a file again. It cannot learn again what it was forbidden, what it found out or
what it has already done, so those are kept, in this order:

1. The opening request, and the person's short messages and rules.
2. Their long messages, rules files, plans, skills and protected tools' output.
3. Replies, remarks, reports and the record of calls, by intensity.

While anything of the first is left out, no tool traffic is quoted.
"""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

import numpy as np

from ..attention.arrays import Flags, run_starts
from ..clients.client import Purpose
from .archive import Archive
from .limits import UNLIMITED
from .selection import Selection
from .shown import Shown
from .sources import ACCOUNT, STANDING, TALK, TRAFFIC, Call, Kind, Source


class Allowance(NamedTuple):
    """Tokens. The first two may take the account past its usual size, but never past the most."""

    person: int
    standing: int
    usual: int
    most: int


class Account:
    """Of the spans that are flagged `open`."""

    def __init__(self, selection: Selection, open_: Flags, protected: Sequence[str]) -> None:
        self.selection, self._open = selection, open_
        self._archive = archive = selection.archive
        self._short = short_messages(archive) & selection.shown.is_past
        self._standing = _latest_copies(selection.shown, protected)
        self.is_whole = True  # nothing that is worth keeping was refused for want of room

    @property
    def hears_person(self) -> bool:
        """Whether all their short messages are shown, in earlier chapters too."""
        return bool(self.selection.shown.spans[self._short].all())

    @property
    def omits_words(self) -> bool:
        theirs = self._archive.of_kinds(Kind.REQUEST, Kind.ANSWER) & self._open
        return not self.selection.shown.spans[theirs].all()

    @property
    def yielded(self) -> int:
        """How many rules, and how many standing texts, are left out altogether."""
        shown = self.selection.shown.spans
        texts = (s for s in self._standing if not shown[s.spans.start : s.spans.stop].any())
        return int((self._rules() & ~shown).sum() + sum(self._open[s.spans.start] for s in texts))

    def keep_all_talk(self, others: int) -> int:
        """Keep all talk, and up to `others` tokens of the rest. Returns what the rest took."""
        archive, selection = self._archive, self.selection
        said = (s for s in archive.sources if s.kind in TALK and s.kind not in STANDING)
        for source in (*said, *self._standing):
            if self._open[source.spans.start]:
                selection.add_whole(source, UNLIMITED, "all talk is kept without a budget")
        talk = selection.spent
        self._add(self._worthwhile(), talk + others, "a conclusion, or a deed")
        return selection.spent - talk

    def keep_by_rank(self, allowance: Allowance) -> None:
        selection, most = self.selection, allowance.most
        self._keep_person(allowance.person, most)
        long_messages = self._archive.of_kinds(Kind.REQUEST, Kind.ANSWER)
        standing = self._archive.of_sources(self._standing) | long_messages
        self._add(standing, min(selection.spent + allowance.standing, most), "it still holds")
        if self.hears_person:
            limit = max(allowance.usual, selection.spent + allowance.usual // 3)
            self.is_whole = True  # what the standing text's share refused gets another chance
            self._add(self._worthwhile() | standing, min(limit, most), "a conclusion, or a deed")

    def keep_for_question(self, allowance: Allowance) -> None:
        """In a small room, what matches the question outranks all but the person's rules."""
        archive, selection = self._archive, self.selection
        short = int(archive.column("tokens")[self._short].sum()) + 6 * int(self._short.sum())
        self._keep_person(allowance.person, allowance.most, all_short=short <= allowance.person)
        standing = archive.of_sources(self._standing)
        self._add(
            standing, min(selection.spent + allowance.standing, allowance.most), "it still holds"
        )
        kinds = (*ACCOUNT, *TRAFFIC) if self.hears_person else TALK
        self._add(archive.of_kinds(*kinds), allowance.most, "it matches the question")

    def _keep_person(self, share: int, most: int, all_short: bool = True) -> None:
        archive, selection = self._archive, self.selection
        is_opening = archive.column("message") < archive.history.first_reply
        opening = is_opening & archive.of_kinds(Kind.REQUEST, Kind.NOTICE)
        self._add(opening & self._short, most, "the opening request")
        self._add(opening, min(selection.spent + share, most), "the opening request")
        limit = min(selection.spent + share, most)
        self._add(self._rules_in_context(), limit, "a rule of the person's")
        self._add(archive.of_kinds(Kind.NOTICE), limit, "it says what was left out")
        if all_short:
            self._add(self._short, limit, "the person's own words")

    def _add(self, among: Flags, limit: int, reason: str) -> None:
        selection = self.selection
        self.is_whole &= selection.add(selection.ranked(among & self._open), limit, reason)

    def _rules(self) -> Flags:
        archive = self._archive
        is_rule = archive.scorer.saliences > archive.tuning.request
        rules: Flags = is_rule & archive.of_kinds(Kind.REQUEST) & self._open
        return rules

    def _rules_in_context(self) -> Flags:
        """With what leads up to each, so that a line of a paste does not pass for the person's."""
        rules, sources = self._rules(), self._archive.column("source")
        has_rule = np.isin(sources, sources[rules])
        context: Flags = has_rule & (self._short | rules | np.roll(rules, -1) | run_starts(sources))
        return context

    def _worthwhile(self) -> Flags:
        archive = self._archive
        kinds = archive.of_kinds(*(kind for kind in ACCOUNT if kind not in STANDING))
        is_salient = archive.scorer.saliences >= archive.tuning.worth_keeping
        worthwhile: Flags = (
            kinds
            & is_salient
            & ~archive.of_sources(_repeats(archive, self.selection.shown.horizon))
        )
        return worthwhile


def short_messages(archive: Archive) -> Flags:
    """The spans of the person's short messages, answers and refusals."""
    is_theirs = archive.of_kinds(Kind.REQUEST, Kind.ANSWER)
    sources = archive.column("source")
    sizes = np.bincount(sources, archive.column("tokens"))[sources]
    short: Flags = is_theirs & (sizes <= archive.tuning.short_message)
    return short


def is_named(tool: str, patterns: Sequence[str]) -> bool:
    """Clients put their own prefixes before the names of MCP tools."""
    name = tool.lower()
    return any(fnmatchcase(name, p.lower()) or name.endswith(f"__{p.lower()}") for p in patterns)


def _latest_copies(shown: Shown, protected: Sequence[str]) -> list[Source]:
    """The text that binds the model however old it is."""
    archive, latest = shown.archive, dict[object, Source]()
    for source in (source for source in archive.sources if source.message < shown.horizon):
        call = source.call
        if call and (
            source.kind in STANDING or (protected and _is_protected(archive, source, protected))
        ):
            latest[call.key, source.stretch.part] = source
        elif source.kind in STANDING:
            latest[archive.history.text(source.message, source.stretch)] = source
    return list(latest.values())


def _is_protected(archive: Archive, source: Source, protected: Sequence[str]) -> bool:
    call, history = source.call, archive.history
    if not (call and source.message == call.answered and is_named(call.action.tool, protected)):
        return False
    return not history.reader.points_back(history.text(source.message, source.stretch))


def _repeats(archive: Archive, before: int) -> Iterator[Source]:
    """Records that another says better: a check that ran again, or another edit of one file."""
    last: Call | None = None
    for source in archive.sources:
        if source.kind is Kind.REQUEST:
            last = None
        if not (source.kind is Kind.RECORD and (call := source.call)):
            continue
        is_passing = call.action.purpose is Purpose.CHECK or call.outcome == "still running"
        if is_passing and archive.record.latest_run(call, before) is not call:
            yield source
        elif call.action.purpose is Purpose.EDIT:
            if last and _edited(archive, last) == _edited(archive, call):
                yield source
            last = call


def _edited(archive: Archive, call: Call) -> tuple[str, ...]:
    return call.outcome, *(archive.history.text(call.maker, e.path) for e in call.action.edits)

"""Applies a view to the client's own messages, and says how large the result is."""

from collections.abc import Iterator, Mapping
from itertools import takewhile

from ..formats.blocks import stand_in
from ..formats.message import Json, Mark, Media, Text
from ..history.history import History
from .template import render
from .view import Cut, Section, View

LEFT_OUT = "[Left out by the gateway.]"


def sent_indices(view: View, length: int) -> list[int]:
    """The messages that stay messages of their own."""
    if not (cut := view.cut):
        return list(range(length))
    return [*range(cut.floor), *cut.early, *range(cut.start, length)]


def tokens_of(view: View, history: History, length: int | None = None) -> int:
    """The size of the history, or of its first `length` messages, as the view shows it."""
    length = len(history) if length is None else length
    tokens = sum(note.template.tokens + 1 for note in view.notes if note.message < length)
    tokens -= sum(clip.saved for clip in view.clips if clip.message < length)
    start = history.billed_from
    if cut := view.cut:
        before = (i for i in (*range(start, cut.floor), *cut.early) if i >= view.thinking_from)
        tokens += cut.tokens + sum(history.thinking[index] for index in before)
        start = cut.start
    thinking = history.thinking.total(max(start, view.thinking_from), length)
    return tokens + history.tokens.total(start, length) + thinking


def shared_tokens(earlier: View, later: View, history: History, length: int) -> int:
    """How much of what `earlier` made of the first `length` messages `later` starts with."""
    if earlier.cut is not later.cut:
        if not (earlier.cut and later.cut):
            return 0
        pairs = zip(earlier.cut.chapters, later.cut.chapters, strict=False)
        return sum(chapter.tokens for chapter, _ in takewhile(lambda p: p[0] is p[1], pairs))
    changed = [note.message for note in earlier.notes if note not in later.notes]
    if later.thinking_from > earlier.thinking_from:
        sent = sent_indices(later, length)
        changed += (i for i in sent if i >= earlier.thinking_from and history.messages[i].signed)
    return tokens_of(earlier, history, min([*changed, length]))


def lay_out(
    view: View, history: History, raws: list[Json], items: Mapping[str, str], mark: Mark | None
) -> list[Json]:
    """The messages to send. `mark` goes at the end of the account, which later cuts keep."""
    if not view.alters:
        return raws
    wire, messages, cut = history.format, history.messages, view.cut
    edited = raws.copy()
    for clip in view.clips:
        part, text = messages[clip.message].parts[clip.part], render(clip.template, history, items)
        assert isinstance(part, Text | Media)
        edited[clip.message] = wire.replace(edited[clip.message], part, text)
    for note in view.notes:
        outlet, text = messages[note.message].outlet, render(note.template, history, items)
        add = wire.prepend if note.leads else wire.append
        edited[note.message] = add(edited[note.message], outlet, text)

    def finished(indices: list[int]) -> list[Json]:
        first_valid = max(view.thinking_from, view.citations_from)
        raws = (valid(index) if index < first_valid else edited[index] for index in indices)
        return [raw for raw in raws if raw is not None]

    def valid(index: int) -> Json | None:
        raw, message = edited[index], messages[index]
        if (
            index < view.citations_from
            and message.role == "assistant"
            and "cites" in message.traits
        ):
            raw = wire.without_citations(raw)
        return wire.without_thinking(raw) if index < view.thinking_from and message.signed else raw

    sent = sent_indices(view, len(raws))
    if not cut or not cut.sections:
        return finished(sent)
    waiting = list(cut.stand_ins)

    def stand_ins(before: int) -> Iterator[Json]:
        while waiting and waiting[0] < before:
            kinds = (citable.kind for citable in messages[waiting.pop(0)].citable)
            yield {"role": "user", "content": [stand_in(kind, LEFT_OUT) for kind in kinds]}

    def placed(section: Section) -> list[str | Json]:
        if isinstance(section, int):
            return [*stand_ins(section), edited[section]]
        return [render(section, history, items)]

    runs = [[each for section in run for each in placed(section)] for run in _runs(cut)]
    runs.append([*stand_ins(cut.start)])
    opening = wire.opening(runs, {len(cut.chapters) - 1: mark} if mark else {})
    return [*finished(sent[: cut.floor]), opening, *finished(sent[cut.floor :])]


def _runs(cut: Cut) -> list[list[Section]]:
    runs = [chapter.sections for chapter in cut.chapters]
    return [*runs, [cut.workbench]] if cut.workbench else runs

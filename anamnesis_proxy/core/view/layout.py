"""Applies a view to the client's own messages, and says what the result costs."""

from collections.abc import Mapping

from ..formats.message import Json
from ..history.history import History
from .template import render
from .view import Template, View


def sent_indices(view: View, length: int) -> list[int]:
    """The messages that stay messages of their own."""
    if not (cut := view.cut):
        return list(range(length))
    return [*range(cut.floor), *cut.kept, *range(cut.length, length)]


def tokens_of(view: View, history: History) -> int:
    noted = sum(note.script.tokens + 1 for note in view.notes)
    if not (cut := view.cut):
        start = history.billed_from
        thinking = history.thinking[max(start, view.thinking_from) :]
        return noted + sum(history.tokens[start:]) + sum(thinking)
    sent = sent_indices(view, len(history))
    signed = sum(history.thinking[index] for index in sent if index >= view.thinking_from)
    return noted + cut.tokens + sum(history.tokens[cut.length :]) + signed


def lay_out(view: View, history: History, raws: list[Json], memos: Mapping[str, str]) -> list[Json]:
    dialect, messages, cut = history.dialect, history.messages, view.cut
    edited = raws.copy()
    for clip in cut.clips if cut else ():
        part, text = messages[clip.message].parts[clip.part], render(clip.script, history, memos)
        edited[clip.message] = dialect.replace(edited[clip.message], part, text)
    for index in cut.uncited if cut else ():
        edited[index] = dialect.without_citations(edited[index])
    for note in view.notes:
        outlet, text = messages[note.message].outlet, render(note.script, history, memos)
        add = dialect.prepend if note.leads else dialect.append
        edited[note.message] = add(edited[note.message], outlet, text)

    def finished(indices: list[int]) -> list[Json]:
        stale = {i for i in indices if i < view.thinking_from and messages[i].signed}
        bare = (dialect.without_thinking(edited[i]) if i in stale else edited[i] for i in indices)
        return [raw for raw in bare if raw is not None]

    sent = sent_indices(view, len(raws))
    if not cut or not cut.opening:
        return finished(sent)
    sections = [
        render(section, history, memos) if isinstance(section, Template) else edited[section]
        for section in cut.opening
    ]
    # The earliest mark has the longest lifetime, so the marks that follow stay in order.
    left_out = messages[cut.floor : cut.kept[0] if cut.kept else cut.length]
    mark = next((message.mark for message in left_out if message.mark), None)
    opening = dialect.opening(sections, mark)
    return [*finished(sent[: cut.floor]), opening, *finished(sent[cut.floor :])]

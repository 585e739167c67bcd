"""How likely each span is to be needed again, judged from the span alone.

The cues are English. Text in other languages gets the plain salience of its kind.
"""

import re

from ..clients.client import Purpose, Voice
from ..history.history import History
from ..tuning import Tuning
from .rules import has_rule
from .sources import Call, Kind, Source

CHARS_PER_TOKEN = 4
QUESTION_CHARS, SHORT_ANSWER_CHARS = 900, 60
_ANNOUNCES = re.compile(
    r"(?i)\W*(?:(?:thought|good|great|ok|okay|perfect|excellent|right|done|wait)\W+)?"
    r"(?:(?:now|next|first|then|also|finally),? )?"
    r"(?:let me|let['’]s|i['’]ll|i will|i['’]m (?:going to|\w+ing)|i need to|still |now |next )"
)
_SENTENCE = re.compile(r"(?<=[.!?:])\s+")
_FINDS = re.compile(
    r"(?i)\b(?:because|since|so (?:i|we|the|it)|root cause|turns out|the (?:issue|problem|bug|fix"
    r"|reason|cause)|found|means|instead|rather than|fail\w*|decid\w*|cannot|can['’]t"
    r"|(?:does|do|did|is|are|was)(?:n['’]t| not)|not (?:yet|installed|available))\b"
)
_CODE_LINE = re.compile(r"(?m)^(?:```|\t| {4}(?![-*\d])|.*[{};]$)")


def salience(source: Source, start: int, text: str, history: History, tuning: Tuning) -> float:
    """Of the span `text`, which begins at `start` in its source's part."""
    kind, call = source.kind, source.call
    if kind is Kind.OUTPUT or kind is Kind.EDIT:
        if kind is Kind.EDIT:
            return tuning.written_file
        return tuning.read_file if source.file else tuning.other_output
    if kind is Kind.MENTION or kind is Kind.TODO:
        return 0.0
    if kind is Kind.RECORD:
        assert call
        return _of_record(call, tuning)
    if kind is Kind.REQUEST:
        whole = history.messages[source.message].parts[source.stretch.part].text
        if has_rule(whole, source.stretch.start, start, start + len(text)):
            return tuning.rule
    # A long text says most at its start, and what it asks or concludes at its end.
    before, after = start - source.stretch.start, source.stretch.end - start - len(text)
    depth = before if kind in (Kind.REPORT, Kind.SKILL) else min(before, 3 * after + before // 4)
    weight = _of_prose(source, text, history, tuning)
    if kind is Kind.REPLY and after < QUESTION_CHARS and _gets_short_answer(source, history):
        weight, depth = max(weight, tuning.reply) * tuning.answered, 0
    return weight / (1 + depth / CHARS_PER_TOKEN / tuning.depth)


def _gets_short_answer(reply: Source, history: History) -> bool:
    """Such as "the second one", which means nothing without the end of the reply."""
    after = reply.message + 1
    if after >= len(history) or not history.is_request(after):
        return False
    said = sum(s.end - s.start for s in history.segments[after] if s.voice is Voice.PERSON)
    ending = history.text(reply.message, reply.stretch)[-QUESTION_CHARS:]
    return said < SHORT_ANSWER_CHARS and ("?" in ending or "？" in ending)


def _of_record(call: Call, tuning: Tuning) -> float:
    purpose = call.action.purpose
    if purpose is Purpose.ACT:
        is_routine = call.outcome == "done" and (call.action.edits or not call.gist)
        return tuning.edit if is_routine else tuning.deed
    if purpose is Purpose.CHECK:
        return tuning.check
    return {Purpose.EDIT: tuning.edit, Purpose.TRACK: tuning.edit / 2}.get(purpose, 0.0)


def _of_prose(source: Source, text: str, history: History, tuning: Tuning) -> float:
    kind = source.kind
    if kind in (Kind.REQUEST, Kind.ANSWER, Kind.NOTICE):
        return tuning.request
    weight = {
        Kind.INSTRUCTION: tuning.instruction,
        Kind.PLAN: tuning.plan,
        Kind.SKILL: tuning.skill,
        Kind.ATTACHMENT: tuning.attachment,
        Kind.REPLY: tuning.reply,
        Kind.REMARK: tuning.remark,
        Kind.REPORT: tuning.report,
    }[kind]
    if kind is Kind.REPORT and source.call and source.call.action.purpose is not Purpose.DELEGATE:
        weight = tuning.fetched * (tuning.pointed_at if _is_pointed_at(source, history) else 1)
    if kind in (Kind.INSTRUCTION, Kind.SKILL, Kind.ATTACHMENT):
        return weight
    if 2 * len(_CODE_LINE.findall(text)) > text.strip().count("\n") + 1:
        return weight * tuning.code
    if kind in (Kind.REPLY, Kind.REMARK) and _FINDS.search(text):
        return weight * tuning.finding
    is_announcement = kind is Kind.REMARK and all(
        _ANNOUNCES.match(sentence) or _is_interjection(sentence)
        for sentence in _SENTENCE.split(text)
    )
    return tuning.announcement if is_announcement else weight


def _is_interjection(sentence: str) -> bool:
    return len(sentence) < 12 and not any(map(str.isdigit, sentence))


def _is_pointed_at(source: Source, history: History) -> bool:
    """Whether the person named what a call fetched."""
    assert source.call
    if source.file:
        return True  # or it would be plain output
    words = (word for given in source.call.action.arguments for word in given.text[:200].split())
    references = (word for word in words if any(map(str.isdigit, word)) or "/" in word)
    return any(history.was_named(word, source.message) for word in references)

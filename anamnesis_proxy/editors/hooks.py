"""What an editor's model is told at each moment of a session."""

import hashlib
from typing import Literal

from msgspec import Struct

from ..config.settings import Policy
from ..core.clients import outcomes
from ..core.view.template import defused
from ..embedding.static import StaticEmbedder, if_at_hand
from ..memory.entries import wording
from ..memory.memory import Memory
from ..memory.retrieval import relevance
from ..store.entries import PAST, Entry

NUDGE = (
    "That command failed, and no lesson matches. Once it is mended, if it could recur, a lesson can"
    " be recorded with the lesson_learn tool or: anamnesis learn --title TITLE --problem ERROR"
    " --fix FIX"
)
MOST_RECALLED, MOST_WITHDRAWN = 3, 100


class Moment(Struct):
    kind: Literal["start", "prompt", "failure"]
    text: str = ""
    given: list[str] = []  # the fingerprints of the texts that the session has had


class Answer(Struct):
    texts: list[str] = []
    notices: dict[str, str] = {}  # by the fingerprint of the text that each takes back


def answer(moment: Moment, memory: Memory, policy: Policy) -> Answer:
    if policy.mode != "on":
        return Answer()
    memory.follow_files()
    notices = _notices(memory, set(moment.given)) if moment.given else {}
    return Answer(_texts(moment, memory, policy), notices)


def _texts(moment: Moment, memory: Memory, policy: Policy) -> list[str]:
    """Facts and lessons are worded as the proxy words them, so that it can tell that they came."""
    if moment.kind == "failure":
        return advice_on_failure(memory, moment.text) if policy.lessons else []
    texts = [f"- {defused(pin)}\n" for pin in policy.pins]
    texts += map(wording.told, memory.pins() if policy.facts else ())
    if moment.kind == "start":
        return texts + [f"{defused(lesson_index(memory))}\n"] * policy.lessons
    indexes, embedder = memory.library.indexes(memory.scope, policy), _embedder(memory)

    def matches() -> list[relevance.Match]:
        return [m for index in indexes for m in relevance.for_words(index, moment.text, embedder)]

    return texts + _told(memory.library.current(memory.scope, matches))


def lesson_index(memory: Memory) -> str:
    return wording.lesson_index(memory.lessons(wording.START_LESSONS), memory.counts()["lessons"])


def advice_on_failure(memory: Memory, output: str) -> list[str]:
    lessons = memory.library.index(memory.scope, "lesson")
    matches = relevance.for_failure(lessons, outcomes.error_lines(output), _embedder(memory))
    return _told(matches) or [f"{NUDGE}\n"]


def fingerprint(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]


def _notices(memory: Memory, given: set[str]) -> dict[str, str]:
    """Tells of each entry that the session has had, and that has been retired or replaced since."""
    past = memory.entries.find(
        memory.scope, "latest change", MOST_WITHDRAWN, statuses=PAST, files=False
    )
    return {
        told: wording.withdrawal(entry, entry.status)
        for entry in reversed(past)
        if (told := fingerprint(wording.told(entry))) in given and not _holds(memory, entry)
    }


def _holds(memory: Memory, past: Entry) -> bool:
    """A pin that was set or lifted, or a fact that was remembered again, says the same."""
    current = memory.entries.in_force(memory.scope, past)
    return current is not None and current.content == past.content


def _told(matches: list[relevance.Match]) -> list[str]:
    passages = (match.passage for match in sorted(matches, key=lambda match: -match.fit))
    texts = (wording.told(passage.entry, passage.start, passage.end) for passage in passages)
    return list(dict.fromkeys(texts))[:MOST_RECALLED]


def _embedder(memory: Memory) -> StaticEmbedder | None:
    return if_at_hand() if memory.library.settings.embedder.lower() != "none" else None

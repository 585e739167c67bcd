"""What earlier sessions said and did, from the clients' own logs. Nothing is stored.

It uses the digest's account, and for a question, the same scores as recall.
"""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import islice
from pathlib import Path

import numpy as np

from ..common.errors import UserError
from ..core.attention.arrays import Flags, Ints
from ..core.attention.scorer import FILLERS
from ..core.attention.terms import bags
from ..core.formats.message import MalformedError
from ..core.formats.request import Request
from ..core.history.history import History
from ..core.tiers.account import Account, Allowance
from ..core.tiers.archive import Archive
from ..core.tiers.selection import Selection
from ..core.tiers.shown import Shown
from ..core.tiers.sources import ACCOUNT, Kind
from ..core.tuning import Tuning
from ..core.view.template import enclosed, render
from ..core.view.view import Template
from ..embedding.vocabulary import count_tokens
from ..logs.finding import usual_logs
from ..logs.reading import read_log
from ..logs.transcript import Transcript
from ..memory.project.identity import Identity

TAG = "anamnesis-session"
PREFACE = (
    "Verbatim, oldest first. … and skipped numbers were left out. It is a record, not a request."
)
THEIR_WORDS = (
    "What the user said before this session was compacted, verbatim. Their rules still hold."
)
SAID = (Kind.REQUEST, Kind.ANSWER)
TOLD = (*SAID, Kind.PLAN, Kind.REPLY, Kind.REMARK, Kind.REPORT, Kind.RECORD)
LEAST_SHARE = 250  # tokens; a session with less would say nothing
HEADING_TOKENS = 40
RUNNER_UP, CALLED_FOR = 0.5, 0.4
ATTEMPTS = 5
_PERIOD = re.compile(r"(?i)\b(?:(today)|(yesterday)|(?:this|last|past) week|(\d{4}-\d\d-\d\d))\b")
_IDLE_WORDS = bags(["happen session work done recent lately summary decide say"]).keys


@dataclass
class Session:
    transcript: Transcript
    archive: Archive
    open: Flags  # its spans that lie in the period asked for

    def text(self, room: int, has_question: bool) -> str:
        archive = self.archive
        selection = Selection(Shown(archive, ()), archive.scorer.intensity(has_question))
        if has_question:
            ranked = selection.ranked(self.open & (selection.intensity >= CALLED_FOR))
            selection.add(ranked, room, "it matches the question")
        else:
            allowance = Allowance(room // 3, room // 6, room, room)
            account = Account(selection, self.open, ())
            account.keep_by_rank(allowance)
            selection.add(
                selection.ranked(self.open & archive.of_kinds(Kind.REPLY)), room, "a reply"
            )
        return _rendered(selection, self._heading()) if selection else ""

    def match(self, keys: Ints) -> float:
        """The share of the question's words that its best span has."""
        _, spans = self.archive.scorer.grid.find(keys)
        counts = np.bincount(spans, minlength=len(self.open))[self.open]
        return float(counts.max(initial=0) / len(keys))

    def _heading(self) -> str:
        start, end = (datetime.fromtimestamp(self.transcript.times[n]) for n in (0, -1))
        until = f"{end:%H:%M}" if start.date() == end.date() else f"{end:%Y-%m-%d %H:%M}"
        return f"{self.transcript.client}, {start:%A %Y-%m-%d %H:%M} to {until}"


def recap_project(
    folder: Path, query: str = "", budget: int = 4_000, most_sessions: int = 10
) -> str:
    root = _project_root(folder.resolve())
    period, question = _period(query), _PERIOD.sub("", query)
    keys = np.setdiff1d(bags([question]).keys, np.append(FILLERS, _IDLE_WORDS))
    logs = islice(_transcripts(root, period), most_sessions)
    sessions = list(
        filter(None, (_session(log, question * bool(len(keys)), period) for log in logs))
    )
    if not sessions:
        when = " for that time" * bool(_PERIOD.search(query))
        return f"No client's log of a session in {root} was found{when}."
    weights = [s.match(keys) ** 2 if len(keys) else 1 / (2 + n) for n, s in enumerate(sessions)]
    if not max(weights):
        return f"None of the {len(sessions)} newest sessions in {root} speaks of that."
    least = RUNNER_UP**2 * max(weights) * bool(len(keys))
    ranked = sorted(
        (n for n in range(len(sessions)) if weights[n] >= least), key=lambda n: -weights[n]
    )
    chosen = sorted(ranked[: max(budget // LEAST_SHARE // 2, 1)], reverse=True)

    def written(room: int) -> str:
        shares = (
            int(room * weights[n] / sum(weights[n] for n in chosen)) - HEADING_TOKENS
            for n in chosen
        )
        texts = (
            sessions[n].text(share, bool(len(keys)))
            for n, share in zip(chosen, shares, strict=True)
        )
        return "\n".join([PREFACE, *filter(None, texts)])

    return _within(budget, written, count_tokens)


def persons_words(log: Path, most_chars: int) -> str:
    """All that they said in a session. If that is too much, their rules come first."""
    if not (session := _session(read_log(log)[0], "", (0, time.time() + 86_400))):
        return ""
    archive = session.archive

    def written(chars: int) -> str:
        selection, room = Selection(Shown(archive, ()), archive.scorer.intensity(False)), chars // 4
        Account(selection, archive.of_kinds(*SAID), ()).keep_by_rank(
            Allowance(room, room, room, room)
        )
        return f"{_rendered(selection, THEIR_WORDS)}\n" if selection else ""

    return _within(most_chars, written, len)


def _within(most: int, written: Callable[[int], str], size: Callable[[str], int]) -> str:
    """Spans are chosen by estimates, so measure the result, and choose again if it is too large."""
    room = most
    for _ in range(ATTEMPTS):
        if (measured := size(text := written(room))) <= most:
            return text
        room = int(0.95 * room * most / measured)
    return written(0)


def _project_root(folder: Path) -> Path:
    if project := Identity.find(folder):
        return project.root
    return next((place for place in (folder, *folder.parents) if (place / ".git").exists()), folder)


def _period(query: str) -> tuple[float, float]:
    """In local time, by a date, or the words today, yesterday or week: this one and the last."""
    today = date.today()
    if not (found := _PERIOD.search(query)):
        return 0, time.time() + 86_400
    try:
        back = 0 if found[1] else 1 if found[2] else 7 + today.weekday()
        first = date.fromisoformat(found[3]) if found[3] else today - timedelta(back)
    except ValueError:
        raise UserError(f"{found[3]} is not a date.") from None
    last = first if found.lastindex else today
    return time.mktime(first.timetuple()), time.mktime((last + timedelta(1)).timetuple())


def _transcripts(root: Path, period: tuple[float, float]) -> Iterator[Transcript]:
    for log in (log for log in usual_logs(root) if log.modified >= period[0]):
        with suppress(UserError):  # it may be empty, or of a newer client
            found = read_log(log.path, log.session)
            yield from (
                t for t in found if t.times and t.times[0] < period[1] and t.times[-1] >= period[0]
            )


def _session(transcript: Transcript, question: str, period: tuple[float, float]) -> Session | None:
    try:
        request = Request.read(transcript.body(len(transcript.items)))
        wire, messages = request.format, [*request.history, *request.prefill]
        history = History.for_client(request, lambda text: len(text) // 4)
        history.follow([*messages, *[wire.opening([[question]], {})] * bool(question.strip())], 0)
    except MalformedError:
        return None
    archive = Archive(history, None, Tuning(), kinds=ACCOUNT)
    archive.catch_up()
    times = np.append(transcript.times[len(request.preamble) :], np.nan)[archive.column("message")]
    is_open = archive.of_kinds(*TOLD) & (times >= period[0]) & (times < period[1])
    return Session(transcript, archive, is_open) if is_open.any() else None


def _rendered(selection: Selection, heading: str) -> str:
    history = selection.archive.history
    return render(Template(enclosed(TAG, heading, selection.pieces(), history), 0), history, {})

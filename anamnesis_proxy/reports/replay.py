"""Plays saved conversations through the rewriter, with a store of their own that is thrown away."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.attention.terms import CODE_LIKE
from ..core.clients.actions import telling_lines
from ..core.clients.reader import reader_for
from ..core.formats.message import Argument, Json, MalformedError, Text, ToolCall
from ..core.formats.request import Request
from ..core.history.history import History, read
from ..core.history.spans import LINE_NUMBER
from ..core.policy.profile import Profile
from ..engine.rewriter import Rewriter
from ..errors import UserError
from ..memory.wording import shortened
from ..settings import Settings
from .logs import Transcript
from .prices import Prices, cache_seconds, listed
from .records import Record

ASSUMED_MODEL = "claude-sonnet-4-5"
TOLERABLE_MISSES, WORTHWHILE_SAVING = 0.03, 0.05
LABEL_CHARS = 90
_NAME = re.compile(r"\w[\w./-]{4,200}\w")


@dataclass
class Call:
    length: int  # of the history before it
    borrowed: set[str]  # the names and lines of the history that its tool calls use


@dataclass
class Conversation:
    transcript: Transcript
    model: str
    is_priced: bool
    calls: list[Call]
    labels: list[str]


@dataclass
class Summary:
    budget: int | None
    calls: int
    tokens_in: int
    tokens_out: int
    cost_without: float
    cost_with: float
    cuts: int
    missed_calls: int


@dataclass
class Run:
    """All the conversations, at one budget."""

    budget: int | None
    records: list[list[Record]] = field(default_factory=list)
    misses: int = 0

    def summary(self) -> Summary:
        reports = [record.report for each in self.records for record in each]
        costs = [record.costs for each in self.records for record in each]
        return Summary(
            self.budget,
            calls=len(reports),
            tokens_in=sum(report.tokens_in for report in reports),
            tokens_out=sum(report.tokens_out for report in reports),
            cost_without=round(sum(cost.without for cost in costs), 6),
            cost_with=round(sum(cost.with_us for cost in costs), 6),
            cuts=sum(report.is_cut for report in reports),
            missed_calls=self.misses,
        )

    @property
    def saving(self) -> float:
        total = self.summary()
        return 1 - total.cost_with / total.cost_without if total.cost_without else 0.0

    @property
    def miss_rate(self) -> float:
        return self.misses / sum(map(len, self.records))


def prepare(transcript: Transcript, model: str | None) -> Conversation:
    try:
        request = Request.read(transcript.body(len(transcript.items)))
        history = History(request.format, reader_for(next(request.frame_texts(), "")), len)
        history.follow(request.history, 0)
    except (MalformedError, RecursionError) as error:
        raise UserError(f"{transcript.name}: {error}.") from None
    model = model or str(transcript.frame.get("model") or "")
    is_priced = bool(listed(model).get("input_cost_per_token"))
    calls = list(_calls(history, len(request.preamble)))
    if not calls:
        raise UserError(f"{transcript.name}: it holds no request.")
    labels = [_label(history, index) for index in range(len(history))]
    return Conversation(transcript, model if is_priced else ASSUMED_MODEL, is_priced, calls, labels)


def play(conversations: list[Conversation], budget: int | None, advance: Callable[[], None]) -> Run:
    run = Run(budget)
    for conversation in conversations:
        model, transcript = conversation.model, conversation.transcript
        profile = Profile(model, cache_seconds=cache_seconds(model))
        prices = Prices.of(listed(model))
        run.records.append(records := [])
        with TemporaryDirectory() as home:
            own = {"home": Path(home), "database_url": None, "mode": "on", "capture": False}
            rewriter = Rewriter(Settings.from_config().model_copy(update=own | {"budget": budget}))
            rewriter.ready()
            for call in conversation.calls:
                sent, now = transcript.body(call.length), transcript.times[call.length - 1]
                body, report = rewriter.rewrite(sent, now=now, profile=profile)
                records.append(Record(report, now, model, prices))
                if call.borrowed and report.tiers.cold:
                    shown = _text_of(body)
                    run.misses += not all(item in shown for item in call.borrowed)
                advance()
            rewriter.chores.finish()
    return run


def recommended(runs: list[Run]) -> Run | None:
    """The cheapest of those that seldom miss, or else the one that misses least."""
    worthwhile = [run for run in runs if run.saving >= WORTHWHILE_SAVING]
    careful = [run for run in worthwhile if run.miss_rate <= TOLERABLE_MISSES]
    best = max(careful, key=lambda run: run.saving, default=None)
    return best or min(worthwhile, key=lambda run: run.miss_rate, default=None)


def _calls(history: History, offset: int) -> Iterator[Call]:
    messages = history.messages
    names: set[str] = set()
    lines: set[str] = set()
    borrowed: set[str] = set()
    known_names, known_lines = set[str](), set[str]()
    for index, message in enumerate(messages):
        if message.role != "assistant" or not index or messages[index - 1].role != "assistant":
            known_names |= names
            known_lines |= lines
            names, lines = set(), set()
            if message.role == "assistant" and index:
                yield Call(offset + index, borrowed := set())
        for part in (part for part in message.parts if isinstance(part, Text | Argument)):
            found = {name for name in _NAME.findall(part.text) if CODE_LIKE.search(name)}
            if isinstance(part, Argument):
                borrowed |= found & known_names
            names |= found
            lines.update(telling_lines(LINE_NUMBER.sub("", part.text)))
        for action in history.actions(index).values():
            borrowed.update(*(edit.removed & known_lines for edit in action.edits))
    if messages[-1].role != "assistant":
        yield Call(offset + len(messages), set())


def _text_of(body: Json) -> str:
    request = Request.read(body)
    messages = (read(request.format, raw) for raw in request.history)
    return "\n".join([*request.frame_texts(), *(part.text for m in messages for part in m.parts)])


def _label(history: History, index: int) -> str:
    message = history.messages[index]
    calls = [part.text[:300] for part in message.parts if isinstance(part, ToolCall)]
    said = " ".join(calls or [part.text[:300] for part in message.parts[:3]])
    return shortened(f"{message.role}: {said}", LABEL_CHARS).encode(errors="replace").decode()

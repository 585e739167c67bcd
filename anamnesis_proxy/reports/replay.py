"""Plays saved conversations through the rewriter, with a store of their own that is thrown away."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import accumulate
from pathlib import Path
from tempfile import TemporaryDirectory

from ..core.clients.reader import reader_for
from ..core.formats.message import Json, MalformedError, ToolCall
from ..core.formats.request import Request
from ..core.history.history import MESSAGE_TOKENS, History
from ..core.policy.caching import LONG_SECONDS, as_requested
from ..core.policy.profile import Profile
from ..embedding.vocabulary import count_tokens
from ..engine.report import Report
from ..engine.rewriter import Rewriter
from ..errors import UserError
from ..memory.wording import shortened
from ..settings import Settings
from . import losses
from .costs import Costs, Side, beside, costs
from .logs import Transcript
from .metering import Fit, fit
from .records import Record
from .tariffs import Tariff

ASSUMED_MODEL = "claude-sonnet-4-5"
TOLERABLE_MISSES, WORTHWHILE_SAVING, ENOUGH_WORDS = 0.03, 0.05, 0.99
LABEL_CHARS = 90


@dataclass
class Conversation:
    transcript: Transcript
    tariff: Tariff
    is_priced: bool
    preamble: int  # the transcript's items before its history
    calls: list[losses.Call]
    said: list[tuple[int, str]]  # the person's lines
    labels: list[str]
    fit: Fit

    @property
    def profile(self) -> Profile:
        # A log has no marks, so what the client's marks would allow is taken as given.
        profile = replace(self.tariff.profile(ratio=self.fit.ratio), needs_marks=False)
        return as_requested(profile, LONG_SECONDS * self.transcript.is_long_lived, is_marked=True)

    def body(self, length: int) -> Json:
        """With a stand-in of the right size for what the log lacks."""
        body = self.transcript.body(self.preamble + length)
        hidden = [{"description": " the" * self.fit.hidden}]
        return body | {"functions": hidden} if self.fit.hidden else body


class ReplayedCall(Record):
    """Without us, it cost what its log says."""

    follows_compaction: bool = False  # so its usage is of a shorter history than we replay

    @property
    def costs(self) -> Costs:
        report, usage = self.report, self.usage
        if not usage:
            return costs(report, self.prices)
        paid = self.prices.paid(usage)
        if report.action == "untouched" and not self.follows_compaction:
            return Costs(paid, paid)
        scale = 1 if self.follows_compaction else usage.total / report.tokens_in
        logged = Side(usage.total, report.cached_untouched * scale * (not self.follows_compaction))
        ours, frame = Side(report.tokens_out, report.cached).scaled(scale), report.tiers.fixed
        return Costs(paid, beside(usage, logged, ours, frame * scale, report.expired, self.prices))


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
    measured: int  # calls with the log's own usage
    words_kept: float  # the share of the person's own words that arrive, over all calls


@dataclass
class Run:
    """All the conversations, at one budget."""

    budget: int | None
    records: list[list[Record]] = field(default_factory=list)
    misses: int = 0
    said: int = 0  # characters, summed over the calls
    unheard: int = 0

    def summary(self) -> Summary:
        records = [record for each in self.records for record in each]
        return Summary(
            self.budget,
            calls=len(records),
            tokens_in=sum(r.usage.total if r.usage else r.report.tokens_in for r in records),
            tokens_out=sum(record.report.tokens_out for record in records),
            cost_without=round(sum(record.costs.without for record in records), 6),
            cost_with=round(sum(record.costs.with_us for record in records), 6),
            cuts=sum(record.report.is_cut for record in records),
            missed_calls=self.misses,
            measured=sum(record.usage is not None for record in records),
            words_kept=round(self.words_kept, 4),
        )

    @property
    def saving(self) -> float:
        total = self.summary()
        return 1 - total.cost_with / total.cost_without if total.cost_without else 0.0

    @property
    def miss_rate(self) -> float:
        return self.misses / sum(map(len, self.records))

    @property
    def words_kept(self) -> float:
        return 1 - self.unheard / self.said if self.said else 1.0

    def judge(
        self, conversation: Conversation, call: losses.Call, body: Json, report: Report
    ) -> None:
        said = [line for index, line in conversation.said if index < call.length]
        self.said += sum(map(len, said))
        if report.tiers.cold:
            shown = losses.text_of(body)
            lines = set(map(str.strip, shown.splitlines()))
            self.misses += not all(item in shown for item in call.borrowed)
            self.unheard += sum(
                len(line) for line in said if line not in lines and line not in shown
            )


def prepare(transcript: Transcript, model: str | None) -> Conversation:
    try:
        request = Request.read(transcript.body(len(transcript.items)))
        frame = list(request.frame_texts())
        history = History(request.format, reader_for("".join(frame[:1])), count_tokens)
        history.follow([*request.history, *request.prefill], 0)
    except (MalformedError, RecursionError) as error:
        raise UserError(f"{transcript.name}: {error}.") from None
    if not (calls := list(losses.calls(history))):
        raise UserError(f"{transcript.name}: it holds no request.")
    tariff = Tariff.of(model or str(transcript.frame.get("model") or ""))
    is_priced, preamble = bool(tariff.prices.fresh), len(request.preamble)
    fixed = sum(count_tokens(text) + MESSAGE_TOKENS for text in frame)
    sizes = [
        *accumulate(map(sum, zip(history.tokens, history.thinking, strict=True)), initial=fixed)
    ]
    return Conversation(
        transcript,
        tariff if is_priced else Tariff.of(ASSUMED_MODEL),
        is_priced,
        preamble,
        calls,
        losses.persons_lines(history),
        [_label(history, index) for index in range(len(history))],
        fit({preamble + call.length: sizes[call.length] for call in calls}, transcript.usage),
    )


def play(conversations: list[Conversation], budget: int | None, advance: Callable[[], None]) -> Run:
    run = Run(budget)
    own = {"database_url": None, "mode": "on", "capture": False, "holdout": 0, "budget": budget}
    for conversation in conversations:
        run.records.append(records := [])
        profile, times = conversation.profile, conversation.transcript.times
        with TemporaryDirectory() as home:
            rewriter = Rewriter(
                Settings.from_config().model_copy(update=own | {"home": Path(home)})
            )
            rewriter.ready()
            for call in conversation.calls:
                now = times[conversation.preamble + call.length - 1]
                body, report = rewriter.rewrite(
                    conversation.body(call.length), now=now, profile=profile
                )
                records.append(_record(conversation, call, report, now))
                run.judge(conversation, call, body, report)
                advance()
            rewriter.chores.finish()
    return run


def recommended(runs: list[Run]) -> Run | None:
    """The cheapest of those that keep the person's words and seldom miss, or else the closest."""
    worthwhile = [run for run in runs if run.saving >= WORTHWHILE_SAVING]
    heard = [run for run in worthwhile if run.words_kept >= ENOUGH_WORDS] or worthwhile
    careful = [run for run in heard if run.miss_rate <= TOLERABLE_MISSES]
    best = max(careful, key=lambda run: run.saving, default=None)
    return best or min(heard, key=lambda run: run.miss_rate, default=None)


def _record(conversation: Conversation, call: losses.Call, report: Report, now: float) -> Record:
    transcript, tariff = conversation.transcript, conversation.tariff
    length, compacted_at = conversation.preamble + call.length, conversation.fit.compacted_at
    return ReplayedCall(
        report,
        now,
        tariff.model,
        tariff.long_lived if transcript.is_long_lived else tariff.prices,
        usage=transcript.usage.get(length),
        answered=not transcript.usage or length in transcript.usage,
        follows_compaction=compacted_at is not None and length >= compacted_at,
    )


def _label(history: History, index: int) -> str:
    message = history.messages[index]
    calls = [part.text[:300] for part in message.parts if isinstance(part, ToolCall)]
    said = " ".join(calls or [part.text[:300] for part in message.parts[:3]])
    return shortened(f"{message.role}: {said}", LABEL_CHARS).encode(errors="replace").decode()

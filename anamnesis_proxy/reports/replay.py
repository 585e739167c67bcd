"""Plays saved conversations through the rewriter, with a store of their own that is thrown away."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ..config.settings import Settings
from ..core.formats.message import Json
from ..core.policy.caching import LONG_SECONDS
from ..engine.report import Report
from ..engine.rewriter import Rewriter
from . import losses
from .costs import Costs, Side, beside, costs
from .playlist import Playlist, Step
from .records import Record
from .texts import Runs, Texts

TOLERABLE_MISSES, WORTHWHILE_SAVING, ENOUGH_WORDS = 0.03, 0.05, 0.99
SHOWN_MISSES = 5


class ReplayedCall(Record):
    """Without us, it cost what its log says."""

    follows_compaction: bool = False  # so its usage is of a shorter history than we replay

    @property
    def tokens_sent(self) -> int:
        """On the scale of the log's own usage."""
        report, usage = self.report, self.usage
        if not usage or self.follows_compaction:
            return report.tokens_out
        return round(report.tokens_out * usage.total / report.tokens_in)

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


class Played(NamedTuple):
    record: ReplayedCall
    missed: list[str]  # the names and lines that its reply went on to use, and that it lacked
    original: Runs  # these two only if the texts are kept
    sent: Runs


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
    calls: list[list[Played]] = field(default_factory=list)  # by conversation
    said: int = 0  # characters, summed over the calls
    unheard: int = 0

    def summary(self) -> Summary:
        records = [call.record for each in self.calls for call in each]
        return Summary(
            self.budget,
            calls=len(records),
            tokens_in=sum(r.usage.total if r.usage else r.report.tokens_in for r in records),
            tokens_out=sum(record.tokens_sent for record in records),
            cost_without=round(sum(record.costs.without for record in records), 6),
            cost_with=round(sum(record.costs.with_us for record in records), 6),
            cuts=sum(record.report.is_cut for record in records),
            missed_calls=self.misses,
            measured=sum(record.usage is not None for record in records),
            words_kept=round(self.words_kept, 4),
        )

    @property
    def misses(self) -> int:
        return sum(bool(call.missed) for each in self.calls for call in each)

    @property
    def saving(self) -> float:
        total = self.summary()
        return 1 - total.cost_with / total.cost_without if total.cost_without else 0.0

    @property
    def miss_rate(self) -> float:
        return self.misses / sum(map(len, self.calls))

    @property
    def words_kept(self) -> float:
        return 1 - self.unheard / self.said if self.said else 1.0

    def judge(self, step: Step, body: Json, report: Report) -> list[str]:
        """Count the person's words that the call lacked. Returns what else it missed."""
        said = [line for index, line in step.said if index < step.length]
        self.said += sum(map(len, said))
        if not report.tiers.cold:
            return []
        shown = losses.text_of(body)
        lines = set(map(str.strip, shown.splitlines()))
        self.unheard += sum(len(line) for line in said if line not in lines and line not in shown)
        return sorted(item for item in step.borrowed if item not in shown)[:SHOWN_MISSES]


def play(
    playlists: list[Playlist],
    budget: int | None,
    advance: Callable[[], None],
    texts: Texts | None = None,
) -> Run:
    run = Run(budget)
    own = {"database_url": None, "mode": "on", "capture": False, "holdout": 0, "budget": budget}
    for playlist in playlists:
        run.calls.append(calls := [])
        profile = playlist.profile
        with TemporaryDirectory() as home:
            settings = Settings.from_config().model_copy(update=own | {"home": Path(home)})
            rewriter = Rewriter(settings)
            rewriter.ready()
            for step in playlist.steps:
                body, report = rewriter.rewrite(playlist.body(step), now=step.time, profile=profile)
                original, sent = (texts.add(step.body), texts.add(body)) if texts else ([], [])
                missed = run.judge(step, body, report)
                calls.append(Played(_record(playlist, step, report), missed, original, sent))
                advance()
            rewriter.close()
    return run


def recommended(runs: list[Run]) -> Run | None:
    """The cheapest of those that keep the person's words and seldom miss, or else the closest."""
    worthwhile = [run for run in runs if run.saving >= WORTHWHILE_SAVING]
    heard = [run for run in worthwhile if run.words_kept >= ENOUGH_WORDS] or worthwhile
    careful = [run for run in heard if run.miss_rate <= TOLERABLE_MISSES]
    best = max(careful, key=lambda run: run.saving, default=None)
    return best or min(heard, key=lambda run: run.miss_rate, default=None)


def _record(playlist: Playlist, step: Step, report: Report) -> ReplayedCall:
    tariff = playlist.tariff
    is_long = playlist.transcript.is_long_lived or report.asked_seconds >= LONG_SECONDS
    return ReplayedCall(
        report,
        step.time,
        tariff.model,
        tariff.long_lived if is_long else tariff.prices,
        usage=step.usage,
        answered=step.answered,
        follows_compaction=step.follows_compaction,
    )

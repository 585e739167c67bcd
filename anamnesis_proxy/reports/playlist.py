"""Turns a saved conversation into the requests to replay, each with what it is judged by."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ..common.errors import UserError
from ..core.formats.message import Json, MalformedError
from ..core.formats.request import Request
from ..core.history.history import MESSAGE_TOKENS, History
from ..core.policy.caching import LONG_SECONDS, as_requested
from ..core.policy.prices import Usage
from ..core.policy.profile import Profile
from ..embedding.vocabulary import count_tokens
from ..logs.transcript import SECONDS_APART, Transcript
from . import losses
from .metering import Fit, fit
from .tariffs import Tariff

ASSUMED_MODEL = "claude-sonnet-4-5"


@dataclass(slots=True)
class Step:
    """One request."""

    source: Transcript  # whose first `length` items it sends
    length: int
    time: float
    borrowed: set[str]  # the names and lines of the history that its reply goes on to use
    said: list[tuple[int, str]]  # the person's lines in all of `source`, with their items
    usage: Usage | None = None
    answered: bool = True
    follows_compaction: bool = False  # so its usage is of a shorter history than we replay

    @property
    def body(self) -> Json:
        return self.source.body(self.length)


@dataclass
class Playlist:
    transcript: Transcript
    tariff: Tariff
    is_priced: bool
    steps: list[Step]
    fit: Fit

    @property
    def profile(self) -> Profile:
        profile = self.tariff.profile(ratio=self.fit.ratio)
        if self.transcript.bodies:
            return profile
        # A log has no marks, so what the client's marks would allow is taken as given.
        profile = replace(profile, needs_marks=False)
        return as_requested(profile, LONG_SECONDS * self.transcript.is_long_lived, is_marked=True)

    def body(self, step: Step) -> Json:
        """With a stand-in of the right size for what the log lacks."""
        hidden = [{"description": " the" * self.fit.hidden}]
        return step.body | {"functions": hidden} if self.fit.hidden else step.body


def prepare(transcript: Transcript, model: str | None) -> Playlist:
    try:
        steps, found = (
            (_as_sent(transcript), Fit()) if transcript.bodies else _as_logged(transcript)
        )
    except (MalformedError, RecursionError) as error:
        raise UserError(f"{transcript.name}: {error}.") from None
    if not steps:
        raise UserError(f"{transcript.name}: it holds no request.")
    tariff = Tariff.of(model or str(steps[-1].source.frame.get("model") or ""))
    is_priced = bool(tariff.prices.fresh)
    tariff = tariff if is_priced else Tariff.of(ASSUMED_MODEL)
    return Playlist(transcript, tariff, is_priced, steps, found)


def _as_logged(transcript: Transcript) -> tuple[list[Step], Fit]:
    """A request before each reply."""
    request = Request.read(transcript.body(len(transcript.items)))
    history, first = History.of(request, count_tokens), len(request.preamble)
    frame = sum(count_tokens(text) + MESSAGE_TOKENS for text in request.frame_texts())
    sizes = [frame + history.total(0, end) for end in range(len(history) + 1)]
    calls, said, usage = list(losses.calls(history)), _said(history, first), transcript.usage
    found = fit({first + call.length: sizes[call.length] for call in calls}, usage)
    steps = [
        Step(
            transcript,
            length := first + call.length,
            transcript.times[length - 1],
            call.borrowed,
            said,
            usage.get(length),
            answered=not usage or length in usage,
            follows_compaction=found.compacted_at is not None and length >= found.compacted_at,
        )
        for call in calls
    ]
    return steps, found


def _as_sent(transcript: Transcript) -> list[Step]:
    steps: list[Step] = []
    for chain in _chains(list(map(Request.read, transcript.bodies))):
        history, first = History.of(chain[-1], count_tokens), len(chain[-1].preamble)
        borrowed, said = dict(losses.calls(history)), _said(history, first)
        for request in chain:
            items = [*request.preamble, *request.history, *request.prefill]
            source = Transcript(request.body, request.format.history_key, items=items)
            used = borrowed.get(len(request.history), set())
            steps.append(Step(source, len(items), SECONDS_APART * len(steps), used, said))
    return steps


def _chains(requests: list[Request]) -> Iterator[list[Request]]:
    """Runs in which each request continues the last. Its marks may have moved."""
    chain = requests[:1]
    for before, request in pairwise(requests):
        pairs = zip(before.history, request.history, strict=False)
        changed = (map(request.format.read_any, pair) for pair in pairs if pair[0] != pair[1])
        is_longer = len(request.history) >= len(before.history)
        if not is_longer or any(old.fingerprint() != new.fingerprint() for old, new in changed):
            yield chain
            chain = []
        chain.append(request)
    yield chain


def _said(history: History, first: int) -> list[tuple[int, str]]:
    return [(first + index, line) for index, line in losses.persons_lines(history)]

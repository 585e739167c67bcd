"""Fills the digest that stands for the messages that a cut leaves out."""

from itertools import islice

from ..attention.arrays import Floats
from ..formats.message import Voice
from .archive import Archive, Source
from .names import add_names
from .selection import Selection
from .shown import Shown
from .standing import Instruction

FOLLOW_UPS = 3
INTENSE = "among the most intense"
# The most that each may take of the digest.
TASK_SHARE, REQUESTS_SHARE, ACTIONS_SHARE, NAMES_SHARE = 0.12, 0.08, 0.06, 0.55


class Digest(Selection):
    """Each kind of content has a share of the room, and what it leaves goes to the next."""

    def __init__(self, shown: Shown) -> None:
        super().__init__(shown)
        self.yielded = 0
        self.warm_tokens = 0

    def add_standing(self, instructions: list[Instruction], limit: int) -> None:
        self.reason = "a standing instruction"
        for source, quotes, tokens in instructions:
            if self.spent + self.header_cost(source) + tokens <= limit:
                self.add_quotes(source, quotes, tokens)
                for quote in quotes:
                    if len(quotes) > 1 or quote == self.archive.quote(source.spans.start):
                        self.shown.add_spans(self.archive.spans_in(quote))
            else:
                self.yielded += 1

    def fill(self, intensity: Floats, limit: int, most_names: int) -> None:
        archive, room = self.archive, max(limit - self.spent, 0)
        evicted = [s for s in archive.sources if s.spans and not self.shown.spans[s.spans.start]]
        start = self.spent
        self.reason = "the task that a short request may continue"
        self.add_spans(_task(archive), self.spent + int(TASK_SHARE * room), patience=1)
        self.reason = "an earlier request, or its outcome"
        self.add_spans(_requests(archive), self.spent + int(REQUESTS_SHARE * room))
        self._add_actions(evicted, self.spent + int(ACTIONS_SHARE * room))
        self.warm_tokens = self.spent - start

        # The spans go first, since a name that one of them shows needs no line of its own.
        has_tools = any(source.call for source in evicted)
        for_names = min(int(NAMES_SHARE * room), most_names) if has_tools else 0
        ranked = iter(self.ranked(intensity))
        self.reason = INTENSE
        self.add_spans(ranked, limit - for_names)
        if has_tools:
            start = self.spent
            self.reason = "it mentions names in play"
            add_names(self, limit)
            self.warm_tokens += self.spent - start
            self.reason = INTENSE
            self.add_spans(ranked, limit)

    def _add_actions(self, evicted: list[Source], limit: int) -> None:
        """One line for each of the latest calls, so that the model knows what it has done."""
        self.reason = "one of the latest actions"
        for source in reversed(evicted):
            if source.voice is Voice.ARGUMENT and source.call:
                if self.spent + self.header_cost(source) > limit:
                    return
                self.add_stub(source)


def _task(archive: Archive) -> range:
    """If the latest requests are short, such as "go on", the long one before them."""
    if not any(source.call for source in archive.sources):
        return range(0)
    requests = (source for source in reversed(archive.sources) if source.voice is Voice.PERSON)
    return next((s.spans for s in islice(requests, FOLLOW_UPS + 1) if len(s.spans) > 1), range(0))


def _requests(archive: Archive) -> list[int]:
    """The first span of each request that led to work, and of the reply that ended the work."""
    numbers: list[int] = []
    request = reply = None
    worked = False
    for source in archive.sources:
        if source.voice is Voice.PERSON and source.spans:
            if worked and reply:
                numbers.append(reply.spans.start)
            request, reply, worked = source, None, False
        elif source.voice is Voice.MODEL and source.spans:
            reply = source
        elif source.call:
            if request:
                numbers.append(request.spans.start)
            request, reply, worked = None, None, True
    return numbers[:1] + numbers[:0:-1]  # the first sets the scene; then the newest first

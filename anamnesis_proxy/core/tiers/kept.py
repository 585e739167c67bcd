"""The messages that a cut keeps whole, in a shape that every provider accepts.

After the cut the history is one user message, then whole turns that start with a reply. So roles
alternate, and no call is parted from its result or from its reasoning.
"""

from dataclasses import dataclass, field
from itertools import pairwise

from ..formats.message import Message, Voice
from ..history.history import History

SHORT_REMINDER = 2_000  # characters; it may be all that the model has to answer
RECENT_MESSAGES = 5  # the newest, and the two exchanges before it


@dataclass(slots=True)
class KeptMessages:
    history: History
    floor: int
    request: int | None  # the person's newest
    start: int  # of the recent turns
    lifted: set[int] = field(default_factory=set)  # user messages that join the opening
    early: set[int] = field(default_factory=set)  # whole turns and system messages before `start`
    earliest: int = 0  # no turn before this may follow the opening
    thinking_from: int = 0

    @classmethod
    def required(
        cls, history: History, binds_thinking: bool, thinking_leads: bool
    ) -> "KeptMessages":
        floor = history.floor
        user = history.newest(lambda message: message.role == "user", floor)
        request = history.newest(lambda message: message.is_request, floor)
        start = next(history.turn_starts(floor), floor if user is None else user + 1)
        skeleton = cls(
            history, floor, request, start, {i for i in (user, request) if i is not None}
        )
        skeleton.early, skeleton.earliest = _in_force(history, floor), floor
        skeleton.thinking_from = len(history)
        if not binds_thinking:  # the open loop keeps its thinking, and may have to begin with it
            loop = history.newest(lambda message: message.role == "user" and not message.closes)
            skeleton.thinking_from = loop or 0
            starts = [i for i in history.turn_starts(floor) if i > skeleton.thinking_from][::-1]
            if thinking_leads and starts and history.messages[starts[0]].signed:
                skeleton.earliest = starts[0]
                if len(starts) > 1:  # a lone turn is kept as the recent one
                    skeleton.early.update(range(starts[0], starts[1]))
        return skeleton

    @property
    def opening(self) -> list[int]:
        return sorted(i for i in self.lifted if i < self.start and i not in self.early)

    @property
    def kept(self) -> list[int]:
        early = sorted(index for index in self.early if index < self.start)
        return [*early, *range(self.start, len(self.history))]

    def tokens(self) -> int:
        """Without signed thinking."""
        history, tokens = self.history, self.history.tokens
        head = sum(tokens[history.billed_from : self.floor])
        return head + sum(map(tokens.__getitem__, self.kept)) + sum(map(self._lifted, self.opening))

    def thinking(self) -> int:
        sent = [*range(self.floor), *self.kept]
        return sum(self.history.thinking[index] for index in sent if index >= self.thinking_from)

    def lift_whole_request(self, most: int) -> None:
        """A request may come as several messages in a row."""
        index = last = self.request or 0
        while index > self.floor and self.history.total(index - 1, last) <= most:
            message = self.history.messages[index := index - 1]
            if message.role != "user" or message.closes:
                return
            self.lifted.add(index)

    def keep_tool_searches(self, most: int) -> int:
        """A deferred tool goes with the turn that loaded it. Returns the tokens that were added."""
        history, spent = self.history, 0
        if history.newest(_is_tool_search, self.earliest) is None:
            return 0
        for end, start in pairwise(history.turn_starts(self.earliest)):
            size, turn = history.total(start, end), history.messages[start:end]
            # It will follow the newest request, so an older one or a document cannot come along.
            can_move = not any(message.role == "user" or message.is_source for message in turn)
            if spent + size <= most and can_move and any(map(_is_tool_search, turn)):
                self.early.update(range(start, end))
                spent += size
        return spent

    def widen(self, usual: int, most: int) -> None:
        """Keep more recent turns: `usual` tokens of them, or up to `most` for the last few."""
        history, first = self.history, self.start
        for start in history.turn_starts(self.floor):
            is_last_few = len(history) - self.start < RECENT_MESSAGES - 1
            if history.total(start, first) > (most if is_last_few else min(usual, most)):
                break
            self.start = min(start, self.start)
        # What the first kept reply answers, and the client's system messages in their place.
        index = self.start
        while index > self.floor and history.total(index - 1, first) <= most:
            index -= 1
            message = history.messages[index]
            is_first = self.kept[:1] == [self.start] or index in self.early
            if message.role == "system" and index == self.start - 1 and is_first:
                self.start = index
            elif message.role == "user" and not message.closes:
                self.lifted.add(index)
            else:
                break

    def clippable(self) -> list[tuple[int, int]]:
        """The parts that may be shortened: all but the newest request and the model's own."""
        opening = self.opening
        return [
            (index, number)
            for index in [*opening, *self.kept]
            for number, part in enumerate(self.history.messages[index].parts)
            if part.path
            and part.voice is not Voice.MODEL
            and (part.voice is not Voice.REMINDER or len(part.text) > SHORT_REMINDER)
            and (index != self.request or part.voice in (Voice.OUTPUT, Voice.REMINDER))
            and not (part.answers and index in opening)
        ]

    def uncited(self, clipped: set[int]) -> tuple[int, ...]:
        """The replies that lose their citations: these go by position, so one gap spoils all."""
        messages, kept = self.history.messages, self.kept
        if not (citing := tuple(index for index in kept if messages[index].cites)):
            return ()
        whole = {*kept, *(i for i in self.opening if not messages[i].closes)} - clipped
        left_out = (m for i, m in enumerate(messages) if i >= self.floor and i not in whole)
        return citing if any(message.is_source for message in left_out) else ()

    def _lifted(self, index: int) -> int:
        results = [part for part in self.history.messages[index].parts if part.answers]
        return self.history.tokens[index] - sum(map(self.history.part_tokens, results))


def _in_force(history: History, floor: int) -> set[int]:
    """The latest setting, such as effort, and the changes that give the tools as they are now.

    Of a change that is repeated, the first may define a tool that another names; the last decides.
    """
    setting = history.newest(lambda message: message.lasting == "setting", floor)
    repeats: dict[tuple[str, ...], list[int]] = {}
    for index, message in enumerate(history.messages[floor:], floor):
        if message.lasting == "tool change":
            repeats.setdefault(tuple(message.encoded), []).append(index)
    changes = {index for indices in repeats.values() for index in (indices[0], indices[-1])}
    return changes if setting is None else {*changes, setting}


def _is_tool_search(message: Message) -> bool:
    return message.lasting == "tool search"

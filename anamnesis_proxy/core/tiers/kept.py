"""The messages that a cut keeps whole, in a shape that every provider accepts.

After the cut the history is one user message, then whole turns that start with a reply. So roles
alternate, and no call is parted from its result or from its reasoning.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice, pairwise, takewhile

from ..clients.client import Voice
from ..formats.message import Media, Message, Opaque, Text, call_answered
from ..history.history import History

SHORT_REMINDER = 2_000  # characters; it may be all that the model has to answer
SHORT_MESSAGE = 200  # tokens
STAND_IN_TOKENS = 40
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
        """The least that a valid request has, with the newest request and the newest reply."""
        floor = history.floor
        user = history.newest(lambda message: message.role == "user", floor)
        request = next((i for i in history.requests[-1:] if i >= floor), None)
        start = next(history.turn_starts(floor), floor if user is None else user + 1)
        lifted = {i for i in (user, request, *history.added_files) if i is not None and i >= floor}
        kept = cls(history, floor, request, start, lifted, _in_force(history, floor), floor)
        if binds_thinking:
            kept.thinking_from = len(history)
        elif thinking_leads:  # the open loop may have to begin with thinking
            starts = [*history.turn_starts(max(floor, user or 0))][::-1]
            if starts and history.messages[starts[0]].signed:
                kept.earliest = starts[0]
                if len(starts) > 1:  # a lone turn is kept as the recent one
                    kept.early.update(range(starts[0], starts[1]))
        return kept

    @property
    def opening(self) -> list[int]:
        return sorted(i for i in self.lifted.difference(self.before_start) if i < self.start)

    @property
    def before_start(self) -> list[int]:
        history = self.history
        apart = {index for index in self.lifted if "own item" in history.messages[index].traits}
        early = self.early | apart | history.still_open(self.start)
        return sorted(index for index in early if self.floor <= index < self.start)

    @property
    def in_place(self) -> list[int]:
        return [*self.before_start, *range(self.start, len(self.history))]

    def tokens(self) -> int:
        history, tokens = self.history, self.history.tokens
        sent = [*range(history.billed_from, self.floor), *self.in_place]
        thinking = sum(history.thinking[index] for index in sent if index >= self.thinking_from)
        whole = sum(tokens[i] for i in sent) + sum(map(self.lifted_tokens, self.opening))
        return thinking + whole + self.stand_in_tokens()

    @property
    def stand_ins(self) -> list[int]:
        """The messages that are left out with their citable documents."""
        history = self.history
        if not history.citable:
            return []
        whole = {*self.before_start, *(i for i in self.opening if not history.messages[i].closes)}
        return [i for i in history.citable if self.floor <= i < self.start and i not in whole]

    def stand_in_tokens(self) -> int:
        return STAND_IN_TOKENS * sum(len(self.history.messages[i].citable) for i in self.stand_ins)

    def lifted_tokens(self, index: int) -> int:
        results = filter(call_answered, self.history.messages[index].parts)
        return self.history.tokens[index] - sum(map(self.history.part_tokens, results))

    def lift_whole_request(self, most: int) -> None:
        """A request may come as several messages in a row."""
        index = last = self.request or 0
        while index > self.floor and self.history.total(index - 1, last) <= most:
            if self.history.messages[index := index - 1].role != "user":
                return
            self.lifted.add(index)

    def lift_opening(self, most: int) -> None:
        """The opening request, where no digest will have it."""
        first_reply = self.history.first_reply
        for index in takewhile(first_reply.__gt__, self.history.requests):
            if (
                index >= max(self.floor, self.history.examples)
                and (most := most - self.lifted_tokens(index)) >= 0
            ):
                self.lifted.add(index)

    def lift_attachments(self, most: int) -> None:
        """The person's messages that hold more than text, newest first."""
        for index, message in reversed(list(enumerate(self.history.messages[: self.start]))):
            is_persons = message.role == "user" or self.history.is_request(index)
            has_more = is_persons and index >= self.floor and _has_attachment(message)
            if has_more and (size := self.lifted_tokens(index)) <= most:
                self.lifted.add(index)
                most -= size

    def keep_tool_searches(self, most: int) -> None:
        """A deferred tool goes with the turn that loaded it."""
        history = self.history
        if history.newest(_is_tool_search, self.earliest) is None:
            return
        for end, start in pairwise(history.turn_starts(self.earliest)):
            size, turn = history.total(start, end), range(start, end)
            # It will follow the newest request, so an older one or a document cannot come along.
            is_fixed = any(self._is_bound_to_its_place(index) for index in turn)
            is_search = any(_is_tool_search(history.messages[index]) for index in turn)
            if is_search and size <= most and not is_fixed:
                self.early.update(turn)
                most -= size

    def keep_from(self, index: int, most: int) -> None:
        """Keep the turns from message `index` on, as far as `most` more tokens go."""
        first = self.start
        for start in self.history.turn_starts(self.floor):
            if (
                self.start <= index
                or start < self.history.examples
                or self.history.total(start, first) > most
            ):
                break
            self.start = min(start, self.start)

    def keep_what_is_answered(self, most: int) -> None:
        """What the first kept reply answers, and the client's system messages in their place."""
        history, index, first = self.history, self.start, self.start
        while index > max(self.floor, history.examples) and history.total(index - 1, first) <= most:
            index -= 1
            is_first = not self.before_start or index in self.early
            role = history.messages[index].role
            if role == "system" and index == self.start - 1 and is_first:
                self.start = index
            elif role == "user":
                self.lifted.add(index)
            else:
                break

    def clippable(self) -> Iterator[tuple[int, int]]:
        """The parts that may be shortened: all but the newest request and the model's own."""
        opening = self.opening
        for index in [*opening, *self.in_place]:
            whole = {s.part for s in self.history.segments[index] if self._stays_whole(index, *s)}
            for number, part in enumerate(self.history.messages[index].parts):
                can_change = isinstance(part, Text | Media) and part.path and number not in whole
                if can_change and not (call_answered(part) and index in opening):
                    yield index, number

    def drops_sources(self, clipped: set[int]) -> bool:
        """Citations go by position, so one document that is left out spoils them all."""
        messages = self.history.messages
        whole = {*self.in_place, *(i for i in self.opening if not messages[i].closes)} - clipped
        left_out = (m for i, m in enumerate(messages) if i >= self.floor and i not in whole)
        return any("source" in message.traits for message in left_out)

    def _stays_whole(self, index: int, part: int, start: int, end: int, voice: Voice) -> bool:
        if (
            self.history.messages[index].role == "user"
            and self.history.tokens[index] <= SHORT_MESSAGE
        ):
            return True
        if voice is Voice.REMINDER:
            return end - start <= SHORT_REMINDER
        is_media = isinstance(self.history.messages[index].parts[part], Media)
        is_asked = voice in (Voice.PERSON, Voice.INSTRUCTION) or (
            is_media and voice is not Voice.OUTPUT
        )
        return voice is Voice.MODEL or (index == self.request and is_asked)

    def _is_bound_to_its_place(self, index: int) -> bool:
        message = self.history.messages[index]
        is_users = message.role == "user" or self.history.is_request(index)
        return is_users or "source" in message.traits


def tool_turns_start(history: History, count: int) -> int:
    """Where the last `count` replies with tool calls start; with fewer, where the first does."""
    messages = history.messages

    def has_results(start: int, end: int) -> bool:
        return any(
            history.traffic[i] and messages[i].role != "assistant" for i in range(start, end)
        )

    turns = pairwise(_bounds(history))
    starts = list(islice((start for end, start in turns if has_results(start, end)), count))
    return starts[-1] if starts else len(history)


def _bounds(history: History) -> Iterator[int]:
    yield len(history)
    yield from history.turn_starts(history.floor)


def _in_force(history: History, floor: int) -> set[int]:
    """The settings, such as effort, and the changes that give the tools as they are now.

    Of a change that is repeated, the first may define a tool that another names; the last decides.
    """
    repeats: dict[tuple[str, ...], list[int]] = {}
    settings: dict[tuple[str, ...], int] = {}
    for index, message in enumerate(history.messages[floor:], floor):
        if message.role == "system":
            content = tuple(
                part.sets or part.text for part in message.parts if isinstance(part, Opaque)
            )
            if "tool change" in message.traits:
                repeats.setdefault(content, []).append(index)
            elif "setting" in message.traits:
                settings[content] = index
    return {
        *settings.values(),
        *(i for indices in repeats.values() for i in (indices[0], indices[-1])),
    }


def _is_tool_search(message: Message) -> bool:
    return "tool search" in message.traits


def _has_attachment(message: Message) -> bool:
    own = (part for part in message.parts if not call_answered(part))
    return any(
        isinstance(part, Media | Opaque) or (isinstance(part, Text) and part.is_attached)
        for part in own
    )

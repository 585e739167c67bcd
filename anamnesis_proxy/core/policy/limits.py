"""How many tokens the history may take, by the budget and by the model's window."""

from dataclasses import dataclass

from ..formats.habits import UNBOUND_THINKING
from ..history.history import History

DEFAULT_HISTORY = 64_000
DEFAULT_REPLY = 4_096
QUESTION_ROOM = 5_000  # a room this small is all spent on the question at hand
CRAMPED = 500  # less than this is no room for a conversation
UNLIMITED = 1 << 40


@dataclass(frozen=True, slots=True)
class Profile:
    """What is known of the model that a request goes to."""

    model: str = ""
    window: int | None = None
    ratio: float = 1.0  # the provider's count of tokens, over ours
    cache_seconds: float = 300.0

    @property
    def binds_thinking(self) -> bool:
        return not UNBOUND_THINKING.search(self.model)


@dataclass(frozen=True, slots=True)
class Room:
    """In our own count of tokens."""

    limit: int
    usual: int  # the limit, without what it allows for this request alone
    document: int | None = None  # a message that has room of its own
    reply: int = 0  # what the window keeps free, in the provider's count
    cramped: bool = False  # the frame and the reply leave no room in the window


def room_for(
    history: History, frame: int, budget: int | None, profile: Profile, reply: int | None
) -> Room:
    document = None
    if budget is None:
        unanswered = history.unanswered()
        usual = int(DEFAULT_HISTORY / profile.ratio)
        limit = usual + history.total(unanswered)
        if (document := history.document()) is not None and document < unanswered:
            limit += history.tokens[document]
    else:
        whole = int(budget / profile.ratio)
        usual = limit = max(whole - frame, whole // 4)
    if profile.window is None:
        return Room(limit, usual, document)

    reply = min(reply or DEFAULT_REPLY, profile.window // 4)
    cap = int((profile.window - reply) / profile.ratio) - frame
    if cramped := cap < CRAMPED:  # share what the frame leaves with the reply
        cap = max(cap, (int(profile.window / profile.ratio) - frame) // 2, 0)
    if document is not None and history.tokens[document] > cap * 3 // 4:
        document = None
    return Room(min(limit, cap), min(usual, cap), document, reply, cramped)

"""What a view must respect."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..view.view import MemoryItem

UNLIMITED = 1 << 40


@dataclass(frozen=True, slots=True)
class Room:
    """For the history, in our own count of tokens."""

    limit: int  # by the budget and by the model's window
    usual: int  # what the tiers take their shares of
    budget: int | None = None
    reply: int = 0  # what the window keeps free, in the provider's count
    cramped: bool = False  # the frame and the reply leave no room in the window


@dataclass(frozen=True, slots=True)
class CutLimits:
    room: Room
    binds_thinking: bool = True
    thinking_leads: bool = False
    pins: Sequence[MemoryItem] = ()
    protected_tools: Sequence[str] = ()
    unsettled: int = 0  # how many of its last messages the client is known to change

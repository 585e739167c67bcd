"""How many tokens the history may take, by the budget and by the model's window."""

from ..tiers.limits import UNLIMITED, Room
from ..tuning import Tuning
from .profile import Profile

DEFAULT_REPLY = 4_096
CRAMPED = 500  # less than this is no room for a conversation


def room_for(
    frame: int, budget: int | None, profile: Profile, reply: int | None, tuning: Tuning
) -> Room:
    limit, usual = UNLIMITED, int(tuning.first_cut / profile.ratio)
    if budget is not None:
        whole = int(budget / profile.ratio)
        usual = limit = max(whole - frame, whole // 4)
    if profile.window is None:
        return Room(limit, usual, budget)

    reply = min(reply or DEFAULT_REPLY, profile.window // 4)
    cap = int((profile.window - reply) / profile.ratio) - frame
    if cramped := cap < CRAMPED:  # share what the frame leaves with the reply
        cap = max(cap, (int(profile.window / profile.ratio) - frame) // 2, 0)
    return Room(min(limit, cap), min(usual, cap), budget, reply, cramped)

"""What a client would have dropped by itself, had our cuts not kept its reported usage low.

We cannot see when a client would compact, so this assumes that it does so early, keeps nothing, and
pays nothing for it. That understates what we save.
"""

from ..history.history import History

USUAL_TOKENS = 160_000
COMPACTING_SHARE = 0.8


def compacted_tokens(
    history: History, frame: int, ratio: float, window: int | None, compacts_at: int | None
) -> int:
    """In the provider's count. Unless told when, only an agent is taken to compact itself."""
    if compacts_at is None:
        if 2 * history.traffic.total() < history.total():
            return 0
        compacts_at = min(USUAL_TOKENS, int(COMPACTING_SHARE * (window or 2 * USUAL_TOKENS)))
    cycle = max(compacts_at - frame * ratio, compacts_at / 4)
    answered = ratio * history.total(0, history.unanswered())
    return round(answered // cycle * cycle)

"""Chooses the conversations that are left alone, and counts what both groups are compared on."""

import xxhash

from ..core.clients.actions import Action
from ..core.history.history import History

LOOKED_BACK = 1_000  # messages


def opening_id(owner: str, history: History) -> bytes:
    """The same for all of a conversation's requests and branches, on every worker."""
    return xxhash.xxh3_64_digest(owner.encode(errors="replace") + history.opening_hash)


def is_held_out(opening: bytes, share: float) -> bool:
    return int.from_bytes(opening) < share * (1 << 8 * len(opening))


def repeated_reads(history: History) -> int:
    """How many calls of the latest reply read what an earlier one did, with no change between."""
    end = history.unanswered()
    start = next(history.turn_starts(0), end)
    calls = ((index, a) for index in range(start, end) for a in history.actions(index).values())
    return sum(_was_read(history, index, action) for index, action in calls if action.reads)


def _was_read(history: History, message: int, read: Action) -> bool:
    path, call = history.text(message, read.reads[0]), history.text(message, read.whole)
    for index in range(message - 1, max(message - LOOKED_BACK, -1), -1):
        for action in reversed(history.actions(index).values()):
            changed = (history.text(index, edit.path) for edit in action.edits)
            if any(path.endswith(other) or other.endswith(path) for other in changed):
                return False
            is_same_command = action.command and action.command == read.command
            if is_same_command or history.text(index, action.whole) == call:
                return True
    return False

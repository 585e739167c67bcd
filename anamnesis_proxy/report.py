"""What was done to one request. It holds sizes and decisions, and no conversation text."""

import secrets
from typing import Literal

from msgspec import Struct, field

from .tiers.history import History
from .tiers.view import View

Action = Literal["passed", "untouched", "append", "cut", "drain", "shadow"]


class Tiers(Struct):
    """Tokens. All but `cold` add up to what was sent."""

    fixed: int = 0  # the system prompt and the tools
    recent: int = 0  # Active: whole messages
    excerpts: int = 0  # Active: pins, standing instructions and spans in the digest
    warm: int = 0
    recalled: int = 0
    cold: int = 0


class Report(Struct):
    action: Action = "passed"
    cause: str = ""  # of a cut, or of passing the request by
    tokens_in: int = 0
    tokens_out: int = 0  # in shadow mode, what would have been sent
    limit: int = 0
    tiers: Tiers = field(default_factory=Tiers)
    counted: int = 0  # what was sent, before the model's correction
    recalled: bool = False  # this request got a note of its own
    yielded: int = 0  # standing instructions that had no room
    fallback: Literal["", "store", "error"] = ""
    request_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def overrun(self) -> int:
        """By how much what is never cut exceeds the limit."""
        return max(0, self.tokens_out - self.limit) if self.limit else 0


def tiers_of(view: View, history: History, frame: int, sent: int, ratio: float) -> Tiers:
    recalled = sum(note.script.tokens + 1 for note in view.notes)
    written, warm = (view.cut.digest_tokens, view.cut.warm_tokens) if view.cut else (0, 0)
    cold = max(0, history.total(history.billed_from) - sent)
    sizes = (frame, sent - written - recalled, written - warm, warm, recalled, cold)
    return Tiers(*(round(size * ratio) for size in sizes))

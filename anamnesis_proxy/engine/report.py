"""What was done to one request. It holds sizes and decisions, and no conversation text."""

import secrets
from collections.abc import Sequence
from typing import Literal

from msgspec import Struct, field

from ..core.policy.planner import Decision, Planner
from ..core.policy.timing import Size
from ..core.tiers.limits import UNLIMITED
from ..core.view.view import Choice, View

Action = Literal[
    "passed", "untouched", "append", "cut", "whole", "shadow", "drain"
]  # the last is 0.1.0's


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
    window: int = 0  # the model's, if it is known
    tiers: Tiers = field(default_factory=Tiers)
    counted: int = 0  # what was sent, before the model's correction
    recalled: bool = False  # this request got a note of its own
    yielded: int = 0  # standing instructions that had no room
    fallback: Literal["", "store", "error"] = ""
    messages: int = 0
    is_opening: bool = False  # the model has not yet replied
    roles: str = ""  # with choices: the first letter of each message's role
    choices: Sequence[Choice] = ()  # of this request's cut or recall; other older messages are Cold
    memory_items: Sequence[str] = field(default=(), name="memos")  # the ids of those that it added
    cached: int = 0  # of tokens_out, the start that an earlier request had too
    cached_untouched: int = 0  # the same, had we never rewritten the conversation
    expired: bool = False  # that was too long ago for the provider to have it still
    idle: float = 0.0  # seconds since then
    marked: bool = False  # its messages have cache marks
    asked_seconds: float = 0.0  # the cache lifetime that it asks for, if it does
    compacted: int = 0  # of tokens_in, what the client is assumed to have dropped without us
    trial: str = ""  # with `holdout` set, the id of its conversation's opening
    held_out: bool = False
    repeated_reads: int = 0  # of the latest reply's calls; counted only in a trial
    conversation: str = ""  # branches, and conversations that open alike, share it
    history: str = ""  # its hash
    follows: str = ""  # the same, of the request that it continues
    request_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def is_cut(self) -> bool:
        """In any mode: the last request is not, or would not be, a prefix of this one."""
        return bool(self.cause) and self.action != "passed"

    @property
    def overrun(self) -> int:
        """By how much what is never cut exceeds the limit."""
        return max(0, self.tokens_out - self.limit) if self.limit else 0

    def measure(self, view: View, sent: int, whole: int, frame: int, ratio: float) -> None:
        """From the size of the history as `view` shows it, and whole, in our own count."""
        self.counted = frame + sent
        self.tokens_in = round((frame + whole) * ratio)
        self.tokens_out = round(self.counted * ratio)
        recalled = sum(note.template.tokens + 1 for note in view.notes)
        written, warm = (view.cut.digest_tokens, view.cut.warm_tokens) if view.cut else (0, 0)
        sizes = (frame, sent - written - recalled, written - warm, warm, recalled, whole - sent)
        self.tiers = Tiers(*(round(max(size, 0) * ratio) for size in sizes))

    def explain(self, decision: Decision, planner: Planner, sent: Size, untouched: Size) -> None:
        view, previous, meter = decision.view, planner.previous, planner.meter
        history, frame, ratio = planner.history, meter.frame, meter.profile.ratio
        self.messages = len(history)
        self.measure(view, sent.tokens, untouched.tokens, frame, ratio)
        self.cause, self.window = decision.cause, meter.profile.window or 0
        if (limit := planner.limits.room.limit) < UNLIMITED // 8:
            self.limit = round((frame + limit) * ratio)
        self.recalled = bool(view.notes) and view.notes[-1:] != previous.view.notes[-1:]
        self.yielded = view.cut.yielded if view.cut else 0
        is_new = view.cut is not previous.view.cut or previous.displaced
        self.choices = [*(view.cut.choices if view.cut and is_new else ()), *decision.recalled]
        if self.choices:
            self.roles = "".join([message.role[0] for message in history.messages])
        self.memory_items = [item for item in view.items if item not in previous.view.items]
        self.history = history.hashes[-1].hex()
        self.follows = history.hashes[previous.length - 1].hex() if previous.length else ""
        if previous.length and not previous.reframed:
            self.cached = round((frame + sent.shared) * ratio)
            self.cached_untouched = round((frame + untouched.shared) * ratio)
            self.expired = not meter.is_warm

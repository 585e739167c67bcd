"""A saved conversation, and what a reader of one client's logs provides."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from ..core.formats.message import Json
from ..core.policy.prices import Usage

SECONDS_APART = 10  # where a file has no clock
Stamp = str | float | None
"""An ISO date, or milliseconds since 1970."""


@dataclass
class Transcript:
    frame: Json = field(default_factory=dict)  # the body, without its history
    key: str = "messages"
    name: str = ""
    client: str = ""
    items: list[Json] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    usage: dict[int, Usage] = field(default_factory=dict)  # by the length of the request
    is_long_lived: bool = False  # its client had the provider cache for an hour
    bodies: list[Json] = field(default_factory=list)  # in the place of items: requests, as sent

    def add(self, item: Json, stamp: Stamp = None) -> None:
        last = self.times[-1] if self.times else 0.0
        if isinstance(stamp, str):
            time = datetime.fromisoformat(stamp).timestamp()
        else:
            time = stamp / 1_000 if stamp else last + SECONDS_APART
        self.items.append(item)
        self.times.append(max(time, last))

    def extend(self, role: str, blocks: Iterable[Json], stamp: Stamp = None) -> None:
        """Add blocks in Anthropic's format, to the last message if it has this role."""
        if not (blocks := [block for block in blocks if block.get("text") != ""]):
            return
        if self.items and self.items[-1]["role"] == role:
            self.items[-1]["content"] += blocks
        else:
            self.add({"role": role, "content": blocks}, stamp)

    def note_reply(self, model: object, usage: Usage | None = None) -> None:
        """Call it before the reply is added."""
        if model:
            self.frame["model"] = model
        if usage and usage.total:
            self.usage.setdefault(len(self.items), usage)

    def body(self, length: int) -> Json:
        return self.frame | {self.key: self.items[:length]}


class Log(NamedTuple):
    path: Path
    modified: float
    session: str = ""  # in a file that holds many
    folder: str = ""  # that the client ran in, if it is known without reading the log

    @classmethod
    def at(cls, path: Path) -> "Log":
        return cls(path, path.stat().st_mtime)


class LogFormat(NamedTuple):
    client: str
    recognises: Callable[[list[Json]], bool]
    read: Callable[[list[Json]], Transcript]
    usual: Callable[[], Iterable[Path]] = tuple
    names_folder: Callable[[Path], Path] = Path  # the file that says where the client ran


def home(usual: str, variable: str = "") -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def texts(content: str | list[Json] | None) -> list[Json]:
    """The text blocks of a content, without what else a client has logged in them."""
    if isinstance(content, str):
        return [text(content)]
    return [text(block["text"]) for block in content or () if block.get("type") == "text"]


def call(call_id: str, name: str, arguments: object) -> Json:
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id: str, content: str | list[Json], is_error: object = False) -> Json:
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content}
    return block | {"is_error": True} if is_error else block


def split_usage(fresh: object, cached: object, written: object) -> Usage:
    """From a log that counts the tokens from the cache apart."""
    counts = [int(str(count or 0)) for count in (fresh, cached, written)]
    return Usage(sum(counts), *counts[1:])

"""Reads saved conversations: Claude Code and Codex logs, SWE-agent trajectories, request bodies."""

import gzip
import json
import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from ..errors import UserError

LARGEST_FILE = 512 << 20
SECONDS_APART = 10  # where a file has no clock
FORMATS = "a Claude Code or Codex log, a SWE-agent trajectory, a request body or a list of messages"
_KEYS = ("messages", "input")
_CHAT_KEYS = ("role", "content", "tool_calls", "tool_call_id")


@dataclass
class Transcript:
    name: str
    frame: Json  # the body, without its history
    key: str = "messages"
    items: list[Json] = field(default_factory=list)
    times: list[float] = field(default_factory=list)
    usage: dict[int, Usage] = field(default_factory=dict)  # by the length of the request
    is_long_lived: bool = False  # its client had the provider cache for an hour

    def add(self, item: Json, stamp: object = None) -> None:
        last = self.times[-1] if self.times else 0.0
        has_clock = isinstance(stamp, str)
        time = datetime.fromisoformat(str(stamp)).timestamp() if has_clock else last + SECONDS_APART
        self.items.append(item)
        self.times.append(max(time, last))

    def body(self, length: int) -> Json:
        return self.frame | {self.key: self.items[:length]}


def usual_logs() -> list[Path]:
    """Newest first."""
    claude = Path(os.environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")
    codex = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")
    found = [*claude.glob("projects/*/*.jsonl"), *codex.glob("sessions/**/rollout-*.jsonl")]
    return sorted(found, key=lambda path: -path.stat().st_mtime)


def read_log(path: Path) -> Transcript:
    try:
        opener = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise ValueError(f"it is over {LARGEST_FILE >> 20} MiB")
        return _transcript(path.name, list(_values(text)))
    except (ValueError, OSError, EOFError, zlib.error) as error:
        raise UserError(f"{path}: {error}.") from None
    except (KeyError, TypeError, AttributeError, IndexError, RecursionError) as error:
        raise UserError(f"{path}: a record is damaged ({type(error).__name__}: {error}).") from None


def _values(text: str) -> Iterator[Any]:
    """One JSON value, or one on each line. A log that is still being written may end mid-line."""
    try:
        yield json.loads(text)
        return
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            fault = f"line {error.lineno} is not valid JSON: {error.msg}"
            raise ValueError(f"unknown format ({fault}); expected {FORMATS}") from None
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield json.loads(line)
        except json.JSONDecodeError as error:
            if number < len(lines):
                raise ValueError(f"line {number} is not valid JSON: {error.msg}") from None


def _transcript(name: str, values: list[Any]) -> Transcript:
    records = values[0] if len(values) == 1 and isinstance(values[0], list) else values
    if records and all(isinstance(record, dict) for record in records):
        last = records[-1]
        if any(record.get("type") == "response_item" for record in records):
            return _codex(name, records)
        if any("uuid" in record and "message" in record for record in records):
            return _claude_code(name, records)
        if isinstance(last.get("history"), list):
            return _listed(Transcript(name, {}), list(map(_swe_agent_message, last["history"])))
        bodies = (record for record in records if not record.keys() & {"role", "type"})
        histories = [(b, key) for b in bodies for key in _KEYS if isinstance(b.get(key), list)]
        if histories:  # of several bodies, the longest holds most of the others
            body, key = max(histories, key=lambda found: len(found[0][found[1]]))
            return _listed(Transcript(name, body, key), body[key])
        if any("role" in record for record in records):
            key = "input" if any("type" in record for record in records) else "messages"
            return _listed(Transcript(name, {}, key), records)
    raise ValueError(f"unknown format; expected {FORMATS}")


def _listed(transcript: Transcript, items: list[Json]) -> Transcript:
    for item in items:
        transcript.add(item)
    return transcript


def _swe_agent_message(step: Json) -> Json:
    message = {key: step[key] for key in _CHAT_KEYS if step.get(key) is not None}
    if answered := step.get("tool_call_ids"):
        message["tool_call_id"] = answered[0]
    return message


def _codex(name: str, records: list[Json]) -> Transcript:
    transcript = Transcript(name, {}, "input")
    asked, is_replying = 0, False
    for record in records:
        payload = record.get("payload") or {}
        if payload.get("type") == "token_count" and (info := payload.get("info")):
            last = info["last_token_usage"]
            usage = Usage(int(last["input_tokens"]), int(last.get("cached_input_tokens") or 0))
            if usage.total:
                transcript.usage.setdefault(asked, usage)
        elif record.get("type") == "response_item":
            is_input = "role" in payload and payload["role"] != "assistant"
            is_reply = not (is_input or str(payload.get("type")).endswith("_output"))
            asked = len(transcript.items) if is_reply and not is_replying else asked
            is_replying = is_reply
            transcript.add(payload, record.get("timestamp"))
        elif record.get("type") == "turn_context" and payload.get("model"):
            transcript.frame["model"] = payload["model"]
        elif record.get("type") == "session_meta":
            transcript.frame["instructions"] = (payload.get("base_instructions") or {}).get("text")
    return transcript


def _claude_code(name: str, records: list[Json]) -> Transcript:
    """It logs each block as a record. Its own compaction is left out: we replace it."""
    spoken = {r["uuid"]: r for r in records if r.get("type") in ("user", "assistant")}.values()
    main = [record for record in spoken if not record.get("isSidechain")] or list(spoken)
    transcript, replies = Transcript(name, {}), dict[object, Json]()
    for record in _last_branch(main):
        message = record["message"]
        if record.get("isCompactSummary") or message.get("model") == "<synthetic>":
            continue
        role, content = message["role"], message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else list(content)
        follows = transcript.items and transcript.items[-1]["role"] == role
        if joined := replies.get(message.get("id")) or (follows and transcript.items[-1]):
            joined["content"] += blocks
        else:
            if usage := message.get("usage"):
                _note_claudes_usage(transcript, usage)
            transcript.add({"role": role, "content": blocks}, record.get("timestamp"))
        if role == "assistant" and message.get("id"):
            replies.setdefault(message["id"], transcript.items[-1])
            transcript.frame["model"] = message.get("model")
    return transcript


def _note_claudes_usage(transcript: Transcript, usage: Json) -> None:
    names = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    fresh, cached, written = (int(usage.get(name) or 0) for name in names)
    if total := fresh + cached + written:
        transcript.usage[len(transcript.items)] = Usage(total, cached, written)
    lifetimes = usage.get("cache_creation") or {}
    transcript.is_long_lived |= bool(lifetimes.get("ephemeral_1h_input_tokens"))


def _last_branch(records: list[Json]) -> list[Json]:
    """After a rewind, a prompt has the same parent as the one that it takes the place of."""
    branch: list[Json] = []
    places: dict[str | None, int] = {}
    for record in records:
        content = record["message"]["content"]
        is_result = isinstance(content, list) and any("tool_use_id" in block for block in content)
        if record["type"] == "user" and "parentUuid" in record and not is_result:
            del branch[places.setdefault(record["parentUuid"], len(branch)) :]
            while places[next(reversed(places))] > len(branch):
                places.popitem()
        branch.append(record)
    return branch

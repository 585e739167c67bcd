"""Splits a request body into its frame, which nobody can trim, and its history."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from . import habits
from .blocks import canonical
from .format import Format
from .message import Json, MalformedError
from .messages import Messages
from .responses import Responses

MESSAGES, RESPONSES = Messages(), Responses()
HOUR = 3_600
REPLY_LIMIT_KEYS = ("max_completion_tokens", "max_output_tokens", "max_tokens")
SCHEMA_KEYS = ("tools", "functions", "response_format", "text", "output_config")


@dataclass(slots=True)
class Request:
    body: Json
    dialect: Format
    preamble: list[Json]  # the leading system messages
    history: list[Json]
    prefill: list[Json]  # the reply's opening words, which the next request will not repeat as such

    @classmethod
    def read(cls, body: Json) -> "Request":
        if not isinstance(body, dict):
            raise MalformedError("the body is not an object")
        dialect = MESSAGES if body.get("messages") else RESPONSES
        items = body.get(dialect.history_key)
        if dialect is RESPONSES and isinstance(items, str):
            items = [{"role": "user", "content": items}]
        if not isinstance(items, list):
            raise MalformedError("the body has no list of messages")
        preamble = list(takewhile(_is_system, items))
        if len(preamble) == len(items):
            raise MalformedError("the body has no conversation")
        history = items[len(preamble) :]
        prefill = [history.pop()] if _ends_in_prefill(history, dialect) else []
        return cls(body, dialect, preamble, history, prefill)

    @property
    def server_holds_history(self) -> bool:
        thread = self.body.get("thread")
        continues = isinstance(thread, dict) and thread.get("type") == "continue"
        return continues or any(map(self.body.get, ("previous_response_id", "conversation")))

    @property
    def reply_limit(self) -> int | None:
        limits = map(self.body.get, REPLY_LIMIT_KEYS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def thinking_leads(self) -> bool:
        """Whether the provider may require the open tool loop to begin with thinking."""
        thinking = self.body.get("thinking")
        is_manual = isinstance(thinking, dict) and thinking.get("type") == "enabled"
        return is_manual or any(map(self.body.get, ("reasoning_effort", "reasoning")))

    def marked_seconds(self) -> float:
        """The longest cache lifetime that the request asks for."""
        if self.body.get("prompt_cache_retention") == "24h":
            return 24 * HOUR
        return HOUR if _has_long_mark(self.body, depth=7) else 0

    def frame(self) -> list[Any]:
        return [self.body.get(self.dialect.system_key), self.preamble] + [
            self.body.get(key) for key in SCHEMA_KEYS
        ]

    def frame_texts(self) -> Iterator[str]:
        """What the provider bills for the frame, and what Claude's thinking is bound to."""
        system, preamble, *schemas = self.frame()
        for raw in [{"role": "system", "content": system}, *preamble]:
            texts = self.dialect.read(raw).billed_texts()
            yield from (text for text in texts if not text.startswith(habits.VOLATILE_SYSTEM_BLOCK))
        for schema in filter(None, schemas):
            for entry in schema if isinstance(schema, list) else [schema]:
                if isinstance(entry, dict) and not entry.get("defer_loading"):
                    yield canonical(entry)

    def with_history(self, history: list[Json]) -> Json:
        return self.body | {self.dialect.history_key: self.preamble + history + self.prefill}


def offers_provider_tools(body: Json) -> bool:
    """Whether the provider may run a tool of its own, such as a web search."""
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    kinds = (tool.get("type") for tool in tools if isinstance(tool, dict))
    is_named = "web_search_options" in body or "mcp_servers" in body
    return is_named or any(kind not in (None, "function", "custom") for kind in kinds)


def _has_long_mark(value: object, depth: int) -> bool:
    if isinstance(value, dict):
        mark = value.get("cache_control")
        if isinstance(mark, dict) and mark.get("ttl") == "1h":
            return True
        value = list(value.values())
    inner = value if isinstance(value, list) and depth else ()
    return any(_has_long_mark(item, depth - 1) for item in inner if not isinstance(item, str))


def _ends_in_prefill(history: list[Json], dialect: Format) -> bool:
    last = history[-1]
    if len(history) < 2 or not isinstance(last, dict) or last.get("role") != "assistant":
        return False
    message = dialect.read(last)
    return not (message.encoded or message.reasoning)


def _is_system(raw: object) -> bool:
    return isinstance(raw, dict) and raw.get("role") in ("system", "developer")

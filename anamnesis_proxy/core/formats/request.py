"""Splits a request body into its frame, which nobody can trim, and its history."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from .blocks import canonical, read_marks
from .format import Format
from .gemini import Gemini
from .message import Json, MalformedError, Mark, Text
from .messages import Messages
from .responses import Responses

MESSAGES, RESPONSES, GEMINI = Messages(), Responses(), Gemini()
VOLATILE_BLOCK = "x-anthropic-billing-header:"  # the provider takes it out of the prompt
REPLY_LIMIT_KEYS = ("max_completion_tokens", "max_output_tokens", "max_tokens", "maxOutputTokens")
SCHEMA_KEYS = ("tools", "functions", "response_format", "text", "output_config")
GEMINI_TOOLS = {"googleSearch", "google_search", "urlContext", "url_context", "codeExecution"}
GEMINI_OPTIONS = ("generationConfig", "generation_config", "config")


@dataclass(slots=True)
class Request:
    body: Json
    format: Format
    preamble: list[Json]  # the leading system messages
    history: list[Json]
    prefill: list[Json]  # the reply's opening words, which the next request will not repeat as such

    @classmethod
    def read(cls, body: Json) -> "Request":
        if not isinstance(body, dict):
            raise MalformedError("the body is not an object")
        wire = next((wire for wire in (MESSAGES, GEMINI) if body.get(wire.history_key)), RESPONSES)
        items = body.get(wire.history_key)
        if wire is RESPONSES and isinstance(items, str):
            items = [{"role": "user", "content": items}]
        elif wire is GEMINI and isinstance(items, str | dict):
            items = [items if isinstance(items, dict) else {"parts": [{"text": items}]}]
        if not isinstance(items, list):
            raise MalformedError("the body has no list of messages")
        preamble = list(takewhile(_is_system, items))
        if len(preamble) == len(items):
            raise MalformedError("the body has no conversation")
        history = items[len(preamble) :]
        prefill = [history.pop()] if _ends_in_prefill(history, wire) else []
        return cls(body, wire, preamble, history, prefill)

    @property
    def server_holds_history(self) -> bool:
        thread = self.body.get("thread")
        continues = isinstance(thread, dict) and thread.get("type") == "continue"
        references = ("previous_response_id", "conversation", "cachedContent", "cached_content")
        return continues or any(map(self._option, references))

    @property
    def reply_limit(self) -> int | None:
        limits = map(self._option, REPLY_LIMIT_KEYS)
        return next((limit for limit in limits if isinstance(limit, int) and limit > 0), None)

    @property
    def thinking_leads(self) -> bool:
        """Whether the provider may require the open tool loop to begin with thinking."""
        thinking = self.body.get("thinking")
        is_manual = isinstance(thinking, dict) and thinking.get("type") == "enabled"
        return is_manual or any(map(self.body.get, ("reasoning_effort", "reasoning")))

    def frame_marks(self) -> list[Mark]:
        """The cache marks that stand outside the history."""
        system, preamble, tools, *_ = self.frame()
        prompts = [self.format.system_message(system), *preamble]
        holders = (
            [tool for tool in tools if isinstance(tool, dict)] if isinstance(tools, list) else []
        )
        marks = [mark for holder in holders for mark in read_marks(holder)]
        return marks + [mark for raw in prompts for mark in self.format.read_any(raw).marks]

    def frame(self) -> list[Any]:
        system = next(filter(None, map(self._option, self.format.system_keys)), None)
        return [system, self.preamble, *map(self._option, SCHEMA_KEYS)]

    def frame_texts(self) -> Iterator[str]:
        """What the provider bills for the frame, and what Claude's thinking is bound to."""
        system, preamble, *schemas = self.frame()
        for raw in [self.format.system_message(system), *preamble]:
            texts = (part.text for part in self.format.read_any(raw).parts)
            yield from (text for text in texts if not text.startswith(VOLATILE_BLOCK))
        for schema in filter(None, schemas):
            for entry in schema if isinstance(schema, list) else [schema]:
                if isinstance(entry, dict) and not entry.get("defer_loading"):
                    yield canonical(entry)

    def with_history(self, history: list[Json]) -> Json:
        return self.body | {self.format.history_key: self.preamble + history + self.prefill}

    def _option(self, key: str) -> Any:
        """Gemini's clients may put it into their configuration."""
        if key in self.body or self.format is not GEMINI:
            return self.body.get(key)
        holders = (self.body.get(name) for name in GEMINI_OPTIONS)
        return next((h[key] for h in holders if isinstance(h, dict) and key in h), None)


def offers_provider_tools(body: Json) -> bool:
    """Whether the provider may run a tool of its own, such as a web search."""
    tools = body["tools"] if isinstance(body.get("tools"), list) else []
    kinds = (tool.get("type") for tool in tools if isinstance(tool, dict))
    is_named = "web_search_options" in body or "mcp_servers" in body
    is_named |= any(isinstance(tool, dict) and tool.keys() & GEMINI_TOOLS for tool in tools)
    return is_named or any(kind not in (None, "function", "custom") for kind in kinds)


def _ends_in_prefill(history: list[Json], wire: Format) -> bool:
    last = history[-1]
    if (
        len(history) < 2
        or not isinstance(last, dict)
        or last.get("role") not in ("assistant", "model")
    ):
        return False
    message = wire.read_any(last)
    return not message.reasoning and all(isinstance(part, Text) for part in message.parts)


def _is_system(raw: object) -> bool:
    return isinstance(raw, dict) and raw.get("role") in ("system", "developer")

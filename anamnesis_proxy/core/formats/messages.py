"""OpenAI Chat Completions and Anthropic Messages.

One reader serves both. Their shapes never clash, a plain opening is valid in either, and
gateways accept mixtures, such as Claude's thinking blocks in a Chat message.
"""

from . import blocks
from .calls import read_call
from .format import Format
from .message import Json, MalformedError, Message, Voice

PLAIN_KEYS = {"role", "content", "name", "cache_control"}


class Messages(Format):
    history_key = "messages"
    system_key = "system"
    text_type = "text"

    def read(self, raw: Json) -> Message:
        message = Message(self.role_of(raw))
        if message.role == "tool":
            call_id = raw.get("tool_call_id", raw.get("name"))
            blocks.read_result(message, call_id, raw.get("content"), ("content",))
        else:
            blocks.read_content(message, raw.get("content"), ("content",))
        if message.role == "assistant":
            _read_reasoning(message, raw)
            _read_calls(message, raw)
        elif message.role == "user" and message.closes and not message.is_request:
            message.role = "tool"
        elif message.role == "user":
            message.outlet = ("content",)
        elif message.role == "system":
            _read_options(message, raw)
        blocks.note_mark(message, raw)
        return message

    def without_thinking(self, raw: Json) -> Json | None:
        bare = _without_thinking_blocks(raw)
        if isinstance(extras := bare.get("provider_specific_fields"), dict):
            bare["provider_specific_fields"] = _without_thinking_blocks(extras)
        if isinstance(content := bare.get("content"), list):
            bare["content"] = [b for b in content if b.get("type") not in blocks.THINKING_TYPES]
        return bare if bare.get("content") or bare.get("tool_calls") else None


def _without_thinking_blocks(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key != "thinking_blocks"}


def _read_options(message: Message, raw: Json) -> None:
    if options := raw.keys() - PLAIN_KEYS:
        message.encoded.append(blocks.canonical({key: raw[key] for key in options}))
    if options - {"clear_at"}:
        message.lasting = message.lasting or "setting"
    if raw.get("clear_at") == "next_user_message":
        for part in message.parts:
            part.voice = Voice.REMINDER


def _read_reasoning(message: Message, raw: Json) -> None:
    for block in _objects(raw, "thinking_blocks"):
        blocks.read_thinking(message, block)
    if not message.signed and isinstance(text := raw.get("reasoning_content"), str):
        message.reasoning.append((text, 0))


def _read_calls(message: Message, raw: Json) -> None:
    for call in _objects(raw, "tool_calls"):
        function = call.get("function") or call.get("custom")
        if not isinstance(function, dict):
            raise MalformedError("a tool call names no function")
        call_id = blocks.required_text(call.get("id"), "a tool call's id")
        arguments = function.get("arguments", function.get("input"))
        read_call(message, call_id, str(function.get("name")), arguments)
        blocks.note_mark(message, call)
    if isinstance(function := raw.get("function_call"), dict):  # paired by name, not by id
        name = str(function.get("name"))
        read_call(message, name, name, function.get("arguments"))


def _objects(raw: Json, key: str) -> list[Json]:
    values = raw.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise MalformedError(f"{key} is not a list of objects")
    return values

"""OpenAI Chat Completions and Anthropic Messages.

One reader serves both. Their shapes never clash, a plain opening is valid in either, and
gateways accept mixtures, such as Claude's thinking blocks in a Chat message.
"""

from collections.abc import Iterator

from . import blocks
from .format import Format
from .message import Finding, Json, MalformedError, Message, Opaque, Path, Reasoning, Result

PLAIN_KEYS = {"role", "content", "name", *blocks.MARK_KEYS}
CONTENT: Path = ("content",)


class Messages(Format):
    history_key = "messages"
    system_keys = ("system",)

    def read(self, raw: Json) -> Message:
        role, content = self.role_of(raw), raw.get("content")
        if role == "tool":
            call_id = raw.get("tool_call_id", raw.get("name"))
            found = [*blocks.read_result(call_id, content, CONTENT)]
        else:
            found = [*blocks.read_content(content, CONTENT)]
        found += blocks.read_marks(raw)
        if role == "assistant":
            return Message.of(role, [*found, *_read_reasoning(raw), *_read_calls(raw)])
        if role == "system":
            return Message.of(role, [*found, *_read_effects(raw, found)])
        if not any(isinstance(part, Result) for part in found):
            return Message.of(role, found, CONTENT)
        # Blocks such as tool references may not stand beside text.
        is_sealed = any(isinstance(part, Opaque) for part in found)
        return Message.of("tool", found, () if is_sealed else _last_content(content))

    def without_thinking(self, raw: Json) -> Json | None:
        bare = _without_thinking_blocks(raw)
        if isinstance(extras := bare.get("provider_specific_fields"), dict):
            bare["provider_specific_fields"] = _without_thinking_blocks(extras)
        if isinstance(content := bare.get("content"), list):
            bare["content"] = [b for b in content if b.get("type") not in blocks.THINKING_TYPES]
        return bare if bare.get("content") or bare.get("tool_calls") else None


def _last_content(content: object) -> Path:
    if isinstance(content, list) and content and content[-1].get("type") == "tool_result":
        return (*CONTENT, len(content) - 1, *CONTENT)
    return CONTENT


def _without_thinking_blocks(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key != "thinking_blocks"}


def _read_effects(raw: Json, content: list[Finding]) -> Iterator[Finding]:
    """What a system message does to later turns."""
    if options := raw.keys() - PLAIN_KEYS:
        yield Opaque(blocks.canonical({key: raw[key] for key in options}))
    if any(isinstance(part, Opaque) for part in content):
        yield "tool change"  # or a block that we do not know, which may be one
    elif options - {"clear_at"}:
        yield "setting"
    if raw.get("clear_at") == "next_user_message":
        yield "fleeting"


def _read_reasoning(raw: Json) -> list[Reasoning]:
    signed = list(map(blocks.read_thinking, _objects(raw, "thinking_blocks")))
    text = raw.get("reasoning_content")
    return [Reasoning(text, 0)] if isinstance(text, str) and not signed else signed


def _read_calls(raw: Json) -> Iterator[Finding]:
    for call in _objects(raw, "tool_calls"):
        function = call.get("function") or call.get("custom")
        if not isinstance(function, dict):
            raise MalformedError("a tool call names no function")
        arguments = function.get("arguments", function.get("input"))
        yield from blocks.read_call(call.get("id"), function.get("name"), arguments)
        yield from blocks.read_marks(call)
    if isinstance(function := raw.get("function_call"), dict):  # paired by name, not by id
        name = str(function.get("name"))
        yield from blocks.read_call(name, name, function.get("arguments"))


def _objects(raw: Json, key: str) -> list[Json]:
    values = raw.get(key) or []
    if not isinstance(values, list) or not all(isinstance(value, dict) for value in values):
        raise MalformedError(f"{key} is not a list of objects")
    return values

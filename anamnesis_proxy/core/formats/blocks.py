"""Reads `content`: a string, nothing, or a list of blocks. No two formats' block types clash."""

import json
from collections.abc import Iterator

from . import habits, media
from .calls import read_call
from .message import Json, MalformedError, Message, Part, Path, Voice, digest

TEXT_TYPES = ("text", "input_text", "output_text")
THINKING_TYPES = ("thinking", "redacted_thinking")
SOURCE_TYPES = ("document", "search_result", "web_search_tool_result", "web_fetch_tool_result")
CIPHER_CHARS_PER_TOKEN = 5  # base64 of text at about 4 bytes a token
_VOICES = {
    "user": Voice.PERSON,
    "assistant": Voice.MODEL,
    "tool": Voice.OUTPUT,
    "system": Voice.INSTRUCTION,
}


def read_content(message: Message, content: object, path: Path, answers: str = "") -> None:
    """Add the content at `path`. With `answers`, it is the output of that call."""
    voice = Voice.OUTPUT if answers else _VOICES[message.role]
    if isinstance(content, str):
        _read_text(message, Part(voice, content, path, answers=answers))
    elif isinstance(content, list):
        for index, block in enumerate(content):
            if not isinstance(block, dict):
                raise MalformedError("a content block is not an object")
            _read_block(message, block, (*path, index), voice, answers)
    elif content is not None:
        raise MalformedError("content is neither text nor a list")


def read_result(message: Message, call_id: object, content: object, path: Path) -> None:
    answers = required_text(call_id, "a tool result's id")
    message.closes.append(answers)
    unknown_blocks = len(message.encoded)
    read_content(message, content, path, answers)
    # Blocks such as tool references may not stand beside text.
    message.outlet = path if len(message.encoded) == unknown_blocks else ()


def read_thinking(message: Message, block: Json) -> None:
    """The visible text may be a summary, or empty; the signature holds all that is billed."""
    sealed = str(block.get("signature") or block.get("data") or "")
    text = str(block.get("thinking") or "")
    message.reasoning.append((text, len(sealed) // CIPHER_CHARS_PER_TOKEN))
    message.signed = True


def unmarked(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key != "cache_control"}


def canonical(block: Json) -> str:
    """The same text for the same block, whatever its key order or cache mark."""
    return json.dumps(unmarked(block), ensure_ascii=False, sort_keys=True, default=str)


def note_mark(message: Message, holder: Json) -> None:
    message.mark = message.mark or holder.get("cache_control")


def required_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise MalformedError(f"{what} is not text")
    return value


def _read_block(message: Message, block: Json, path: Path, voice: Voice, answers: str) -> None:
    kind = required_text(block.get("type", ""), "a block's type")
    note_mark(message, block)
    message.is_source |= kind in SOURCE_TYPES
    if kind in TEXT_TYPES:
        message.cites |= voice is Voice.MODEL and bool(block.get("citations"))
        text = required_text(block.get("text"), "a text block's text")
        _read_text(message, Part(voice, text, (*path, "text"), answers=answers))
    elif kind == "document" and _source_type(block) == "text":
        text = media.payload(block)  # attached, so not the person's own words
        message.media_ids.append(kind)
        _read_text(message, Part(Voice.OUTPUT, text, (*path, "source", "data"), answers=answers))
    elif answers and (kind == "search_result" or _source_type(block) == "content"):
        encoded = canonical(block)  # it can be left out whole, as a picture can
        message.media_ids.append(digest(encoded).hex())
        message.parts.append(Part(voice, "[document]", path, len(encoded) // 3, answers=answers))
    elif kind in media.LABELS and _source_type(block) != "content":
        data = media.payload(block)
        message.media_ids.append(digest(data).hex())
        message.media_bytes += len(data)
        message.parts.append(
            Part(voice, media.LABELS[kind], path, media.tokens(block), answers=answers)
        )
    elif kind in THINKING_TYPES:
        read_thinking(message, block)
    elif kind == "tool_use":
        call_id = required_text(block.get("id"), "a tool call's id")
        read_call(message, call_id, str(block.get("name")), block.get("input"))
        caller = block.get("caller")
        message.seals_reply |= isinstance(caller, dict) and caller.get("type") != "direct"
    elif kind == "tool_result":
        read_result(message, block.get("tool_use_id"), block.get("content"), (*path, "content"))
    else:
        _read_providers_block(message, block, kind)


def _source_type(block: Json) -> object:
    source = block.get("source")
    return source.get("type") if isinstance(source, dict) else None


def _read_providers_block(message: Message, block: Json, kind: str) -> None:
    message.encoded.append(canonical(block))
    if message.role == "system":
        message.lasting = "tool change"  # or a block that we do not know, which may be one
    elif kind in ("tool_reference", "tool_search_tool_result"):
        message.lasting = "tool search"
    if kind == "compaction":
        message.compaction = "replaces"
    elif kind.endswith("tool_use"):
        message.opens.setdefault(str(block.get("id")))
    elif "tool_use_id" in block:
        message.closes.append(str(block["tool_use_id"]))


def _read_text(message: Message, part: Part) -> None:
    if not part.text:
        return
    if part.voice is Voice.PERSON:
        message.parts.extend(_split_by_author(message, part))
    else:
        message.parts.append(part)


def _split_by_author(message: Message, part: Part) -> Iterator[Part]:
    """Clients speak in the user's name too: with reminders, rules, and output of their tools."""
    text = part.text
    if header := habits.RESULT_HEADER.match(text):
        message.in_result = header[1] not in habits.ASKING_TOOLS
    if (message.in_result or habits.OUTPUT.match(text)) and not habits.REMINDER.match(text):
        yield Part(Voice.OUTPUT, text, part.path)
        return
    if habits.INSTRUCTION.match(text) and not habits.REMINDER.match(text):
        yield Part(Voice.INSTRUCTION, text, part.path)
        return
    position = 0
    for found in habits.REMINDER.finditer(text):
        if (words := text[position : found.start()]).strip():
            yield Part(Voice.PERSON, words)
        voice = Voice.INSTRUCTION if habits.INSTRUCTION.match(found[0]) else Voice.REMINDER
        yield Part(voice, found[0], part.path if found[0] == text.strip() else ())
        position = found.end()
    if not position:
        yield part
    elif text[position:].strip():
        yield Part(Voice.PERSON, text[position:])

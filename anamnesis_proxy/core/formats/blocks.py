"""Reads `content`: a string, nothing, or a list of blocks. No two formats' block types clash."""

import json
from collections.abc import Iterator

from . import literals, media
from .message import (
    Argument,
    Citable,
    Finding,
    Json,
    MalformedError,
    Mark,
    Media,
    Opaque,
    Path,
    Reasoning,
    Result,
    Text,
    ToolCall,
    hashed,
)

TEXT_TYPES = ("text", "input_text", "output_text")
THINKING_TYPES = ("thinking", "redacted_thinking")
SOURCE_TYPES = ("document", "search_result", "web_search_tool_result", "web_fetch_tool_result")
MARK_KEYS = ("cache_control", "prompt_cache_breakpoint")
CIPHER_CHARS_PER_TOKEN = 5  # base64 of text at about 4 bytes a token


def read_content(content: object, path: Path, answers: str = "") -> Iterator[Finding]:
    """The content at `path`. With `answers`, it is the output of that call."""
    if isinstance(content, str):
        if content:
            yield _text(content, path, answers)
    elif isinstance(content, list):
        for index, block in enumerate(content):
            if not isinstance(block, dict):
                raise MalformedError("a content block is not an object")
            yield from read_marks(block)
            yield from _read_block(block, (*path, index), answers)
    elif content is not None:
        raise MalformedError("content is neither text nor a list")


def read_result(
    call_id: object, content: object, path: Path, is_error: bool = False, is_running: bool = False
) -> Iterator[Finding]:
    answers = required_text(call_id, "a tool result's id")
    yield Result(answers, is_error, is_running)
    yield from read_content(content, path, answers)


def read_call(
    call_id: object, name: object, arguments: object, is_async: bool = False
) -> Iterator[Finding]:
    encoded = arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)
    yield ToolCall(
        f"{name} {encoded}", str(name), required_text(call_id, "a tool call's id"), is_async
    )
    decoded = _decoded(arguments)
    is_script = isinstance(decoded, str) and literals.is_script(decoded)
    yield from literals.script_arguments(encoded) if is_script else _strings(decoded)


def read_thinking(block: Json) -> Reasoning:
    """The visible text may be a summary, or empty; the signature holds all that is billed."""
    sealed = str(block.get("signature") or block.get("data") or "")
    return Reasoning(str(block.get("thinking") or ""), len(sealed) // CIPHER_CHARS_PER_TOKEN, True)


def read_marks(holder: Json) -> list[Mark]:
    return [Mark(key, holder[key]) for key in MARK_KEYS if holder.get(key)]


def is_citable(block: Json) -> bool:
    options = block.get("citations")
    return isinstance(options, dict) and bool(options.get("enabled"))


def stand_in(kind: str, text: str) -> Json:
    """Takes the place of a citable block, so that those after it keep their numbers."""
    shapes: dict[str, Json] = {
        "document": {"source": {"type": "text", "media_type": "text/plain", "data": text}},
        "search_result": {"source": "-", "title": "-", "content": [{"type": "text", "text": text}]},
    }
    return {"type": kind, "citations": {"enabled": True}} | shapes[kind]


def unmarked(holder: Json) -> Json:
    return {key: value for key, value in holder.items() if key not in MARK_KEYS}


def canonical(block: Json) -> str:
    """The same text for the same block, whatever its key order or cache mark."""
    return json.dumps(unmarked(block), ensure_ascii=False, sort_keys=True, default=str)


def required_text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise MalformedError(f"{what} is not text")
    return value


def _text(text: str, path: Path, answers: str) -> Text:
    readable = literals.unfolded(text) if answers else text
    return Text(readable, path, answers, encoded="" if readable is text else text)


def _read_block(block: Json, path: Path, answers: str) -> Iterator[Finding]:
    kind = required_text(block.get("type", ""), "a block's type")
    if kind in SOURCE_TYPES:
        yield "source"
        if is_citable(block) and kind in ("document", "search_result"):
            yield Citable(kind)
    if kind in TEXT_TYPES:
        if isinstance(block.get("citations"), list) and block["citations"]:
            yield "cites"
        if text := required_text(block.get("text"), "a text block's text"):
            yield _text(text, (*path, "text"), answers)
    elif kind == "tool_use":
        yield from read_call(block.get("id"), block.get("name"), block.get("input"))
        if isinstance(caller := block.get("caller"), dict) and caller.get("type") != "direct":
            yield "seals reply"
    elif kind == "tool_result":
        call_id, status = block.get("tool_use_id"), block.get("status")
        ending = bool(block.get("is_error")) or status == "failed", status == "running"
        yield from read_result(call_id, block.get("content"), (*path, "content"), *ending)
    elif kind in THINKING_TYPES:
        yield read_thinking(block)
    elif kind == "document" and _source_type(block) == "text":
        yield Text(media.payload(block), (*path, "source", "data"), answers, is_attached=True)
    elif kind == "search_result" or _source_type(block) == "content":
        encoded = canonical(block)
        yield Media(media.DOCUMENT, path, len(encoded) // 3, hashed(encoded).hex(), 0, answers)
    elif kind in media.LABELS:
        data, label = media.payload(block), media.LABELS[kind]
        yield Media(label, path, media.tokens(block), hashed(data).hex(), len(data), answers)
    else:
        yield from _read_providers_block(block, kind)


def _source_type(block: Json) -> object:
    source = block.get("source")
    return source.get("type") if isinstance(source, dict) else None


def _read_providers_block(block: Json, kind: str) -> Iterator[Finding]:
    opens = str(block.get("id")) if kind.endswith("tool_use") else ""
    yield Opaque(canonical(block), opens, str(block.get("tool_use_id") or ""))
    if kind in ("tool_reference", "tool_search_tool_result"):
        yield "tool search"
    elif kind == "compaction" and block.get("content"):  # without content it failed, and is ignored
        yield "compaction"
        yield "replaces earlier"


def _decoded(arguments: object) -> object:
    try:
        return json.loads(arguments) if isinstance(arguments, str) else arguments
    except (ValueError, RecursionError):
        return arguments  # free-form input, or a model's broken JSON


def _strings(value: object, key: str = "") -> Iterator[Argument]:
    if isinstance(value, str):
        yield Argument(value, key)
    elif isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from _strings(inner, inner_key)
    elif isinstance(value, list) and _is_words(value, key):
        yield Argument(" ".join(value), key)
    elif isinstance(value, list):
        for inner in value:
            yield from _strings(inner, key)


def _is_words(values: list[object], key: str) -> bool:
    """Such as a command given as its words. Under "commands" or "paths", each is one of them."""
    is_plural = key.endswith(("commands", "paths", "files"))
    return bool(values) and not is_plural and all(isinstance(word, str) for word in values)

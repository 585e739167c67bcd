"""Gemini's `generateContent`. A part has no type: its key says what it is.

A model's parts are never edited, since their signatures must come back as they were.
"""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from . import blocks, media
from .format import Format, edited
from .message import (
    Finding,
    Json,
    MalformedError,
    Media,
    Message,
    Opaque,
    Path,
    Reasoning,
    Result,
    Role,
    Text,
    ToolCall,
    hashed,
)

CALL, RESPONSE = ("functionCall", "function_call"), ("functionResponse", "function_response")
FILE = ("inlineData", "inline_data", "fileData", "file_data")
NOTE_KEY = "gateway_note"
LABELS = {"image": media.IMAGE, "audio": media.RECORDING, "video": media.RECORDING}


class Gemini(Format):
    history_key = "contents"
    content_key = "parts"
    system_keys = ("systemInstruction", "system_instruction")

    def read(self, raw: Json) -> Message:
        role, parts = self.role_of(raw), raw.get("parts")
        parts = [parts] if isinstance(parts, dict) else parts
        if not isinstance(parts, list) or not all(isinstance(part, dict) for part in parts):
            raise MalformedError("a message's parts are not a list of objects")
        calls = Counter[str]()
        if parts is not raw["parts"]:  # one part, to which nothing can be added
            role = "tool" if self.is_result(parts[0]) else role
            return Message.of(role, _read_part(parts[0], ("parts",), calls))
        found = [f for n, part in enumerate(parts) for f in _read_part(part, ("parts", n), calls)]
        # Translated for another provider, a text beside results would part them from their calls.
        responses = [(n, key) for n, part in enumerate(parts) for key in RESPONSE if key in part]
        if responses:
            return Message.of("tool", found, ("parts", *responses[-1], "response"))
        return Message.of(role, found, ("parts",) if role == "user" else ())

    def role_of(self, raw: Json) -> Role:
        return "assistant" if raw.get("role") in ("model", "assistant") else "user"

    def system_message(self, prompt: Any) -> Json:
        parts = prompt.get("parts") if isinstance(prompt, dict) else prompt
        listed = parts if isinstance(parts, list) else [parts] * bool(parts)
        return {"parts": [self.text_block(p) if isinstance(p, str) else p for p in listed]}

    def without_thinking(self, raw: Json) -> Json:
        return raw

    def replace(self, raw: Json, part: Text | Media, text: str) -> Json:
        if part.path[-1] == "response":
            return edited(raw, part.path, lambda _: {"output": text})
        return super().replace(raw, part, text)

    def append(self, raw: Json, outlet: Path, text: str) -> Json:
        if outlet[-1] == "response":
            return edited(raw, outlet, lambda response: (response or {}) | {NOTE_KEY: text})
        return super().append(raw, outlet, text)

    def text_block(self, text: str) -> Json:
        return {"text": text}

    def is_text(self, block: Json) -> bool:
        return "text" in block

    def is_result(self, block: Json) -> bool:
        return any(key in block for key in RESPONSE)

    def plain_content(self, text: str) -> list[Json]:
        return [self.text_block(text)]


def _read_part(part: Json, path: Path, calls: Counter[str]) -> Iterator[Finding]:
    key = next((key for key in (*CALL, *RESPONSE, *FILE) if isinstance(part.get(key), dict)), "")
    if key in FILE:
        yield _read_file(part[key], path)
    elif key:
        # A call or its result may lack an id, so they are paired by name and order.
        calls[name := str(part[key].get("name"))] += 1
        call_id = f"{name} {calls[name]}"
        if key in CALL:
            first, *others = blocks.read_call(call_id, name, part[key].get("args") or {})
        else:
            first, *others = _read_response(part[key], call_id, (*path, key))
        assert isinstance(first, ToolCall | Result)
        yield from (replace(first, given_id=str(part[key].get("id") or "")), *others)
    elif not isinstance(text := part.get("text"), str):
        yield Opaque(blocks.canonical(part))
    elif part.get("thought"):
        yield Reasoning(text, 0)
    elif text:
        yield Text(text, (*path, "text"))


def _read_response(holder: Json, call_id: str, path: Path) -> Iterator[Finding]:
    response = holder.get("response") or {}
    if not isinstance(response, dict):
        raise MalformedError("a function's response is not an object")
    yield Result(call_id, is_error=bool(response.get("error")))
    if all(isinstance(value, str) for value in response.values()):
        for name, text in response.items():
            yield from blocks.read_content(text, (*path, "response", name), call_id)
    else:
        encoded = json.dumps(response, ensure_ascii=False, default=str)
        yield from blocks.read_content(encoded, (*path, "response"), call_id)
    for part in holder.get("parts") or ():
        yield from (_read_file(part[key], (), call_id) for key in FILE if key in part)


def _read_file(file: Json, path: Path, answers: str = "") -> Media:
    kind = str(file.get("mimeType") or file.get("mime_type")).partition("/")[0]
    label = LABELS.get(kind, media.DOCUMENT)
    data = str(file.get("data") or file.get("fileUri") or file.get("file_uri"))
    return Media(label, path, media.priced(label, data), hashed(data).hex(), len(data), answers)

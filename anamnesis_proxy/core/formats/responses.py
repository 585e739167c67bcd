"""OpenAI Responses. Each item is one message; a reply is a run of assistant items."""

from collections.abc import Iterator

from . import blocks, media
from .calls import read_call
from .format import Format
from .message import Json, Message, Path, digest

CALL_TYPES = ("function_call", "custom_tool_call")
REFERENCE_KEYS = ("call_id", "approval_request_id")


class Responses(Format):
    history_key = "input"
    system_key = "instructions"
    text_type = "input_text"

    def read(self, raw: Json) -> Message:
        kind = blocks.required_text(raw.get("type") or "message", "an item's type")
        if kind == "message":
            message = Message(self.role_of(raw))
            blocks.read_content(message, raw.get("content"), ("content",))
            message.outlet = ("content",) if message.role == "user" else ()
        elif kind in CALL_TYPES:
            message = Message("assistant")
            call_id = blocks.required_text(raw.get("call_id"), "a tool call's id")
            arguments = raw.get("arguments", raw.get("input"))
            read_call(message, call_id, str(raw.get("name")), arguments)
        elif kind.removesuffix("_output") in CALL_TYPES:
            message = Message("tool")
            blocks.read_result(message, raw.get("call_id"), raw.get("output"), ("output",))
        elif kind in ("additional_tools", "configuration_update"):
            message = Message("system", encoded=[blocks.canonical(raw)])
            message.lasting = "tool change" if kind == "additional_tools" else "setting"
        elif kind == "reasoning":
            message = _read_reasoning(raw)
        else:
            message = _read_other(raw, kind)
        blocks.note_mark(message, raw)
        return message

    def without_thinking(self, raw: Json) -> None:
        return None  # a reasoning item holds nothing else


def _read_reasoning(raw: Json) -> Message:
    sealed = str(raw.get("encrypted_content") or "")
    size = len(sealed) // blocks.CIPHER_CHARS_PER_TOKEN
    visible = "" if sealed else str(raw.get("content") or raw.get("summary") or "")
    # LiteLLM carries Claude's blocks here as JSON. OpenAI's own ciphertext must never be dropped.
    return Message("assistant", reasoning=[(visible, size)], signed='thinking"' in sealed)


def _read_other(raw: Json, kind: str) -> Message:
    """Built-in tools' items, and items that we do not know: they are paired by id."""
    is_answer = kind.endswith(("_output", "_response")) and raw.get("execution") != "server"
    message = Message("tool" if is_answer else "assistant")
    if kind == "tool_search_output":
        message.lasting = "tool search"
    reference = next((raw[key] for key in (*REFERENCE_KEYS, "id") if raw.get(key)), None)
    if reference and is_answer:
        message.closes.append(str(reference))
    elif reference:
        message.opens[str(reference)] = None
    if kind == "computer_call_output":
        blocks.read_content(message, [raw.get("output")], ())
        for screenshot in message.parts:
            screenshot.path = ()
    elif kind.endswith("call_output"):
        for path, text in _printed(raw.get("output")):
            blocks.read_content(message, text, path, str(reference))
        if not message.parts:
            message.encoded.append(blocks.canonical(raw))
    elif kind == "image_generation_call":
        message.reasoning.append(("", media.UNSEEN_TOKENS))
    elif kind.startswith("compaction"):
        message.compaction = "follows"
        sealed = str(raw.get("encrypted_content"))
        message.reasoning.append(("", len(sealed) // blocks.CIPHER_CHARS_PER_TOKEN))
        message.media_ids.append(digest(sealed).hex())
    else:
        message.encoded.append(blocks.canonical(raw))
    return message


def _printed(output: object) -> Iterator[tuple[Path, str]]:
    """The output of a shell or a patch: one text, or the streams of a list of runs."""
    if isinstance(output, str):
        yield ("output",), output
    for number, run in enumerate(output if isinstance(output, list) else ()):
        for name, text in run.items() if isinstance(run, dict) else ():
            if name.startswith("std") and isinstance(text, str):
                yield ("output", number, name), text

"""OpenAI Responses. Each item is one message; a reply is a run of assistant items."""

from collections.abc import Iterator

from msgspec.structs import replace

from . import blocks, media
from .format import Format
from .message import Finding, Json, Media, Message, Opaque, Path, Reasoning, Result, Trait, hashed

CALL_TYPES = ("function_call", "custom_tool_call")
REFERENCE_KEYS = ("call_id", "approval_request_id", "id")
LASTING: dict[str, Trait] = {"additional_tools": "tool change", "configuration_update": "setting"}


class Responses(Format):
    history_key = "input"
    system_key = "instructions"
    text_type = "input_text"

    def read(self, raw: Json) -> Message:
        kind = blocks.required_text(raw.get("type") or "message", "an item's type")
        found: list[Finding] = [*blocks.read_marks(raw)]
        if kind == "message":
            role = self.role_of(raw)
            found += blocks.read_content(raw.get("content"), ("content",))
            return Message.of(role, found, ("content",) if role == "user" else ())
        if kind in CALL_TYPES:
            arguments = raw.get("arguments", raw.get("input"))
            found += blocks.read_call(raw.get("call_id"), raw.get("name"), arguments)
            return Message.of("assistant", found)
        if kind.removesuffix("_output") in CALL_TYPES:
            found += blocks.read_result(raw.get("call_id"), raw.get("output"), ("output",))
            is_sealed = any(isinstance(part, Opaque) for part in found)
            return Message.of("tool", found, () if is_sealed else ("output",))
        if kind in LASTING:
            return Message.of("system", [*found, Opaque(blocks.canonical(raw)), LASTING[kind]])
        reference = str(next(filter(None, map(raw.get, REFERENCE_KEYS)), ""))
        if kind == "tool_search_output":
            found.append("tool search")
        if kind.endswith(("_output", "_response")) and raw.get("execution") != "server":
            return Message.of("tool", [*found, *_read_answer(raw, kind, reference)])
        return Message.of("assistant", [*found, *_read_models_item(raw, kind, reference)])

    def without_thinking(self, raw: Json) -> None:
        return None  # a reasoning item holds nothing else


def _read_models_item(raw: Json, kind: str, reference: str) -> list[Finding]:
    """Reasoning, a built-in tool's call, or an item that we do not know."""
    sealed = str(raw.get("encrypted_content") or "")
    size = len(sealed) // blocks.CIPHER_CHARS_PER_TOKEN
    if kind == "reasoning":
        visible = "" if sealed else str(raw.get("content") or raw.get("summary") or "")
        # LiteLLM carries Claude's blocks here as JSON. OpenAI's own ciphertext must never go.
        return [Reasoning(visible, size, signed='thinking"' in sealed)]
    if kind == "compaction" or (kind.startswith("compaction") and sealed):
        return [Opaque(hashed(sealed).hex()), Reasoning("", size), "compaction"]
    if kind == "image_generation_call":
        return [Media(media.IMAGE, (), media.UNSEEN_TOKENS, reference, 0)]
    return [Opaque(blocks.canonical(raw), opens=reference)]


def _read_answer(raw: Json, kind: str, reference: str) -> list[Finding]:
    """A built-in tool's result."""
    content: list[Finding] = []
    if kind == "computer_call_output":
        shown = blocks.read_content([raw.get("output")], (), reference)
        content += (replace(part, path=()) for part in shown if isinstance(part, Media))
    elif kind.endswith("call_output"):
        for path, text in _printed(raw.get("output")):
            content += blocks.read_content(text, path, reference)
    if content and reference:
        return [Result(reference), *content]
    return [Opaque(blocks.canonical(raw), closes=reference)]


def _printed(output: object) -> Iterator[tuple[Path, str]]:
    """The output of a shell or a patch: one text, or the streams of a list of runs."""
    if isinstance(output, str):
        yield ("output",), output
    for number, run in enumerate(output if isinstance(output, list) else ()):
        for name, text in run.items() if isinstance(run, dict) else ():
            if name.startswith("std") and isinstance(text, str):
                yield ("output", number, name), text

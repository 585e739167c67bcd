"""OpenAI Responses. Each item is one message; a reply is a run of assistant items."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from . import blocks, media
from .format import Format
from .message import (
    Finding,
    Json,
    Media,
    Message,
    Opaque,
    Path,
    Reasoning,
    Result,
    Role,
    Trait,
    hashed,
)

REFERENCE_KEYS = ("call_id", "approval_request_id", "id")
PATCH_VERBS = {"create_file": "Add", "delete_file": "Delete"}
CONTENT: Path = ("content",)


class Responses(Format):
    history_key = "input"
    system_keys = ("instructions",)
    text_type = "input_text"

    def read(self, raw: Json) -> Message:
        kind = raw.get("type") or ("message" if "role" in raw else "item_reference")
        if kind == "message":
            role, found = self.role_of(raw), blocks.read_content(raw.get("content"), CONTENT)
            return Message.of(role, [*blocks.read_marks(raw), *found], CONTENT * (role == "user"))
        if reader := READERS.get(kind := blocks.required_text(kind, "an item's type")):
            return reader(raw)
        is_answer = kind.endswith(("_output", "_response")) and raw.get("execution") != "server"
        return _builtin_result(raw) if is_answer else _models_item(raw)

    def without_thinking(self, raw: Json) -> None:
        return None  # a reasoning item holds nothing else


def _call(raw: Json) -> Message:
    arguments = raw.get("arguments", raw.get("input"))
    call = blocks.read_call(_reference(raw), raw.get("name"), arguments, bool(raw.get("async")))
    return _item("assistant", raw, *call)


def _result(raw: Json) -> Message:
    call_id = raw.get("call_id") or "unknown"
    found = [*blocks.read_result(call_id, raw.get("output"), ("output",))]
    is_sealed = any(isinstance(part, Opaque) for part in found)
    return _item("tool", raw, *found, outlet=() if is_sealed else ("output",))


def _shell_call(raw: Json) -> Message:
    return _item("assistant", raw, *blocks.read_call(_reference(raw), "shell", raw.get("action")))


def _patch_call(raw: Json) -> Message:
    """Read as the patch that it stands for."""
    change = raw["operation"] if isinstance(raw.get("operation"), dict) else {}
    verb = PATCH_VERBS.get(str(change.get("type")), "Update")
    patch = f"*** {verb} File: {change.get('path')}\n{change.get('diff') or ''}"
    return _item("assistant", raw, *blocks.read_call(_reference(raw), "apply_patch", patch))


def _builtin_result(raw: Json) -> Message:
    reference, output = _reference(raw), raw.get("output")
    content: list[Finding] = []
    for path, block in _printed(output):
        shown = blocks.read_content(block, path, reference)
        content += (replace(part, path=()) if isinstance(part, Media) else part for part in shown)
    if raw["type"] == "tool_search_output":
        return _item("tool", raw, Opaque(blocks.canonical(raw), closes=reference), "tool search")
    if not (reference and raw["type"].endswith("_call_output")):
        return _item("tool", raw, Opaque(blocks.canonical(raw), closes=reference))
    runs = [run for run in output if isinstance(run, dict)] if isinstance(output, list) else []
    outcomes = (run["outcome"] for run in runs if isinstance(run.get("outcome"), dict))
    has_failed = raw.get("status") == "failed" or any(o.get("exit_code", 1) for o in outcomes)
    unread = [] if content or not output else [Opaque(blocks.canonical(raw))]
    return _item("tool", raw, Result(reference, has_failed), *content, *unread)


def _printed(output: object) -> Iterator[tuple[Path, object]]:
    """One text, a screenshot, or the streams of a list of runs."""
    if isinstance(output, str):
        yield ("output",), output
    elif isinstance(output, dict) and output.get("type") == "computer_screenshot":
        yield (), [output]
    for number, run in enumerate(output if isinstance(output, list) else ()):
        for name, text in run.items() if isinstance(run, dict) else ():
            if name.startswith("std") and isinstance(text, str):
                yield ("output", number, name), text


def _models_item(raw: Json) -> Message:
    """A call that the provider runs, its result, or an item that we do not know."""
    kind, text, reference = str(raw.get("type")), blocks.canonical(raw), _reference(raw)
    follows_on = kind.endswith("_output") or raw.get("approval_request_id")
    part = Opaque(text, closes=reference) if follows_on else Opaque(text, opens=reference)
    traits: list[Trait] = ["tool search"] if kind == "tool_search_output" else []
    return _item("assistant", raw, part, *traits)


def _reasoning(raw: Json) -> Message:
    sealed = str(raw.get("encrypted_content") or "")
    visible = "" if sealed else str(raw.get("content") or raw.get("summary") or "")
    # LiteLLM carries Claude's blocks here as JSON. OpenAI's own ciphertext must never go.
    size, signed = len(sealed) // blocks.CIPHER_CHARS_PER_TOKEN, 'thinking"' in sealed
    return _item("assistant", raw, Reasoning(visible, size, signed))


def _compaction(raw: Json) -> Message:
    sealed = str(raw.get("encrypted_content") or "")
    size = Reasoning("", len(sealed) // blocks.CIPHER_CHARS_PER_TOKEN)
    return _item("assistant", raw, Opaque(hashed(sealed).hex()), size, "compaction")


def _picture(raw: Json) -> Message:
    return _item("assistant", raw, Media(media.IMAGE, (), media.UNSEEN_TOKENS, _reference(raw), 0))


def _agent_message(raw: Json) -> Message:
    """A task, if it comes from an agent above this one; else a report."""
    is_task = str(raw.get("recipient")).startswith(f"{raw.get('author')}/")
    traits: list[Trait] = ["own item"] if is_task else ["own item", "report"]
    content = blocks.read_content(raw.get("content"), CONTENT)
    return _item("user", raw, *content, *traits, outlet=CONTENT)


def _notice(raw: Json) -> Message:
    """It is neither a reply nor a request, and does not outlast its turn."""
    return _item("system", raw, Opaque(blocks.canonical(raw)))


def _setting(raw: Json) -> Message:
    text = blocks.canonical({key: value for key, value in raw.items() if key != "id"})
    trait: Trait = "tool change" if raw.get("tools") else "setting"
    sets = raw["type"] if raw["type"] == "reasoning_deadline" else ""
    return _item("system", raw, Opaque(text, sets=sets), trait)


def _item(role: Role, raw: Json, *found: Finding, outlet: Path = ()) -> Message:
    """A call that a program made cannot be sent without that program."""
    caller = raw.get("caller")
    program = caller.get("caller_id") if isinstance(caller, dict) else None
    needs = [Opaque("", closes=str(program))] if program and role == "assistant" else []
    return Message.of(role, [*blocks.read_marks(raw), *found, *needs], outlet)


def _reference(raw: Json) -> str:
    return str(next(filter(None, map(raw.get, REFERENCE_KEYS)), ""))


READERS: dict[str, Callable[[Json], Message]] = {
    **dict.fromkeys(("function_call", "custom_tool_call"), _call),
    **dict.fromkeys(("function_call_output", "custom_tool_call_output"), _result),
    **dict.fromkeys(("shell_call", "local_shell_call"), _shell_call),
    **dict.fromkeys(("compaction", "compaction_summary"), _compaction),
    **dict.fromkeys(("compaction_trigger", "current_time_reminder"), _notice),
    **dict.fromkeys(("additional_tools", "configuration_update", "reasoning_deadline"), _setting),
    "agent_message": _agent_message,
    "apply_patch_call": _patch_call,
    "image_generation_call": _picture,
    "reasoning": _reasoning,
}

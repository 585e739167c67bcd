"""What a format provides, and the edits that all formats share. No edit changes its input."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from .blocks import TEXT_TYPES, unmarked
from .message import Json, MalformedError, Message, Part, Path, Role

ROLES: dict[str, Role] = {
    "user": "user",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
    "system": "system",
    "developer": "system",
}


class Format(ABC):
    history_key: ClassVar[str]
    system_key: ClassVar[str]
    text_type: ClassVar[str]

    @abstractmethod
    def read(self, raw: Json) -> Message: ...

    @abstractmethod
    def without_thinking(self, raw: Json) -> Json | None:
        """The message without its signed thinking, or None if it had nothing else."""

    @staticmethod
    def role_of(raw: Json) -> Role:
        role = raw.get("role")
        if not isinstance(role, str) or role not in ROLES:
            raise MalformedError("a message has no known role")
        return ROLES[role]

    def replace(self, raw: Json, part: Part, text: str) -> Json:
        def as_text(block: Json) -> Json:
            mark = {key: block[key] for key in ("cache_control",) if key in block}
            return self._text_block(text) | mark

        return _edit(raw, part.path, as_text if part.media_tokens else lambda _: text)

    def without_citations(self, raw: Json) -> Json:
        def bare(block: Json) -> Json:
            return {key: value for key, value in block.items() if key != "citations"}

        return raw | {"content": list(map(bare, raw["content"]))}

    def append(self, raw: Json, outlet: Path, text: str) -> Json:
        """Extend the last text, so that a string and a one-block list stay the same prompt."""

        def extend(content: str | list[Json] | None) -> str | list[Json]:
            if not content:
                return text
            if isinstance(content, str):
                return f"{content}\n\n{text}"
            *others, last = content
            if last.get("type") in TEXT_TYPES:
                return [*others, last | {"text": f"{last['text']}\n\n{text}"}]
            return [*content, self._text_block(text)]

        return _edit(raw, outlet, extend)

    def prepend(self, raw: Json, outlet: Path, text: str) -> Json:
        def precede(content: str | list[Json]) -> str | list[Json]:
            if isinstance(content, str):
                return f"{text}\n\n{content}"
            first, *others = content
            if first.get("type") in TEXT_TYPES:
                return [first | {"text": f"{text}\n\n{first['text']}"}, *others]
            return [self._text_block(text), *content]

        return _edit(raw, outlet, precede)

    def opening(self, sections: Sequence[str | Json], mark: Json | None) -> Json:
        """One user message made of our texts and of user messages, with one mark at its end."""
        blocks: list[Json] = []
        message: Json = {"role": "user"}
        for section in sections:
            if isinstance(section, dict):
                message = unmarked(section)
            content = section if isinstance(section, str) else section.get("content") or []
            for block in [self._text_block(content)] if isinstance(content, str) else content:
                if block.get("type") != "tool_result":  # its call is gone
                    self._join(blocks, unmarked(block))
        if mark:
            blocks[-1] = blocks[-1] | {"cache_control": mark}
        is_plain = len(blocks) == 1 and self._is_plain_text(blocks[0])
        return message | {"content": blocks[0]["text"] if is_plain else blocks}

    def _join(self, blocks: list[Json], block: Json) -> None:
        if blocks and self._is_plain_text(blocks[-1]) and self._is_plain_text(block):
            blocks[-1] = self._text_block(f"{blocks[-1]['text']}\n\n{block['text']}")
        else:
            blocks.append(block)

    def _is_plain_text(self, block: Json) -> bool:
        return block.get("type") == self.text_type and len(block) == 2

    def _text_block(self, text: str) -> Json:
        return {"type": self.text_type, "text": text}


def _edit(raw: Json, path: Path, change: Callable[[Any], Any]) -> Json:
    """A copy with the value at `path` changed. It shares all else with the original."""
    edited = raw.copy()
    *steps, last = path
    node: Any = edited
    for step in steps:
        node[step] = node[step].copy()
        node = node[step]
    node[last] = change(node.get(last) if isinstance(node, dict) else node[last])
    return edited

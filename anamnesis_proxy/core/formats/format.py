"""What a format provides, and the edits that all formats share. No edit changes its input."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from .blocks import TEXT_TYPES, canonical, is_citable, read_marks, stand_in, unmarked
from .message import Json, MalformedError, Mark, Media, Message, Opaque, Path, Role, Text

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
    system_keys: ClassVar[tuple[str, ...]]
    content_key: ClassVar[str] = "content"
    text_type: ClassVar[str] = "text"

    @abstractmethod
    def read(self, raw: Json) -> Message: ...

    @abstractmethod
    def without_thinking(self, raw: Json) -> Json | None:
        """The message without its signed thinking, or None if it had nothing else."""

    def read_any(self, raw: object) -> Message:
        """A message that we cannot read is counted, and stays with its turn."""
        if not isinstance(raw, dict):
            raise MalformedError("a message is not an object")
        try:
            return self.read(raw)
        except MalformedError:
            role = ROLES.get(str(raw.get("role")), "tool")
            return Message.of(role, [Opaque(canonical(raw)), "own item"])

    def system_message(self, prompt: Any) -> Json:
        return {"role": "system", "content": prompt}

    def role_of(self, raw: Json) -> Role:
        role = raw.get("role")
        if not isinstance(role, str) or role not in ROLES:
            raise MalformedError("a message has no known role")
        return ROLES[role]

    def replace(self, raw: Json, part: Text | Media, text: str) -> Json:
        def as_text(block: Json) -> Json:
            shown = stand_in(block["type"], text) if is_citable(block) else self.text_block(text)
            return shown | dict(read_marks(block))

        return edited(raw, part.path, as_text if isinstance(part, Media) else lambda _: text)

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
            if self.is_text(last):
                return [*others, last | {"text": f"{last['text']}\n\n{text}"}]
            return [*content, self.text_block(text)]

        return edited(raw, outlet, extend)

    def prepend(self, raw: Json, outlet: Path, text: str) -> Json:
        def precede(content: str | list[Json]) -> str | list[Json]:
            if isinstance(content, str):
                return f"{text}\n\n{content}"
            first, *others = content
            if self.is_text(first):
                return [first | {"text": f"{text}\n\n{first['text']}"}, *others]
            return [self.text_block(text), *content]

        return edited(raw, outlet, precede)

    def opening(self, runs: Sequence[Sequence[str | Json]], marks: Mapping[int, Mark]) -> Json:
        """One user message of our texts and of user messages.

        The texts of a run are joined. Each run ends a block, with its mark if it has one.
        """
        content: list[Json] = []
        message: Json = {"role": "user"}
        for number, run in enumerate(runs):
            blocks: list[Json] = []
            for section in run:
                if isinstance(section, dict):
                    message = unmarked(section)
                given = section if isinstance(section, str) else section.get(self.content_key) or []
                given = self.text_block(given) if isinstance(given, str) else given
                for block in [given] if isinstance(given, dict) else given:
                    if not self.is_result(block):  # its call is gone
                        self._join(blocks, unmarked(block))
            if blocks and (mark := marks.get(number)):
                blocks[-1] = blocks[-1] | {mark.key: mark.value}
            content += blocks
        is_plain = len(content) == 1 and self._is_plain_text(content[0])
        return message | {
            self.content_key: self.plain_content(content[0]["text"]) if is_plain else content
        }

    def _join(self, blocks: list[Json], block: Json) -> None:
        if blocks and self._is_plain_text(blocks[-1]) and self._is_plain_text(block):
            blocks[-1] = self.text_block(f"{blocks[-1]['text']}\n\n{block['text']}")
        else:
            blocks.append(block)

    def _is_plain_text(self, block: Json) -> bool:
        return block == self.text_block(block.get("text", ""))

    def text_block(self, text: str) -> Json:
        return {"type": self.text_type, "text": text}

    def is_text(self, block: Json) -> bool:
        return block.get("type") in TEXT_TYPES

    def is_result(self, block: Json) -> bool:
        return block.get("type") == "tool_result"

    def plain_content(self, text: str) -> str | list[Json]:
        return text


def edited(raw: Json, path: Path, change: Callable[[Any], Any]) -> Json:
    """A copy with the value at `path` changed. It shares all else with the original."""
    copy = raw.copy()
    *steps, last = path
    node: Any = copy
    for step in steps:
        node[step] = node[step].copy()
        node = node[step]
    node[last] = change(node.get(last) if isinstance(node, dict) else node[last])
    return copy

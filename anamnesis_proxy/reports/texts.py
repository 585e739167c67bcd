"""The messages of many requests, as text. Each is kept once, however many requests have it."""

from ..core.formats.message import Json, Media, Message, Text, ToolCall
from ..core.formats.request import Request

Runs = list[tuple[int, int]]
"""Messages, as ranges of their numbers in `Texts.all`."""


class Texts:
    def __init__(self) -> None:
        self._numbers: dict[tuple[str, str], int] = {}
        self._seen: dict[int, tuple[Json, int]] = {}  # by identity, which spares reading them again

    @property
    def all(self) -> list[tuple[str, str]]:
        """Each one's role and text."""
        return list(self._numbers)

    def add(self, body: Json) -> Runs:
        request, runs = Request.read(body), Runs()
        for raw in (*request.history, *request.prefill):
            if id(raw) not in self._seen:
                message = request.format.read_any(raw)
                number = self._numbers.setdefault(
                    (message.role, _text(message)), len(self._numbers)
                )
                self._seen[id(raw)] = raw, number
            number = self._seen[id(raw)][1]
            start = runs.pop()[0] if runs and runs[-1][1] == number else number
            runs.append((start, number + 1))
        return runs


def _text(message: Message) -> str:
    lines = ["(thinking)"] * bool(message.reasoning)
    for _, part in message.billed_parts():
        is_plain = isinstance(part, Text | ToolCall)
        lines.append(
            part.text
            if is_plain
            else f"({part.text})"
            if isinstance(part, Media)
            else part.text[:500]
        )
    return "\n".join(lines)

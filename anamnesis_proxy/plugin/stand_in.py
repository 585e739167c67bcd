"""A model that needs no key. It answers with what it received, so that one can see the rewrite."""

from collections.abc import AsyncIterator
from typing import Any

import numpy as np
from litellm import CustomLLM, ModelResponse, Usage

from ..core.attention.grid import TexGrid
from ..core.attention.terms import bags
from ..core.clients.reader import reader_for
from ..core.formats.message import Json
from ..core.formats.request import MESSAGES
from ..core.history.history import History
from ..embedding.vocabulary import count_tokens


class StandIn(CustomLLM):  # type: ignore[misc]
    async def acompletion(self, model: str, messages: list[Json], **_: Any) -> ModelResponse:
        text, usage = _describe(messages)
        choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
        return ModelResponse(model=model, choices=[choice], usage=Usage(**usage))

    async def astreaming(self, model: str, messages: list[Json], **_: Any) -> AsyncIterator[Json]:
        text, usage = _describe(messages)
        chunk = {"index": 0, "tool_use": None}
        yield chunk | {"text": text, "is_finished": False, "finish_reason": "", "usage": None}
        yield chunk | {"text": "", "is_finished": True, "finish_reason": "stop", "usage": usage}


def _describe(messages: list[Json]) -> tuple[str, dict[str, int]]:
    history = History(MESSAGES, reader_for(""), count_tokens)
    history.follow(messages, 0)
    text = f"Stand-in model: I received {len(history)} messages, {history.total():,} tokens."
    texts = ["\n".join(part.text for part in message.parts) for message in history.messages]
    question = texts[-1].rstrip().rpartition("\n")[2]
    if lines := [line for whole in texts for line in whole.splitlines() if line != question]:
        grid, keys = TexGrid(), bags([question]).keys
        grid.add(len(lines), bags(lines))
        scores = grid.score(keys, np.ones(len(keys)))
        if scores.max() > 0:
            text += f" The line that best matches yours: {lines[scores.argmax()][:300]}"
    sent, written = history.total(), count_tokens(text)
    return text, {
        "prompt_tokens": sent,
        "completion_tokens": written,
        "total_tokens": sent + written,
    }


provider = StandIn()

"""The MCP tools for working memory."""

import threading
from typing import Annotated

import numpy as np
from mcp.server import MCPServer
from pydantic import Field

from ..common.errors import UserError
from ..core.attention.arrays import Floats
from ..core.attention.terms import bags
from ..embedding.loader import loader
from ..engine.controller import AnamnesisController, Status
from ..memory.entries import rules
from .tools import tool

MOST_BLOCKS = 10_000
DIMENSIONS = 1_024  # the embedder may load later, so its vectors are brought to this size


def add_working_memory(server: MCPServer, embedder_name: str) -> None:
    """One controller, for as long as the server runs. Without an embedder it matches by words."""
    controller, loading = AnamnesisController(DIMENSIONS), loader(embedder_name)
    lock = threading.Lock()

    def vector(text: str) -> Floats | None:
        if not (embedder := loading.embedder):
            return None
        values = embedder.embed([text], bags([text]))[0][:DIMENSIONS]
        return np.pad(values, (0, DIMENSIONS - len(values)))

    @tool(server, guard=lock)
    def memory_add_block(block_id: str, content: str, pinned: bool = False) -> str:
        """Add a block to working memory, or replace it. A pinned block never fades."""
        if len(controller.blocks) >= MOST_BLOCKS or len(content) > rules.LARGEST_TEXT:
            raise UserError(f"Working memory holds {MOST_BLOCKS:,} blocks of at most 1 MiB.")
        controller.add_block(block_id, content, vector(content), pinned)
        return f"{block_id} is {'pinned' if pinned else 'added'}"

    @tool(server, guard=lock)
    def memory_set_status(block_id: str, status: Status) -> str:
        """Set a block's status. A deprecated or cancelled one is never shown."""
        if block_id not in controller.blocks:
            raise UserError(f"There is no block {block_id!r}.")
        controller.set_status(block_id, status)
        return f"{block_id} is {status}"

    @tool(server, guard=lock)
    def memory_step(event_text: str) -> str:
        """Tell working memory what has just happened. Related blocks rise, and the rest fade."""
        controller.step_interaction(event_text, vector(event_text))
        return "stepped"

    @tool(server, reads_only=True, guard=lock)
    def memory_assemble(max_tokens: Annotated[int, Field(ge=1)] = 2_000) -> str:
        """Get the pinned and active blocks whole, and the warm ones as a line each."""
        return controller.assemble_prompt_context(max_tokens) or "(empty)"

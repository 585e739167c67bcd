"""The MCP tools. The five for facts have amnitex's names and arguments."""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, ParamSpec

import numpy as np
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from ..attention.arrays import Floats
from ..attention.terms import bags
from ..controller import AnamnesisController, Status
from ..embedding.loader import loader
from ..errors import UserError
from ..memory import rules, wording
from ..memory.memory import Memory
from ..store.entries import Content

NAME = "anamnesis"
INSTRUCTIONS = (
    "Long-term memory for this project. Search it before asking the user to explain again. After"
    " mending a failure that could recur, record a lesson."
)
AWAITS = "filed as a candidate; nobody is given it until an admin approves it"
MOST_BLOCKS = 10_000
Count = Annotated[int, Field(ge=1, le=1_000)]
P = ParamSpec("P")


@dataclass(frozen=True)
class Access:
    memory: Memory
    may_approve: bool = True


def memory_server(access: Callable[[], Access]) -> MCPServer:
    server = MCPServer(NAME, instructions=INSTRUCTIONS, log_level="WARNING")

    @_tool(server, reads_only=True)
    def atex_search(query: str, k: Count = 5) -> str:
        """Search the project's facts and files by their words."""
        hits = access().memory.search(query, k)
        found = (f"--- {hit.key} (score={hit.score:.2f})\n{hit.passage.text}" for hit in hits)
        return (
            "\n".join(["Reference docs (retrieved from knowledge base):", *found])
            if hits
            else "(no results)"
        )

    @_tool(server, reads_only=True)
    def atex_recall(key: str) -> str:
        """Get one fact or file, whole, by its key."""
        if not (entry := access().memory.get(key)):
            raise UserError("(not found)")
        return f"(this fact is {entry.status})\n" * (entry.status != "active") + entry.content.text

    @_tool(server)
    def atex_remember(key: str, text: str) -> str:
        """Store a fact that the user wants remembered. A key has letters, digits and _ - . / :"""
        granted = access()
        if not granted.may_approve:
            granted.memory.propose(rules.fact(key, text, granted.memory.scope.project))
            return f"{key} was {AWAITS}"
        return (
            f"remembered as {granted.memory.remember(key, text).key} ({len(text.encode())} bytes)"
        )

    @_tool(server, reads_only=True)
    def atex_list_keys(prefix: str = "", max: Count = 50) -> str:
        """List the keys that start with a prefix."""
        return "\n".join(access().memory.keys(prefix)[:max]) or "(no matches)"

    @_tool(server, reads_only=True)
    def atex_stats() -> str:
        """Count what is stored."""
        counts = access().memory.counts()
        return f"entries={counts['facts'] + counts['files']} " + " ".join(
            f"{k}={n}" for k, n in counts.items()
        )

    @_tool(server, reads_only=True)
    def lesson_recall(topic: str, k: Count = 5) -> str:
        """Find lessons from past mistakes on a topic or an error."""
        return (
            "\n\n".join(map(wording.described, access().memory.recall(topic, k))) or "(no results)"
        )

    @_tool(server)
    def lesson_learn(
        title: str, fix: str, problem: str = "", tags: str = "", evidence: str = ""
    ) -> str:
        """Record a mistake and its fix. Put the error's words in `problem`; commas part tags."""
        granted, listed = access(), rules.tags(tags)
        if not granted.may_approve:
            content = Content(fix, title, problem, listed, evidence)
            granted.memory.propose(rules.lesson(content, granted.memory.scope.project))
            return f"the lesson was {AWAITS}"
        return (
            f"learned (×{granted.memory.learn(title, fix, problem, listed, evidence).reinforced})"
        )

    return server


def add_review(server: MCPServer, access: Callable[[], Access]) -> None:
    """For a team's admins, who may have no shell on the gateway."""

    def admin() -> Memory:
        if not access().may_approve:
            raise UserError("Only an admin may do this.")
        return access().memory

    @_tool(server, reads_only=True)
    def candidate_list() -> str:
        """List the facts and lessons that await approval. Admins only."""
        described = (
            f"{e.id} {e.kind} {e.key}: {wording.described(e)}" for e in admin().candidates()
        )
        return "\n\n".join(described) or "(none)"

    @_tool(server)
    def candidate_decide(id: Annotated[int, Field(ge=1, lt=1 << 62)], approve: bool) -> str:
        """Approve or reject a candidate, only when the user says so. Admins only."""
        return f"{admin().decide(id, approve).key} is {'approved' if approve else 'rejected'}"

    @_tool(server)
    def fact_pin(key: str, pinned: bool = True) -> str:
        """Put a fact into every request of the team, or stop that. Admins only."""
        if not (entry := admin().get(key)):
            raise UserError("(not found)")
        admin().remember(entry.key, entry.content.text, pinned)
        return f"{entry.key} is {'pinned' if pinned else 'unpinned'}"


def add_working_memory(server: MCPServer, embedder_name: str) -> None:
    """One controller, for as long as the server runs. Without an embedder it matches by words."""
    controller, loading = AnamnesisController(dim=1_024), loader(embedder_name)
    lock = threading.Lock()

    def vector(text: str) -> Floats | None:
        if not (embedder := loading.embedder):
            return None
        return np.pad(
            embedder.embed([text], bags([text]))[0][: controller.dim],
            (0, max(controller.dim - embedder.dim, 0)),
        )

    @_tool(server, guard=lock)
    def memory_add_block(block_id: str, content: str, pinned: bool = False) -> str:
        """Add a block to working memory, or replace it. A pinned block never fades."""
        if len(controller.blocks) >= MOST_BLOCKS or len(content) > rules.LARGEST_TEXT:
            raise UserError(f"Working memory holds {MOST_BLOCKS:,} blocks of at most 1 MiB.")
        controller.add_block(block_id, content, vector(content), pinned)
        return f"{block_id} is {'pinned' if pinned else 'added'}"

    @_tool(server, guard=lock)
    def memory_set_status(block_id: str, status: Status) -> str:
        """Set a block's status. A deprecated or cancelled one is never shown."""
        if block_id not in controller.blocks:
            raise UserError(f"There is no block {block_id!r}.")
        controller.set_status(block_id, status)
        return f"{block_id} is {status}"

    @_tool(server, guard=lock)
    def memory_step(event_text: str) -> str:
        """Tell working memory what has just happened. Related blocks rise, and the rest fade."""
        controller.step_interaction(event_text, vector(event_text))
        return "stepped"

    @_tool(server, reads_only=True, guard=lock)
    def memory_assemble(max_tokens: Annotated[int, Field(ge=1)] = 2_000) -> str:
        """Get the pinned and active blocks whole, and the warm ones as a line each."""
        return controller.assemble_prompt_context(max_tokens) or "(empty)"


def _tool(
    server: MCPServer,
    reads_only: bool = False,
    guard: AbstractContextManager[object] = nullcontext(),  # noqa: B008
) -> Callable[[Callable[P, str]], None]:
    def register(function: Callable[P, str]) -> None:
        @wraps(function)
        def run(*arguments: P.args, **named: P.kwargs) -> str:
            try:
                with guard:
                    return function(*arguments, **named)
            except UserError as error:
                raise ToolError(str(error)) from None

        server.tool(
            annotations=ToolAnnotations(read_only_hint=reads_only), structured_output=False
        )(run)

    return register

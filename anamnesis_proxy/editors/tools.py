"""The MCP tools for facts and lessons. The five for facts have amnitex's names and arguments."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import wraps
from typing import Annotated, ParamSpec

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from ..common.errors import UserError
from ..memory.entries import rules, wording
from ..memory.memory import Memory
from ..store.entries import Content, Entry

NAME = "anamnesis"
INSTRUCTIONS = (
    "Long-term memory for this project. Search it before asking the user to explain again. After"
    " mending a failure that could recur, record a lesson."
)
AWAITS = "filed as a candidate; nobody is given it until an admin approves it"
Count = Annotated[int, Field(ge=1, le=1_000)]
P = ParamSpec("P")


@dataclass(frozen=True)
class Access:
    memory: Memory
    may_approve: bool = True
    is_viewer: bool = False

    def propose(self, entry: Entry) -> None:
        if self.is_viewer:
            raise UserError("This key's role may only read.")
        self.memory.propose(entry)


def memory_server(access: Callable[[], Access]) -> MCPServer:
    server = MCPServer(NAME, instructions=INSTRUCTIONS, log_level="WARNING")

    @tool(server, reads_only=True)
    def atex_search(query: str, k: Count = 5) -> str:
        """Search the project's facts and files by their words."""
        (memory := access().memory).follow_commits()
        hits = memory.search(query, k)
        found = (
            f"--- {key} (score={score:.2f}){_origin(memory, passage.entry)}\n{passage.text}"
            for key, score, passage in hits
        )
        heading = "Reference docs (retrieved from knowledge base):"
        return "\n".join([heading, *found]) if hits else "(no results)"

    @tool(server, reads_only=True)
    def atex_recall(key: str) -> str:
        """Get one fact or file, whole, by its key."""
        if not (entry := access().memory.get(key)):
            raise UserError("(not found)")
        notes = f"(this fact is {entry.status})" * (entry.status != "active")
        notes += _origin(access().memory, entry)
        return f"{notes.strip()}\n" * bool(notes) + entry.content.text

    @tool(server)
    def atex_remember(key: str, text: str) -> str:
        """Store a fact that the user wants remembered. A key has letters, digits and _ - . / :"""
        granted = access()
        if not granted.may_approve:
            granted.propose(rules.fact(key, text, granted.memory.scope.project))
            return f"{key} was {AWAITS}"
        entry = granted.memory.remember(key, text)
        return f"remembered as {entry.key} ({len(text.encode())} bytes)"

    @tool(server, reads_only=True)
    def atex_list_keys(prefix: str = "", max: Count = 50) -> str:
        """List the keys that start with a prefix."""
        return "\n".join(access().memory.keys(prefix)[:max]) or "(no matches)"

    @tool(server, reads_only=True)
    def atex_stats() -> str:
        """Count what is stored."""
        counts = access().memory.counts()
        counts = {"entries": counts["facts"] + counts["files"]} | counts
        return " ".join(f"{name}={count}" for name, count in counts.items())

    @tool(server, reads_only=True)
    def lesson_recall(topic: str, k: Count = 5) -> str:
        """Find lessons from past mistakes on a topic or an error."""
        lessons = access().memory.recall(topic, k)
        return "\n\n".join(map(wording.described, lessons)) or "(no results)"

    @tool(server)
    def lesson_learn(
        title: str, fix: str, problem: str = "", tags: str = "", evidence: str = ""
    ) -> str:
        """Record a mistake and its fix. Put the error's words in `problem`; commas part tags."""
        granted, listed = access(), rules.tags(tags)
        if not granted.may_approve:
            content = Content(fix, title, problem, listed, evidence)
            granted.propose(rules.lesson(content, granted.memory.scope.project))
            return f"the lesson was {AWAITS}"
        lesson = granted.memory.learn(title, fix, problem, listed, evidence)
        return f"learned (×{lesson.reinforced})"

    return server


def _origin(memory: Memory, entry: Entry) -> str:
    """A file's text is checked against the checkout, where there is one."""
    origin = entry.content.origin
    return f" (as indexed, from {origin})" if origin and not memory.workspace else ""


def add_review(server: MCPServer, access: Callable[[], Access]) -> None:
    """For a team's admins, who may have no shell on the gateway."""

    def admin() -> Memory:
        if not access().may_approve:
            raise UserError("Only an admin may do this.")
        return access().memory

    @tool(server, reads_only=True)
    def candidate_list() -> str:
        """List the facts and lessons that await approval. Admins only."""
        lines = (f"{e.id} {e.kind} {wording.described(e)}" for e in admin().candidates())
        return "\n\n".join(lines) or "(none)"

    @tool(server)
    def candidate_decide(id: Annotated[int, Field(ge=1, lt=1 << 62)], approve: bool) -> str:
        """Approve or reject a candidate, only when the user says so. Admins only."""
        return f"{admin().decide(id, approve).key} is {'approved' if approve else 'rejected'}"

    @tool(server)
    def fact_pin(key: str, pinned: bool = True) -> str:
        """Put a fact into every request of the team, or stop that. Admins only."""
        return f"{admin().pin(key, pinned).key} is {'pinned' if pinned else 'unpinned'}"


def tool(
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

        hints = ToolAnnotations(read_only_hint=reads_only)
        server.add_tool(run, annotations=hints, structured_output=False)

    return register

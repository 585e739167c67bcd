"""Serves the MCP tools on this machine: over stdio, or over HTTP on loopback with a token."""

import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

import httpx2
import uvicorn
from mcp import Client, MCPError
from mcp.client.streamable_http import streamable_http_client
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import INTERNAL_ERROR, CallToolResult, Tool
from pydantic import Field
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from ..common.errors import UserError
from ..engine.recap import recap_project
from ..memory.memory import Memory
from ..memory.project.secrets import redacted
from . import blocks, tools
from .link import Link


def local_server(memory: Memory, folder: Path) -> MCPServer:
    server = tools.memory_server(lambda: tools.Access(memory))

    @tools.tool(server, reads_only=True)
    def session_recap(
        query: str = "", max_tokens: Annotated[int, Field(ge=256, le=20_000)] = 3_000
    ) -> str:
        """Tell what earlier sessions in this project said and did, word for word.

        `query` may ask a question, such as "why did we drop X?", or say "yesterday" or a date.
        """
        return redacted(recap_project(folder, query, max_tokens))

    blocks.add_working_memory(server, memory.library.settings.embedder)
    return server


def serve_http(server: MCPServer, port: int, token: str) -> None:
    # The token is the guard, so that a tunnel with a host name of its own may stand in front.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    app = server.streamable_http_app(transport_security=any_host)

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        given = Headers(raw=scope.get("headers", [])).get("authorization", "").encode()
        if scope["type"] == "lifespan" or secrets.compare_digest(given, f"Bearer {token}".encode()):
            await app(scope, receive, send)
        else:
            await PlainTextResponse("A bearer token is required.", 401)(scope, receive, send)

    uvicorn.run(guarded, host="127.0.0.1", port=port, log_level="warning")


class Bridge(MCPServer):
    """A proxy's tools, over stdio. So every editor can reach them, and no config holds the key."""

    def __init__(self, link: Link) -> None:
        super().__init__(tools.NAME, instructions=tools.INSTRUCTIONS, log_level="WARNING")
        self._link = link

    async def list_tools(self) -> list[Tool]:
        async with self._client() as client:
            return (await client.list_tools()).tools

    async def call_tool(
        self, name: str, arguments: dict[str, Any], context: Any = None
    ) -> CallToolResult:
        async with self._client() as client:
            return await client.call_tool(name, arguments)

    @asynccontextmanager
    async def _client(self) -> AsyncIterator[Client]:
        """The SDK's own errors name neither the address nor the cause."""
        problem = "does not answer"

        async def note(response: httpx2.Response) -> None:
            nonlocal problem
            if response.is_error:
                problem = f"said {response.status_code}. Check the address, and your key"

        try:
            async with (
                httpx2.AsyncClient(
                    headers=self._link.headers, timeout=30, event_hooks={"response": [note]}
                ) as http,
                Client(streamable_http_client(self._link.route("mcp"), http_client=http)) as client,
            ):
                yield client
        except UserError as error:
            raise MCPError(INTERNAL_ERROR, str(error)) from None
        except ExceptionGroup as error:
            raise MCPError(INTERNAL_ERROR, f"The proxy at {self._link.url} {problem}.") from error

"""Answers editors from inside the proxy, each in its caller's own scope."""

import logging
from contextvars import ContextVar
from functools import cached_property

import msgspec
from mcp.server import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import Message

from ..config.caller import Caller
from ..config.settings import Policy
from ..memory.memory import Memory
from ..memory.retrieval.library import Library
from ..store.entries import Scope
from . import hooks, tools

_access: ContextVar[tools.Access] = ContextVar("anamnesis_access")


class RemoteMemory:
    def __init__(self, library: Library) -> None:
        self._library = library

    async def answer_mcp(self, request: Request, caller: Caller, policy: Policy) -> Response:
        """It keeps no session, so any worker can take any call."""
        if policy.mode == "off":
            return JSONResponse({"detail": "anamnesis is off for this key."}, 403)
        if request.method != "POST":
            return Response(status_code=405, headers={"allow": "POST"})
        _access.set(
            tools.Access(self._memory(caller, policy), caller.may_approve, caller.is_viewer)
        )
        keyed = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        self._server.streamable_http_app(
            stateless_http=True, json_response=True, transport_security=keyed
        )
        manager, body, sent = self._server.session_manager, await request.body(), list[Message]()
        # The key check has read the body already.
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive() -> Message:
            return unread.pop() if unread else await request.receive()

        async def send(message: Message) -> None:
            sent.append(message)

        async with manager.run():
            await manager.handle_request(request.scope, receive, send)
        start, *rest = sent
        headers = {name.decode(): value.decode() for name, value in start["headers"]}
        return Response(b"".join(part.get("body", b"") for part in rest), start["status"], headers)

    async def answer_hook(self, request: Request, caller: Caller, policy: Policy) -> Response:
        try:
            moment = msgspec.json.decode(await request.body(), type=hooks.Moment)
        except msgspec.DecodeError as error:
            return JSONResponse({"detail": str(error)}, 400)
        memory = self._memory(caller, policy)
        answer = await run_in_threadpool(hooks.answer, moment, memory, policy)
        return JSONResponse(msgspec.to_builtins(answer))

    def _memory(self, caller: Caller, policy: Policy) -> Memory:
        return Memory(
            self._library,
            self._library.served(Scope(caller.owner, policy.project)),
            author=caller.user,
        )

    @cached_property
    def _server(self) -> MCPServer:
        root = logging.getLogger()
        handlers, level = root.handlers.copy(), root.level
        server = tools.memory_server(_access.get)
        # The SDK has set up logging, which is the gateway's to do.
        root.handlers, root.level = handlers, level
        tools.add_review(server, _access.get)
        return server

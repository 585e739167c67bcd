"""The running LiteLLM proxy, and the few things that we change in it. Each can be taken back."""

import sys
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from fastapi import APIRouter
from starlette.datastructures import Headers
from starlette.types import Receive, Scope, Send

from ..config.places import PREFIX, PROJECT_HEADER, RUN_HEADER

_scope: ContextVar[Scope | None] = ContextVar("anamnesis_scope", default=None)


def server() -> Any:
    """Its module, or None outside a proxy. We never import it."""
    return sys.modules.get("litellm.proxy.proxy_server")


def request_headers() -> dict[str, str]:
    """Of the request that is being served. LiteLLM gives a hook none on its passthrough routes."""
    return dict(Headers(scope=scope)) if (scope := _scope.get()) and "headers" in scope else {}


@contextmanager
def seeing_headers() -> Iterator[None]:
    """Also turns our prefix of an address into the headers that it stands for."""
    app = server().app
    inner = app.middleware_stack or app.build_middleware_stack()

    async def outer(scope: Scope, receive: Receive, send: Send) -> None:
        _scope.set(scope := _without_prefix(scope))
        await inner(scope, receive, send)

    with _replaced(app, "middleware_stack", outer):
        yield


@contextmanager
def serving(router: APIRouter) -> Iterator[None]:
    """Any key may call these routes. They decide what it sees."""
    from litellm.proxy._types import LiteLLMRoutes

    app, pattern = server().app, f"{router.prefix}/*"
    groups = (LiteLLMRoutes.self_managed_routes.value, LiteLLMRoutes.llm_api_routes.value)
    before = len(app.router.routes)
    app.include_router(router)
    ours = app.router.routes[before:]
    for group in groups:
        group.append(pattern)
    yield
    for group in groups:
        group.remove(pattern)
    app.router.routes[:] = [r for r in app.router.routes if not any(r is own for own in ours)]


@contextmanager
def at_shutdown(close: Callable[[], Awaitable[None]]) -> Iterator[None]:
    """LiteLLM has no hook for it, and runs no `atexit` function."""
    shut_down = server().proxy_shutdown_event

    async def closing(*arguments: object, **named: object) -> None:
        try:
            await shut_down(*arguments, **named)
        finally:
            await close()

    with _replaced(server(), "proxy_shutdown_event", closing):
        yield


def _without_prefix(scope: Scope) -> Scope:
    if not (prefix := PREFIX.match(scope.get("path", ""))) or not prefix.lastindex:
        return scope
    given = {
        name.encode(): value.encode()
        for name, value in zip((RUN_HEADER, PROJECT_HEADER), prefix.groups(), strict=True)
        if value
    }
    others = [pair for pair in scope["headers"] if pair[0] not in given]
    paths = {name: scope[name][prefix.end() :] for name in ("path", "raw_path") if scope.get(name)}
    return {**scope, **paths, "headers": [*others, *given.items()]}


@contextmanager
def _replaced(holder: object, name: str, ours: object) -> Iterator[None]:
    before = getattr(holder, name)
    setattr(holder, name, ours)
    yield
    if getattr(holder, name) is ours:
        setattr(holder, name, before)

"""Our routes in the proxy. Each one that returns data is behind LiteLLM's key check."""

from collections.abc import Callable, Coroutine
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from ..common.errors import NotFoundError, UserError
from ..config.caller import Caller
from ..config.policies import Policies
from ..config.settings import Policy
from ..editors.remote import RemoteMemory
from ..memory.entries.rules import storable
from ..memory.retrieval.library import Library
from ..reports import telling
from ..reports.records import visible_to
from ..store.database import StoreError
from ..store.names import Names
from ..store.requests import Requests
from . import admin, dashboard, metrics
from .access import Authenticated
from .recorder import Recorder

PREFIX = "/anamnesis"
PRIVATE = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


class Route(APIRoute):
    """Its answers are never cached, and its errors name their cause."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def guarded(request: Request) -> Response:
            try:
                response = await handle(request)
            except StoreError:
                response = JSONResponse({"detail": "The anamnesis store does not answer."}, 503)
            except UserError as error:
                response = JSONResponse(
                    {"detail": str(error)}, 404 if isinstance(error, NotFoundError) else 400
                )
            response.headers.update(PRIVATE)
            return response

        return guarded


def router(library: Library, policies: Policies, recorder: Recorder) -> APIRouter:
    routes = APIRouter(prefix=PREFIX, include_in_schema=False, route_class=Route)
    remote = RemoteMemory(library)

    def policy_for(request: Request, caller: Caller) -> Policy:
        return policies.resolve(caller, headers=request.headers).policy

    @routes.get("/metrics")
    def prometheus(caller: Authenticated) -> Response:
        recorder.flush()
        try:
            aliases = Names(library.database).aliases("team")
        except StoreError:  # the counts matter most when the store is down
            aliases = {}
        text = metrics.exposition(recorder.counts.rows(visible_to(caller).owner), aliases)
        return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)

    @routes.get("/v1/runs/{run}")
    def summary(caller: Authenticated, run: str) -> Response:
        recorder.finish()
        found = Requests(library.database).of_run(visible_to(caller), storable(run))
        return JSONResponse({"summary": telling.run_summary(*found)})

    @routes.api_route("/v1/mcp", methods=["GET", "POST", "DELETE"])
    async def mcp(request: Request, caller: Authenticated) -> Response:
        return await remote.answer_mcp(request, caller, policy_for(request, caller))

    @routes.post("/v1/hook")
    async def hook(request: Request, caller: Authenticated) -> Response:
        return await remote.answer_hook(request, caller, policy_for(request, caller))

    admin.add_routes(routes, library, recorder)
    dashboard.add_routes(routes, library)
    return routes

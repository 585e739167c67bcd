"""The dashboard's routes. Its frame is public and holds no data; each page needs a key."""

from importlib.metadata import version
from typing import Annotated

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse

from ..memory.entries.rules import storable
from ..memory.retrieval.library import Library
from ..pages import conversations, entries, overview
from ..pages.rendering import render
from ..pages.visit import Visit
from .access import Authenticated


def add_routes(routes: APIRouter, library: Library) -> None:
    def visit_of(request: Request, caller: Authenticated) -> Visit:
        given = request.query_params
        return Visit(library.database, caller, {name: given.getlist(name) for name in given})

    Visiting = Annotated[Visit, Depends(visit_of)]  # noqa: N806 (it is a type)
    frame_headers = {"x-frame-options": "DENY", "x-anamnesis-version": version("anamnesis-proxy")}

    @routes.get("/")
    def frame() -> Response:
        return HTMLResponse(render("dashboard"), headers=frame_headers)

    @routes.get("/v1/pages/overview")
    def totals(visit: Visiting) -> Response:
        return HTMLResponse(overview.page(visit))

    @routes.get("/v1/pages/overview.csv")
    def spreadsheet(visit: Visiting) -> Response:
        return Response(overview.spreadsheet(visit), media_type="text/csv")

    @routes.get("/v1/pages/conversations")
    def all_conversations(visit: Visiting) -> Response:
        return HTMLResponse(conversations.listing(visit))

    @routes.get("/v1/pages/conversations/{name}")
    def one_conversation(visit: Visiting, name: str) -> Response:
        return HTMLResponse(conversations.conversation(visit, name))

    @routes.get("/v1/pages/requests")
    @routes.get("/v1/pages/requests/{id}")
    def one_call(visit: Visiting, id: str = "") -> Response:
        return HTMLResponse(conversations.call(visit, id.strip()))

    @routes.get("/v1/pages/memory")
    def all_entries(visit: Visiting) -> Response:
        return HTMLResponse(entries.listing(visit))

    @routes.get("/v1/pages/memory/{owner:path}/{number:int}")
    def one_entry(visit: Visiting, owner: str, number: int) -> Response:
        return HTMLResponse(entries.entry(visit, storable(owner), number))

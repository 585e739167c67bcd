from fastapi import APIRouter

from ..memory.retrieval.library import Library


def add_routes(routes: APIRouter, library: Library) -> None: ...

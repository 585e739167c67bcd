"""Memory, erasure and export over HTTP. A team's admin manages that team; the proxy's, all."""

from typing import Annotated

import msgspec
from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel
from starlette.concurrency import run_in_threadpool

from ..config.caller import Caller, key_id
from ..config.places import PROJECT_ID
from ..memory import exchange
from ..memory.memory import Memory
from ..memory.purge import purge
from ..memory.retrieval.library import Library
from ..reports.records import Records, explained, visible_to
from ..store.entries import CURRENT, Kind, Scope
from .access import Authenticated
from .recorder import Recorder

Project = Annotated[str, Query(pattern=f"^(?:{PROJECT_ID.pattern})?$")]


class _Body(BaseModel, extra="forbid"):
    """A field that was passed over, such as `project`, could widen what a request does."""


class Fact(_Body):
    text: str
    pinned: bool | None = None


class Lesson(_Body):
    title: str
    fix: str
    problem: str = ""


class Decision(_Body):
    approve: bool


class Purge(_Body):
    team: str = ""
    user: str = ""
    key: str = ""
    memory: bool | None = None


def add_routes(routes: APIRouter, library: Library, recorder: Recorder) -> None:
    def memory(caller: Caller, team: str, project: str = "", writes: bool = True) -> Memory:
        """The caller's own, or with `team`, that team's."""
        owner = caller.owner
        if team and team not in (caller.team, caller.team_alias):
            _require(caller.is_admin, "Only the proxy's admin may name another team.")
            owner = Caller(team=library.team_id(team)).owner
        _require(caller.may_approve or not writes, "Only an admin may change memory.")
        return Memory(library, Scope(owner, project), author=caller.user)

    @routes.get("/v1/memory")
    def entries(caller: Authenticated, team: str = "") -> Response:
        owner = memory(caller, team, writes=False).scope.owner
        statuses = (*CURRENT, "candidate") if caller.sees_whole_owner else CURRENT
        return _json(library.entries.find(owner, files=False, statuses=statuses))

    @routes.put("/v1/facts/{key:path}")
    def remember(
        caller: Authenticated, key: str, fact: Fact, team: str = "", project: Project = ""
    ) -> Response:
        return _json(memory(caller, team, project).remember(key, fact.text, fact.pinned))

    @routes.post("/v1/lessons")
    def learn(
        caller: Authenticated, lesson: Lesson, team: str = "", project: Project = ""
    ) -> Response:
        return _json(memory(caller, team, project).learn(lesson.title, lesson.fix, lesson.problem))

    def forget(kind: Kind) -> None:
        @routes.delete(f"/v1/{kind}s/{{key:path}}")
        def erase(
            caller: Authenticated, key: str, team: str = "", project: Project = ""
        ) -> Response:
            return _json({"forgotten": memory(caller, team, project).forget(key, kind=kind)})

    forget("fact")
    forget("lesson")

    @routes.post("/v1/candidates/{number}")
    def decide(caller: Authenticated, number: int, decision: Decision, team: str = "") -> Response:
        return _json(memory(caller, team).decide(min(abs(number), 1 << 62), decision.approve))

    @routes.get("/v1/export")
    def export(caller: Authenticated, team: str = "") -> Response:
        _require(caller.sees_whole_owner, "Only an admin may export memory.")
        is_all = caller.is_admin and not team
        owners = (
            library.entries.owners() if is_all else [memory(caller, team, writes=False).scope.owner]
        )
        return Response(
            b"".join(exchange.export_lines(library.entries, owners)), media_type="application/jsonl"
        )

    @routes.post("/v1/import")
    async def import_(caller: Authenticated, request: Request, team: str = "") -> Response:
        """The export is a file of a form, since LiteLLM reads any other body as JSON."""
        target = await run_in_threadpool(memory, caller, team)
        if not (file := (await request.form()).get("file")) or isinstance(file, str):
            raise HTTPException(400, "Send the export as the file `file` of a form.")
        await file.seek(0)
        found = await run_in_threadpool(exchange.read_export, await file.read(), "The file")
        keeps_owners = caller.is_admin and not team
        return _json(await run_in_threadpool(exchange.take_in, target, found, keeps_owners))

    @routes.post("/v1/purge")
    def erase_caller(caller: Authenticated, whom: Purge) -> Response:
        team, user, key, memory = whom.team, whom.user, whom.key, whom.memory
        _require(caller.is_admin and not caller.is_viewer, "Only the proxy's admin may purge.")
        if sum(map(bool, (team, user, key))) != 1:
            raise HTTPException(400, "Give one of team, user and key.")
        recorder.finish()
        doomed = Caller(team=team and library.team_id(team), user=user, key=key and key_id(key))
        return _json(purge(library, doomed, bool(user) if memory is None else memory)._asdict())

    @routes.get("/v1/requests/{request_id}")
    def explain(caller: Authenticated, request_id: str) -> Response:
        if not (records := Records(library.database, visible_to(caller)).leading_to(request_id)):
            raise HTTPException(404, "No such request is on record for this key.")
        return _json(explained(records))


def _require(is_allowed: bool, refusal: str) -> None:
    if not is_allowed:
        raise HTTPException(403, refusal)


def _json(value: object) -> Response:
    return Response(msgspec.json.encode(value), media_type="application/json")

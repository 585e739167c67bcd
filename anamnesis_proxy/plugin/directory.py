"""Copies the gateway's list of teams to the store, so that commands know their aliases."""

import asyncio
from contextlib import suppress

from ..store.names import Name
from .gateway import server
from .recorder import Recorder

EVERY_SECONDS = 10


async def follow_teams(recorder: Recorder) -> None:
    """Without LiteLLM's database, a team is known only once it has sent a request."""
    while True:
        if prisma := getattr(server(), "prisma_client", None):
            with suppress(Exception):  # its database's troubles are the gateway's to report
                teams = await prisma.db.litellm_teamtable.group_by(["team_id", "team_alias"])
                names = [Name("team", team["team_id"], team["team_alias"] or "") for team in teams]
                recorder.add_names(names, are_all_teams=True)
        await asyncio.sleep(EVERY_SECONDS if prisma else 1)
